"""Training: seeds place the messages, PSP_HDP finds their topics, and the topics give the words."""

import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..arrays import load_json, save_arrays, save_json
from ..calibration import blend_weights
from ..errors import FengxiangError
from ..job import Job, Report, folds
from ..metrics import OTHER, classification_scores
from ..progress import track
from ..text import Doc
from . import membership, ranking
from .corpus import Corpus
from .domains import Domains
from .hosts import find_hosts
from .membership import Linear
from .model import Card, Entry
from .settings import DEFAULT, PAPER, Settings
from .topics import customers, fit_topics
from .weighting import Weighting

FOLDS = 5


class Placing(NamedTuple):
    """The domain classifier, and what the later steps need of it."""

    weighting: Weighting
    linear: Linear
    nearness: np.ndarray  # terms by domains: the cosine with the domain's grown seeds
    logits: np.ndarray  # of the corpus's messages
    scores: dict[str, float]


def train(job: Job, out: Path) -> Report:
    job.settings(DEFAULT, PAPER)  # a mistyped setting should not wait for the corpus
    domains = Domains.of(job)
    texts = (row.text for row in (*job.unlabelled, *job.labelled))
    corpus = Corpus.read(texts, dict.fromkeys([*domains.all_seeds(), *domains.pinned]), job.seed)
    return train_on(corpus, job, out)


def train_on(corpus: Corpus, job: Job, out: Path) -> Report:
    settings, domains = job.settings(DEFAULT, PAPER), Domains.of(job)
    placing = place(corpus, domains, job, settings)
    styles = (placing.logits if settings.outside else placing.logits[:, :-1]).argmax(1)
    nouns, rows = customers(corpus, placing.nearness, styles, settings)
    groups = styles if settings.membership else np.zeros_like(styles)
    topics = fit_topics(rows, groups, corpus.vectors[nouns], settings, job.seed)

    words, nearness = [corpus.terms.words[id] for id in nouns], placing.nearness[nouns]
    scores = ranking.contributions(topics, nearness, settings)
    if settings.rerank:
        scores *= ranking.aptness(corpus, nouns, nearness, styles, domains)
    listed = ranking.listing(words, scores, domains, settings)
    columns = {word: list(domains.seeds).index(domain) for word, (domain, _) in listed.items()}
    card = Card(
        list(domains.seeds),
        [
            Entry(domains.spelling.get(word) or _as_written(word, corpus.docs), domain, weight)
            for word, (domain, weight) in listed.items()
        ],
        ranking.themes(topics, words, nearness, corpus.vectors[nouns], settings),
        find_hosts(corpus, columns, styles, domains.banned),
        placing.weighting.compounds,
    )
    save_json(out / "factors.json", card)
    placing.weighting.vocabulary.save(out / "words.json")
    save_arrays(
        out / "domains.npz",
        idf=placing.weighting.idf.astype(np.float16),
        weights=placing.linear.weights.astype(np.float16),
        bias=placing.linear.bias.astype(np.float32),
    )

    notes = [f"{len(corpus.docs):,} distinct messages were read."]
    frequency = corpus.occurs.sum(0)
    if absent := [word for word in domains.all_seeds() if not frequency[corpus.ids[word]]]:
        notes.append(
            f"No message has these seeds: {' '.join(map(domains.spelling.__getitem__, absent))}"
        )
    if job.previous:
        notes += changes(load_json(job.previous / "factors.json", Card), card)
    measures = {
        "topics": len(topics.style),
        "topic_kl": topics.divergence(settings.beta),
        "perplexity": topics.perplexity(rows, settings),
        "complexity": topics.complexity(),
    }
    return Report(settings, placing.scores | measures, notes)


def place(corpus: Corpus, domains: Domains, job: Job, settings: Settings) -> Placing:
    seeds = [[corpus.ids[word] for word in words] for words in domains.seeds.values()]
    typical = [np.flatnonzero(corpus.openings[:, own].sum(1)) for own in seeds]
    if not any(map(len, typical)):
        raise FengxiangError(
            "No message opens with any seed word. Give messages about these domains, "
            "or --domains with seeds that these messages use."
        )
    grown = [
        membership.grow(own, corpus.occurs, corpus.termhood.score, settings.grown) for own in seeds
    ]
    centres = np.stack(
        [membership.centre(corpus.vectors, *pair) for pair in zip(seeds, grown, strict=True)], 1
    )
    weighting, vectors = corpus.weighting(domains.all_seeds())
    bags = weighting.transform(corpus.docs).matrix(len(vectors))
    linear, scores = membership.from_seeds(vectors @ centres, bags, typical), {}
    if job.labelled:
        labelled = weighting.transform([Doc(row.text) for row in job.labelled]).matrix(len(vectors))
        features = membership.word_features(bags[:: 1 + len(corpus.docs) // 50_000], vectors)
        linear, scores = _supervise(linear, labelled, features, [*domains.seeds, OTHER], job)
    else:
        linear = linear.times(membership.CAUTION)
    nearness = corpus.vectors[: len(corpus.terms.words)] @ centres
    return Placing(weighting, linear, nearness, linear.logits(bags), scores)


def _supervise(
    prior: Linear, bags: csr_array, vectors: np.ndarray, names: list[str], job: Job
) -> tuple[Linear, dict[str, float]]:
    """Fitted to all the labels; calibrated and scored by cross-validation."""
    truth = np.array([names.index(row.label) for row in job.labelled])
    fold = folds(job.labelled, FOLDS, job.seed)
    held_out = prior.logits(bags)
    for number in track(range(FOLDS), "Learning from labels"):
        seen, unseen = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
        model = membership.with_labels(prior, bags[seen], truth[seen], vectors)
        held_out[unseen] = model.logits(bags[unseen])
    (scale,) = np.maximum(blend_weights([held_out], truth), 0.1)
    scores = classification_scores(truth.tolist(), held_out.argmax(1).tolist())
    return membership.with_labels(prior, bags, truth, vectors).times(scale), scores


def changes(before: Card, after: Card) -> list[str]:
    """The words that came to each domain and went from it, best first."""
    notes = []
    for domain in dict.fromkeys([*after.domains, *before.domains]):
        old, new = (
            [e.word for e in card.factors if e.domain == domain] for card in (before, after)
        )
        for verb, these, those in (("came", new, old), ("went", old, new)):
            if moved := [word for word in these if word not in those]:
                notes.append(f"{domain}: {len(moved)} {verb}: {' '.join(moved)}")
    return notes or ["No factor word came or went."]


def _as_written(word: str, docs: list[Doc]) -> str:
    """With the capitals that it first has in the corpus: M2, not m2."""
    if word != word.upper():
        for doc in docs:
            if word in doc.text:
                term = doc.term(word)
                written = unicodedata.normalize("NFKC", doc.raw[term.start : term.end])
                if written.lower() == word:
                    return written
    return word
