"""The records that go in and come out."""

from datetime import datetime, timedelta, timezone
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ..models.results import Factor, Label, Stance, Target, Topic, Verdict

BEIJING = timezone(timedelta(hours=8))

Kind = Literal["microblog", "finance"]


class Message(Struct, gc=False):
    """One post or flash. Two messages with the same `id` are the same message."""

    text: str
    id: str | None = None
    time: datetime | None = None  # always with a zone
    kind: Kind | None = None
    case: str | None = None
    quote: str | None = None
    parent_id: str | None = None
    parent_text: str | None = None  # filled in when the parent was seen
    label: str | None = None  # only training and evaluation read it


def assume(messages: list[Message], kind: Kind | None, case: str | None) -> list[Message]:
    """The messages, with this kind and case where they give none."""
    if not (kind or case):
        return messages
    return [replace(m, kind=m.kind or kind, case=m.case or case) for m in messages]


class Analysis(Struct, gc=False):
    """A message with what the models say of it. A field is None when there is nothing to judge."""

    id: str | None
    time: datetime | None
    text: str
    kind: Kind | None = None
    case: str | None = None
    target: Target | None = None
    topic: Topic | None = None
    stance: Stance | None = None
    category: Verdict | None = None
    domain: Label | None = None
    factors: list[Factor] = []
    keywords: list[str] = []  # distinct content words, in order
    new_words: list[str] = []  # the keywords that no model of the bundle knows
    quote: str | None = None  # the start of what the stance is toward, normalised
    bundle: str = ""


# The field of an analysis that each task with labels fills.
FIELDS = {"targets": "target", "stance": "stance", "category": "category", "factors": "domain"}
