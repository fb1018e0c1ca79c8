"""Word vectors for training: general ones shipped in the package, and a corpus's own."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays import load_arrays, unit
from ..text import Vocabulary

FOLDER = Path(__file__).parent


class Vectors(NamedTuple):
    vocabulary: Vocabulary  # commonest words first
    matrix: np.ndarray  # a unit row for each id, and zeros for the padding

    def of(self, words: Sequence[str]) -> np.ndarray:
        """A word that is not known gets the mean of its characters, or else zeros."""
        ids = self.vocabulary.spell([[word] for word in words], limit=8)
        return unit(ids.counts(len(self.matrix)) @ self.matrix)


@cache
def general() -> Vectors:
    """Made by recipes/vectors.py. Columns are in order of variance: the first n can serve."""
    arrays = load_arrays(FOLDER / "general.npz")
    matrix = unit(arrays["codes"].astype(np.float32))
    return Vectors(Vocabulary.load(FOLDER / "general.json"), matrix)


def skip_gram(
    rows: Sequence[Sequence[str]],
    size: int = 200,
    *,
    seed: int = 0,
    epochs: int = 10,
    window: int = 5,
    min_count: int = 2,
    sample: float = 1e-3,
) -> Vectors:
    """Centred, since a small corpus leaves all its vectors pointing one way."""
    from gensim.models import Word2Vec

    rows = [[word for word in row if word.strip()] for row in rows]
    model = Word2Vec(
        vector_size=size, window=window, min_count=min_count, sample=sample, sg=1, seed=seed
    )
    model.workers = 1  # more would make the result vary from run to run
    model.build_vocab(rows)
    if not len(model.wv):
        return Vectors(Vocabulary([]), np.zeros((1, size), np.float32))
    model.train(rows, total_examples=len(rows), epochs=epochs)
    matrix = unit(model.wv.vectors - model.wv.vectors.mean(0))
    return Vectors(Vocabulary(map(str, model.wv.index_to_key)), np.pad(matrix, ((1, 0), (0, 0))))
