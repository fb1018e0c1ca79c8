"""Training one case's topics."""

import random
from pathlib import Path

import numpy as np

from ..arrays import save_arrays, save_json
from ..job import Job, Report
from ..progress import track
from ..text import Doc
from ..vectors import general, skip_gram
from .btm import Btm
from .cleaning import distinct, is_advert
from .corpus import MIN_POSTS, Corpus
from .describe import describe
from .elements import split_by_use, suggest
from .evidence import MAX_POSTS, Usage
from .gibbs import fit_btm
from .model import Case, Model
from .quality import coverage, topic_quality
from .settings import DEFAULT, PAPER, Settings
from .terms import Terms, find_names


def train(job: Job, out: Path) -> Report:
    settings = job.settings(DEFAULT, PAPER)
    texts = [example.text for example in job.unlabelled]
    docs = distinct([Doc(text) for text in track(texts, "Reading")])
    docs = [doc for doc in docs if not is_advert(doc)]
    elements, absent = split_by_use(job.elements, docs) if docs else ([], [])
    names = find_names(docs, max(4, len(docs) // 1000))
    terms = Terms(list(dict.fromkeys([*(word for word in elements if len(word) > 1), *names])))
    corpus = Corpus.of(docs, terms, settings)
    notes = [f"Learned from {len(corpus.docs):,} of {len(texts):,} messages; the rest are copies, "
             "advertising or too short."]  # fmt: skip
    if absent:
        notes.append(f"No message has these elements, so check their spelling: {' '.join(absent)}")
    if not elements:
        elements = suggest(corpus)
        notes.append(f"Suggested elements, to edit and pass as --elements: {' '.join(elements)}")

    previous = Model(job.previous) if job.previous else None
    count = int(np.clip(len(corpus.docs) // MIN_POSTS, 2, settings.topics))
    spare = min(settings.spare, len(corpus.docs) // 100)
    btm = _sample(corpus, count + spare, settings, job.seed, previous)
    similarity = _similarity(corpus, elements, settings, job.seed)
    earlier = previous.case.topics if previous else []
    topics = describe(btm, corpus, similarity, count, earlier, settings)

    order = [*topics, *(z for z in range(count + spare) if z not in topics)]
    save_arrays(out / "btm.npz", **(btm.arrays | {"counts": btm.counts[:, order]}))
    save_arrays(out / "usage.npz", **_usage(docs, elements, job.seed)._asdict())
    save_json(out / "case.json", Case(list(topics.values()), elements, terms.names))
    corpus.vocabulary.save(out / "words.json")
    notes += [f"{t.share:4.0%}  {t.label}: {' '.join(t.words)}" for t in topics.values()]
    words = [topic.words for topic in topics.values()]
    scores = {"quality": topic_quality(words, texts), "coverage": coverage(words, texts)}
    return Report(settings, scores, notes)


def _sample(
    corpus: Corpus, topics: int, settings: Settings, seed: int, previous: Model | None
) -> Btm:
    """Messages that the previous model is sure of start in its topics, which so tend to last."""
    start = None
    if previous:
        membership = previous.membership(corpus.docs)[:, :topics]
        known = corpus.present @ np.array([w in previous.words for w in corpus.vocabulary.words])
        sure = np.max(membership, 1) * known / corpus.ids.lengths > 0.4
        start = np.where(sure, membership.argmax(1), -1)
    return fit_btm(
        corpus.ids,
        len(corpus.vocabulary),
        topics,
        window=settings.window,
        sweeps=settings.sweeps,
        alpha=0.5 / topics,
        beta=settings.beta,
        seed=seed,
        start=start,
    )


def _similarity(corpus: Corpus, elements: list[str], settings: Settings, seed: int) -> np.ndarray:
    """The cosine of each word with each element."""
    words = corpus.vocabulary.words
    if settings.vectors == "corpus":
        rows = np.split(np.array(words, object)[corpus.ids.values], corpus.ids.bounds[1:-1])
        vectors = skip_gram([row.tolist() for row in rows], seed=seed, epochs=20, window=10)
    else:
        vectors = general()
    cosines = vectors.of(words) @ vectors.of(elements).T
    return np.where(np.equal.outer(words, elements), 1, cosines)


def _usage(docs: list[Doc], elements: list[str], seed: int) -> Usage:
    """What routing knows of the case. Each element counts as a few messages more."""
    sample = random.Random(seed).sample(docs, min(len(docs), MAX_POSTS))
    return Usage.of(sample + [Doc(word) for word in elements] * (1 + len(sample) // 500))
