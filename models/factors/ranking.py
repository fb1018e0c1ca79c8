"""From topics to each domain's list of factor words, and to the themes outside the domains."""

import numpy as np
from ahocorasick_rs import AhoCorasick

from ..text import Ragged
from .corpus import Corpus
from .domains import Domains
from .hdp import SEATS
from .lexicon import Lexicon
from .model import Theme
from .settings import Settings
from .terms import dictionary
from .topics import Topics

THEMES = 20


def customers(
    corpus: Corpus, nearness: np.ndarray, settings: Settings
) -> tuple[np.ndarray, Ragged]:
    """The nouns that the topics are made of, and each message's first ones as places among them."""
    frequency, messages = corpus.occurs.sum(0), len(corpus.docs)
    if settings.rerank:
        kept = (frequency >= messages / 3000) | (nearness.max(1) > 0.25)
    else:  # the paper's bounds, in proportion to its 92,747 messages
        kept = (frequency >= messages / 9275) & (frequency <= max(messages / 13, 20))
    nouns = np.flatnonzero(kept & (frequency > 0) & (corpus.termhood.score > 0.03))
    places = np.full(len(frequency), -1, np.int32)
    places[nouns] = np.arange(len(nouns))
    words = places[corpus.terms.rows.values]
    owners = np.arange(messages).repeat(corpus.terms.rows.lengths)[words >= 0]
    seated = np.arange(len(owners)) - owners.searchsorted(owners) < SEATS
    bounds = owners[seated].searchsorted(np.arange(messages + 1))
    return nouns, Ragged(words[words >= 0][seated], bounds)


def word_scores(
    topics: Topics,
    nearness: np.ndarray,
    termhood: np.ndarray,
    share: np.ndarray,
    settings: Settings,
) -> np.ndarray:
    """Words by domains. `share` is how much of a word's use falls in each domain's messages."""
    sizes, domains = topics.counts.sum(0), nearness.shape[1]
    fit = topics.counts.T @ nearness / sizes[:, None]  # topics by domains
    if settings.membership:
        belongs = topics.style[:, None] == np.arange(domains)
    else:  # plain HDP knows no domains, so each takes the topics that are nearest to it
        belongs = (fit == fit.max(0)) | (
            (fit == fit.max(1, keepdims=True)) & (fit > fit.max(0) / 2)
        )
    if not settings.rerank:
        return topics.contribution(settings) @ (belongs * sizes[:, None])
    weights = belongs * sizes[:, None] ** P["size"] * np.maximum(fit, 0) ** P["fit"]
    scores = topics.contribution(settings) @ weights
    return (
        scores
        * np.maximum(nearness, 0) ** P["near"]
        * share ** P["share"]
        * termhood[:, None] ** P["hood"]
    )


P = dict(size=1, fit=0, near=2, share=1, hood=1)


def listing(
    words: list[str], scores: np.ndarray, domains: Domains, size: int
) -> dict[str, tuple[str, float]]:
    """Each listed word's domain and weight, best first. What the user gave weighs 1."""
    given = domains.given()
    listed = {word: (domain, 1.0) for word, domain in given.items()}
    scores = scores * np.array([w not in given and w not in domains.banned for w in words])[:, None]
    home = scores.argmax(1)
    for column, domain in enumerate(domains.seeds):
        own = scores[:, column] * (home == column)
        for id in np.argsort(-own, kind="stable")[: min(size, np.count_nonzero(own))].tolist():
            # Scores span orders of magnitude; the root keeps their order and reads better.
            listed[words[id]] = domain, round(0.99 * float(own[id] / own.max()) ** 0.25, 3)
    return dict(sorted(listed.items(), key=lambda item: -item[1][1]))


def themes(
    topics: Topics, words: list[str], nearness: np.ndarray, settings: Settings
) -> list[Theme]:
    """The largest topics whose best words are near no domain."""
    sizes, contribution = topics.counts.sum(0), topics.contribution(settings)
    found = []
    for topic in np.argsort(-sizes, kind="stable"):
        best = np.argsort(-contribution[:, topic], kind="stable")[:30]
        if nearness[best].mean(0).max() < 0.2:
            top = [words[id] for id in best if topics.counts[id, topic]]
            whole = [word for word in top if not any(word in other != word for other in top)]
            share = round(float(sizes[topic] / sizes.sum()), 4)
            found.append(Theme(" ".join(whole[:2]), whole[:10], share))
    return found[:THEMES]


def hosts(corpus: Corpus, listed: list[str], banned: list[str]) -> dict[str, str]:
    """The longer words that hide a listed word's meaning (消费电子), or only its ends (扩大出口)."""
    contains, lexicon = AhoCorasick(listed), Lexicon(listed, {})
    known = set(listed)
    found = {}
    for host in dict.fromkeys([*corpus.terms.words, *dictionary()]):
        if host in known or not (inside := contains.find_matches_as_strings(host, True)):
            continue
        word, id = max(inside, key=len), corpus.ids.get(host, len(corpus.ids))
        if id < len(corpus.terms.words):
            cosine = corpus.vectors[id] @ corpus.vectors[corpus.ids[word]]
            if corpus.termhood.company[id] or (cosine < 0.4 and corpus.termhood.score[id] > 0.3):
                found[host] = ""
            elif cosine > 0.5 and host in dictionary() and not any(lexicon.find(host)):
                found[host] = word
        elif _is_compound(host, word) and not any(lexicon.find(host)):
            found[host] = word
    return found | {word: "" for word in banned}


def _is_compound(host: str, word: str) -> bool:
    """Whether a dictionary word is no idiom or name, but just `word` and another word."""
    rest = host.removeprefix(word) if host.startswith(word) else host.removesuffix(word)
    plain = dictionary()[host] in ("n", "vn", "v", "l")
    return plain and 2 <= len(rest) < len(host) and rest in dictionary()
