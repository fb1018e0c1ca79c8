"""Serving the encoder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from msgspec import Struct

from ..arrays import load_json
from ..runtime import Session, by_length, softmax
from ..text import Doc, Ragged


class Gate(Struct):
    threshold: float  # the fast model answers alone from this probability up
    encoder_weight: float  # below it, the two models' log-probabilities are summed with these
    fast_weight: float


class Tokens:
    """Texts, each with its quote if it has one, as the encoder's own tokenizer cuts them."""

    def __init__(self, folder: Path, docs: Sequence[Doc], quotes: Sequence[Doc] = ()) -> None:
        raise NotImplementedError


class Encoder:
    @classmethod
    def open(cls, folder: Path) -> Self | None:
        return None

    def revise(
        self, probabilities: np.ndarray, docs: Sequence[Doc], quotes: Sequence[Doc] = ()
    ) -> list[int]:
        raise NotImplementedError
