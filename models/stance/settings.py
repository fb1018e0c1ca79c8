"""What can be set in training, and what a trained model records of itself."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

LABELS = ("neutral", "oppose", "support")

Count = Annotated[int, Meta(ge=1)]


class Settings(Struct, frozen=True):
    size: Count = 32  # of a word vector
    hidden: Count = 24  # of one direction of a BiLSTM
    tokens: Count = 40  # of a response
    quote_tokens: Count = 24  # of a quote, and of each sentence of knowledge
    sentences: Annotated[int, Meta(ge=1, le=10)] = 4  # retrieved for a quote
    hops: Count = 2
    connection: Literal["share", "stack"] = "share"  # whether the hops have the same weights
    epochs: Count = 5
    rate: Annotated[float, Meta(gt=0)] = 8e-3
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.25
    # Additions to the paper.
    matching: bool = True  # the network is told what the two texts share, and what they negate
    ngrams: bool = True  # a linear model on n-grams is blended in


DEFAULT = Settings()
PAPER = Settings(size=100, hidden=64, tokens=64, sentences=10, hops=3, matching=False, ngrams=False)


class Blend(Struct):
    """Fitted on held-out rows."""

    branches: list[float]  # the weight of the network's logits, then of the linear model's
    classes: list[float]  # what the probability of each of LABELS counts for in choosing one


class Summary(Struct):
    settings: Settings
    labels: list[str]
    blends: list[Blend]  # one for each kind of quote
