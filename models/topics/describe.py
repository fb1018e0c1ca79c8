"""From a fitted BTM to the topics that a reader sees."""

from collections.abc import Sequence

import numpy as np

from . import refine
from .btm import Btm
from .corpus import Corpus
from .labels import label, representatives, survivors
from .model import FAINT, Description
from .quality import TOP, coherence, npmi
from .settings import Settings


def describe(
    btm: Btm,
    corpus: Corpus,
    similarity: np.ndarray,
    count: int,
    earlier: Sequence[Description],
    settings: Settings,
) -> dict[int, Description]:
    """The `count` topics to show, by their column in the BTM, largest first."""
    membership = btm.posterior(corpus.ids)
    member = np.eye(len(btm.theta))[membership.argmax(1)]
    correlations = refine.correlation(corpus.present, member)
    scores = refine.word_scores(correlations, similarity, settings.alpha)
    eta = np.quantile(similarity.max(1), 0.8) if settings.eta is None else settings.eta
    weights = refine.element_weights(similarity, float(eta))
    weighted = refine.ts_btm(btm.phi, weights + settings.floor)

    # A topic is worth showing if it was shown before, or is coherent, large and about the case.
    labels = survivors(earlier, btm, corpus.vocabulary) if earlier else {}
    tops = _topic_words(scores, list(range(len(btm.theta))), corpus, settings)
    bearing = np.log(member.mean(0) * weighted.sum(0) + 1e-9)
    worth = [coherence(npmi(corpus.present[:, tops[z]])) + 0.1 * bearing[z] for z in tops]
    shown = sorted(tops, key=lambda z: (z not in labels, -worth[z]))[:count]

    served = membership[:, shown].argmax(1)[np.max(membership[:, shown], 1) >= FAINT]
    sizes = np.bincount(served, minlength=count) / len(membership)
    shares = dict(zip(shown, sizes.round(3).tolist(), strict=True))
    shown.sort(key=lambda z: -shares[z])
    topics = {}
    for z, top in _topic_words(scores, shown, corpus, settings).items():
        words = [corpus.vocabulary.words[id] for id in top]
        if z not in labels:
            ranked = np.argsort(-weighted[top, z], kind="stable")
            taken = [*labels.values(), *(topic.label for topic in earlier)]
            labels[z] = label([words[at] for at in ranked], taken)
        density = corpus.present[:, top].sum(1) / np.sqrt(corpus.ids.lengths + 5)
        posts = representatives(corpus.docs, member[:, z] * membership[:, z] * density)
        topics[z] = Description(labels[z], words, posts, shares[z])
    return topics


def _topic_words(
    scores: np.ndarray, topics: list[int], corpus: Corpus, settings: Settings
) -> dict[int, list[int]]:
    """Ten word ids for each topic, best first."""
    words = corpus.vocabulary.words
    best = np.max(scores[:, topics], 1)
    free = np.ones(len(words), bool)
    tops = {}
    for z in topics:
        own = free & (scores[:, z] >= best / 2) if settings.exclusive else free
        wanted = np.clip(own[1:].sum(), TOP, settings.candidates)
        ranked = (1 + np.lexsort((-scores[1:, z], ~own[1:])))[: 2 * wanted].tolist()
        # 副驾 and 副驾驶 say one thing, so the lesser of them goes last.
        echoes = {
            id
            for at, id in enumerate(ranked)
            if any(words[id] in words[o] or words[o] in words[id] for o in ranked[:at])
        }
        candidates = np.array(sorted(ranked, key=echoes.__contains__)[:wanted])
        tops[z] = refine.cohere(candidates, scores[:, z], corpus.present, settings.pull)
        free[tops[z]] = not settings.exclusive
    return tops
