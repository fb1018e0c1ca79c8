from typing import Annotated

from msgspec import Meta, Struct

Positive = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(ge=1)]


class Settings(Struct):
    # The paper's three additions to HDP: P, S and the second P.
    membership: bool = True
    semantics: bool = True
    contribution: bool = True
    alpha: Positive = 1.5  # how readily a word takes a new table
    beta: Positive = 0.05  # the smoothing of a topic's words
    gamma: Positive = 1.0  # how readily a table takes a new topic
    xi: float = 0.3  # the cosine from which two words are related
    eta: float = 0.6  # the inverse topic frequency under which a word is common property
    sweeps: Count = 30
    grown: Annotated[int, Meta(ge=0)] = 20  # seeds that PMI adds to each domain
    words: Count = 200  # factor words found for each domain

    # Ours.
    outside: bool = True  # a message may be in no domain
    presence: float = 0.2  # a topic has a word from this share of its highest probability
    rerank: bool = True  # weigh a word by more than its contribution: see ranking.aptness


DEFAULT = Settings()
PAPER = Settings(
    beta=0.5, gamma=0.01, sweeps=60, grown=270, outside=False, presence=0, rerank=False
)
