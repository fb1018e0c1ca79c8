"""What the models say about one message. Every score is a calibrated probability."""

from typing import Literal

from msgspec import Struct

Tier = Literal["fast", "precise"]
Direction = Literal["up", "down"]


class Term(Struct, gc=False):
    """A word, and where it stands in the message's text as given."""

    word: str
    start: int
    end: int


class Label(Struct, gc=False):
    label: str
    score: float


class Verdict(Label, kw_only=True):
    """A label from a task that has two tiers."""

    tier: Tier = "fast"


class Target(Verdict):
    terms: list[Term] = []


class Stance(Verdict):
    knowledge: list[str] = []


class Topic(Label):
    words: list[str] = []


class Factor(Struct, gc=False):
    word: str
    domain: str
    start: int
    end: int
    weight: float
    direction: Direction | None = None
