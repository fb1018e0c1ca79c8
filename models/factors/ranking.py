"""From topics to each domain's list of factor words, and to the themes outside the domains."""

from collections import Counter

import numpy as np
import rjieba

from ..arrays import unit
from .corpus import Corpus
from .domains import Domains
from .model import Theme
from .settings import Settings
from .space import at_large
from .topics import Topics

THEMES = 20
FAR = 0.2  # the cosine with a domain under which words have nothing to do with it


def contributions(topics: Topics, nearness: np.ndarray, settings: Settings) -> np.ndarray:
    """Words by domains: equation 7, summed over each domain's topics."""
    sizes = topics.counts.sum(0)[:, None]
    fit = np.maximum(topics.counts.T @ nearness / sizes, 0)  # topics by domains
    if settings.membership:
        belongs = topics.style[:, None] == np.arange(nearness.shape[1])
    else:  # plain HDP knows no domains, so each takes the topics that are nearest to it
        nearest = fit == fit.max(1, keepdims=True)
        belongs = (fit == fit.max(0)) | (nearest & (fit > fit.max(0) / 2))
    # One flood of like messages, such as bond yields, should not speak for its whole domain.
    weights = sizes**0.7 * fit if settings.rerank else sizes
    return topics.contribution(settings) @ (belongs * weights)


def aptness(
    corpus: Corpus, nouns: np.ndarray, nearness: np.ndarray, styles: np.ndarray, domains: Domains
) -> np.ndarray:
    """Words by domains: what counts besides the topics. None of it is in the paper."""
    words = [corpus.terms.words[id] for id in nouns]
    occurs = corpus.occurs[:, nouns]
    frequency = occurs.sum(0)[:, None] + 1
    members = (styles[:, None] == np.arange(len(domains.seeds))).astype("f")
    exclusive = np.maximum((occurs.T @ members) / frequency - 0.8 * members.mean(0), 0)
    headlined = (corpus.openings[:, nouns].sum(0)[:, None] + 1) / frequency
    seeds = unit(np.stack([at_large(own).sum(0) for own in domains.seeds.values()]))
    kindred = np.maximum(at_large(words) @ seeds.T, 0)
    # Short and very common words are seldom particular to a domain.
    specific = np.array([0.4 if len(word) == 2 else 1 for word in words])
    specific /= 1 + frequency[:, 0] / max(len(styles) / 150, 100)
    return (
        (nearness * (nearness > FAR)) ** 2
        * kindred**2
        * exclusive**0.8
        * headlined**0.5
        * (specific * corpus.termhood.score[nouns])[:, None]
    )


def listing(
    words: list[str], scores: np.ndarray, domains: Domains, settings: Settings
) -> dict[str, tuple[str, float]]:
    """Each listed word's domain and weight, best first. What the user gave weighs 1."""
    given = domains.given()
    listed = {word: (domain, 1.0) for word, domain in given.items()}
    scores = scores * np.array([w not in given and w not in domains.banned for w in words])[:, None]
    for column, domain in enumerate(domains.seeds):
        own = scores[:, column] * (scores.argmax(1) == column)
        best = np.argsort(-own, kind="stable")[: min(4 * settings.words, np.count_nonzero(own))]
        ranked = {words[id]: float(own[id]) for id in best}
        ranked = _varied(ranked) if settings.rerank else ranked
        top = max(ranked.values(), default=1)
        for word, score in list(ranked.items())[: settings.words]:
            # Scores span orders of magnitude; the root keeps their order and reads better.
            listed[word] = domain, round(0.99 * (score / top) ** 0.25, 3)
    return dict(sorted(listed.items(), key=lambda item: -item[1][1]))


def _varied(ranked: dict[str, float]) -> dict[str, float]:
    """The fifth compound of 进出口 tells less than the first, and 总值 little after 进出口总值."""
    used: Counter[str] = Counter()
    varied = {}
    for word, score in ranked.items():
        pieces = [piece for piece in rjieba.cut(word) if 1 < len(piece) < len(word)]
        varied[word] = score / (1 + max(used[piece] for piece in (word, *pieces))) ** 0.8
        used.update(pieces)
    return dict(sorted(varied.items(), key=lambda item: -item[1]))


def themes(
    topics: Topics, words: list[str], nearness: np.ndarray, vectors: np.ndarray, settings: Settings
) -> list[Theme]:
    """The largest topics that are far from every domain, with kindred words of their own."""
    contribution = topics.contribution(settings)
    own = topics.counts / np.maximum(topics.counts.sum(1, keepdims=True), 1)
    found = []
    for topic in np.argsort(-(topics.counts * own).sum(0), kind="stable"):
        best = np.argsort(-contribution[:, topic] * own[:, topic], kind="stable")[:20]
        best = best[own[best, topic] > 0.25]
        coherent = len(best) >= 4 and np.linalg.norm(vectors[best].mean(0)) > 0.57
        if coherent and nearness[best].mean(0).max() < FAR:
            top = [words[id] for id in best]
            whole = [word for word in top if not any(word in other != word for other in top)]
            found.append(Theme(" ".join(whole[:2]), whole[:10]))
    return found[:THEMES]
