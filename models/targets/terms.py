"""The words that stand for each class, and for each of the network's topics."""

from collections.abc import Sequence

import numpy as np

from ..text import Doc
from ..text.doc import stop_words
from ..topics.quality import topic_quality
from .corpus import Corpus
from .learner import Branches
from .model import Summary
from .network import DualTopic


def word_evidence(corpus: Corpus, branches: Branches) -> np.ndarray:
    """How much more each word, said alone, speaks for each class than for the others."""
    alone = np.log1p(branches.keywords.odds) + 0.3 * branches.wording.word_weights
    spoken = np.array([any(map(str.isalnum, word)) for word in corpus.vocabulary.words])
    readable = np.where(_is_content(corpus), 1, 0.4) * spoken
    return np.maximum(alone - alone.mean(1, keepdims=True), 0) * readable[:, None]


def describe(
    corpus: Corpus,
    labels: list[str],
    blend: np.ndarray,
    evidence: np.ndarray,
    network: DualTopic,
    vectors: np.ndarray,
) -> Summary:
    often = corpus.frequency >= 2 + len(corpus.ids.lengths) // 500
    common = np.flatnonzero(_is_content(corpus) & often)

    def best(scores: np.ndarray, count: int) -> list[list[str]]:
        ranks = np.argsort(-scores, kind="stable")[:, :count]
        return [[corpus.vocabulary.words[id] for id in common[row]] for row in ranks]

    *auxiliary, core = (best(t.detach().numpy() @ vectors[common].T, 10) for t in network.topics)
    terms = best(evidence[common].T * np.log(corpus.frequency[common]), 20)
    by_label = dict(zip(labels, terms, strict=True))
    return Summary(labels, blend.tolist(), by_label, core, auxiliary[0] if auxiliary else [])


def term_scores(topics: list[list[str]], docs: Sequence[Doc]) -> dict[str, float]:
    if len(topics[0]) < 10:
        return {}
    diversity = len({word for words in topics for word in words}) / sum(map(len, topics))
    coherence = topic_quality(topics, [doc.text for doc in docs]) / diversity
    return {"term_coherence": coherence, "term_diversity": diversity}


def _is_content(corpus: Corpus) -> np.ndarray:
    stop = stop_words()
    return np.array(
        [len(w) > 1 and w[0].isalpha() and w not in stop for w in corpus.vocabulary.words]
    )
