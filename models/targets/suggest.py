"""Choosing the comments most worth labelling next."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..arrays import unit
from ..job import Example
from ..metrics import OTHER
from ..runtime import softmax
from ..text import Doc
from ..text.normalise import EMOTICON
from ..vectors import general
from .corpus import Corpus
from .learner import Labels, Learner

POOL_LIMIT = 10_000
CANDIDATES = 5  # for each pick
FEWEST_CHARACTERS = 4  # different Chinese ones

_CHINESE = re.compile("[一-鿿]")


def suggest(
    texts: Sequence[str], labelled: list[Example], count: int, starter: Path | None, seed: int = 0
) -> list[tuple[int, str | None]]:
    """Indexes of `texts`, each with the model's guess if there are labels to guess from.

    Among the comments that a quick model is least sure of, the picks are those that between them
    resemble the most others, so that no two teach the same thing.
    """
    known = [Doc(example.text) for example in labelled]
    seen = {doc.text for doc in known}
    order = np.random.default_rng(seed).permutation(len(texts))[: 2 * POOL_LIMIT]
    drawn = ((int(index), Doc(texts[int(index)])) for index in order)
    fresh = {doc.text: (i, doc) for i, doc in drawn if doc.text not in seen and _speaks(doc)}
    if not fresh:
        return []
    indexes, docs = zip(*list(fresh.values())[:POOL_LIMIT], strict=True)
    corpus = Corpus([*known, *docs], [(general(), 1.0)], starter)
    meanings = corpus.features.bag @ corpus.vectors
    meanings = unit(meanings - meanings.mean(0))[len(known) :]
    names, classes = np.unique([example.label for example in labelled], return_inverse=True)
    if len(names) < 2:
        return [(indexes[row], None) for row in _representatives(meanings[:3000], count)]
    learner = Learner(corpus, [[name] * (name != OTHER) for name in names.tolist()])
    branches = learner.fit(Labels(np.arange(len(known)), classes, np.zeros(len(known), bool)))
    probabilities = softmax(branches.logits(corpus).mean(2))[len(known) :]
    runner_up, best = np.sort(probabilities)[:, -2:].T
    unsure = np.argsort(best - runner_up, kind="stable")[: CANDIDATES * count]
    picks = unsure[_representatives(meanings[unsure], count)]
    return [(indexes[row], str(names[probabilities[row].argmax()])) for row in picks]


def _speaks(doc: Doc) -> bool:
    """#NAME?, 666 and 哈哈哈哈 teach nothing, and are so alike that they would be picked first."""
    return len(set(_CHINESE.findall(EMOTICON.sub("", doc.text)))) >= FEWEST_CHARACTERS


def _representatives(vectors: np.ndarray, count: int) -> list[int]:
    """Greedily, the row that most raises the others' similarity to their nearest pick."""
    uncovered = np.maximum(vectors @ vectors.T, 0)
    picks: list[int] = []
    for _ in range(min(count, len(vectors))):
        gains = uncovered.sum(1)
        gains[picks] = -1
        picks.append(int(gains.argmax()))
        np.maximum(uncovered - uncovered[picks[-1]], 0, out=uncovered)
    return picks
