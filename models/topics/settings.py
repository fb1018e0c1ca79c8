"""The settings of `train topics`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Share = Annotated[float, Meta(ge=0, le=1)]


class Settings(Struct, frozen=True):
    topics: Annotated[int, Meta(ge=2, le=100)] = 10  # fewer, if the corpus is small
    spare: Annotated[int, Meta(ge=0, le=100)] = 6  # more topics, to soak up chatter; never shown
    window: Annotated[int, Meta(ge=2)] = 20
    sweeps: Annotated[int, Meta(ge=1)] = 150
    beta: Annotated[float, Meta(gt=0)] = 0.1
    min_count: Annotated[int, Meta(ge=1)] = 3
    min_words: Annotated[int, Meta(ge=2)] = 2
    vectors: Literal["general", "corpus"] = "general"
    eta: Share | None = None  # None: a fifth of the words pass
    floor: Share = 0.2  # the TS-BTM weight of a word that is like no element
    alpha: Share = 0.9  # of correlation with the topic, against similarity to the elements
    candidates: Annotated[int, Meta(ge=10)] = 40  # for a topic's ten words; 10 takes the best by S
    pull: float = 0.2
    exclusive: bool = True  # a word describes one topic only


DEFAULT = Settings()
PAPER = Settings(
    spare=0,
    window=40,
    min_count=5,
    min_words=5,
    vectors="corpus",
    eta=0.8,
    floor=0,
    alpha=0.6,
    candidates=10,
    exclusive=False,
)
