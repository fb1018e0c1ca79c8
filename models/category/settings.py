"""The settings of `train category`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, lt=1)]


class Settings(Struct, frozen=True):
    vectors: Literal["general", "corpus"] = "general"
    words: Count = 80_000  # of the general ones, and again of the rows' own
    tokens: Count = 96  # that are read of a message at most, with four characters for each
    size: Count = 48  # of a word's vector
    hidden: Count = 32  # u
    shortcut: bool = True  # also classify on the pooled word vectors
    epochs: Count = 5
    rate: Annotated[float, Meta(gt=0)] = 0.008
    dropout: Share = 0.3
    word_dropout: Share = 0.15
    own: Annotated[float, Meta(gt=0)] = 0.15  # how fast a word moves apart from its like
    concepts: bool = True  # where a table is given
    btm: bool = True
    ngrams: bool = True


DEFAULT = Settings()
PAPER = Settings(
    vectors="corpus",
    size=50,
    hidden=64,
    shortcut=False,
    epochs=20,
    rate=0.01,
    dropout=0,
    word_dropout=0,
    own=1,
    ngrams=False,
)
