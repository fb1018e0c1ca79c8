"""What a reader sees of a topic: a label that lasts, and posts that stand for it."""

import re
from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..text import Doc, Vocabulary
from .btm import Btm
from .model import Description

SURVIVAL = 0.4
POSTS = 5
EXCERPT = 140

_PERSONAL = re.compile(r"@|\d(?:\D{0,2}\d){6}")  # a mention; a phone or identity number


def survivors(earlier: Sequence[Description], btm: Btm, vocabulary: Vocabulary) -> dict[int, str]:
    """The label of each topic that holds, on average, most use of an earlier topic's words."""
    holding = btm.counts / np.maximum(btm.counts.sum(1, keepdims=True), 1)  # P(z|w)
    held = np.array(
        [holding[[vocabulary.ids.get(word, 0) for word in old.words]].mean(0) for old in earlier]
    )
    pairs = zip(*linear_sum_assignment(held, maximize=True), strict=True)
    return {int(new): earlier[old].label for old, new in pairs if held[old, new] >= SURVIVAL}


def label(words: Sequence[str], taken: Collection[str]) -> str:
    """The best two words that say different things, and name no other series."""
    used = {frozenset(label.split()) for label in taken}
    pairs = [pair for pair in combinations(words, 2) if frozenset(pair) not in used]
    pairs = pairs or [(*words[:2], str(len(taken)))]
    return " ".join(min(pairs, key=lambda pair: bool(set(pair[0]) & set(pair[1]))))


def representatives(docs: Sequence[Doc], fit: np.ndarray) -> list[str]:
    """Excerpts of the posts that fit best. A bundle travels, so none may point to a person."""
    best = (docs[row].text for row in np.argsort(-fit, kind="stable")[: 20 * POSTS] if fit[row])
    safe = [text for text in best if not _PERSONAL.search(text)][:POSTS]
    return [text if len(text) <= EXCERPT else text[:EXCERPT] + "…" for text in safe]
