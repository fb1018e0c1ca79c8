"""Training stance: both branches on part of the rows, to blend them, and then on all."""

from functools import cache
from pathlib import Path

import numpy as np

from ..arrays import load_arrays, load_json, save_arrays, save_json
from ..job import Job, Report, label_ids
from ..metrics import classification_scores
from ..progress import track
from ..text import Doc, Vocabulary
from ..training import seed_torch
from ..vectors import general
from .fitting import fit_blend, ridge, widen
from .indexing import build_index
from .learner import Learner, Pairs, Words
from .linear import BUCKETS, STEP, Linear
from .model import load_vectors
from .rows import Rows
from .settings import DEFAULT, LABELS, PAPER, Blend, Settings, Summary
from .wording import KINDS, Wording, cues

HELD_OUT = 500  # no more folds are tried once so many rows have been held out
FEWEST = 50  # held-out rows that a kind of quote needs for a blend of its own
LARGE = 8000  # from here on, the held-out rows are not worth training the network again


class Branches:
    """The rows as the network and the linear model read them, and where each starts from."""

    def __init__(
        self, job: Job, settings: Settings, rows: Rows, starter: Path | None, out: Path
    ) -> None:
        self.job, self.settings, self.starter = job, settings, starter
        self.truth = np.array([LABELS.index(example.label) for example in rows.examples])
        responses = list(map(Wording.of, rows.responses))
        quotes = list(map(cache(Wording.of), rows.quotes))
        self.kinds = np.array([quote.kind for quote in quotes])
        self.vocabulary, *self.words = word_table(settings.size, starter)
        knowledge = retrieve(job.knowledge, rows, settings, out)
        self.pairs = Pairs.of(
            self.vocabulary,
            settings,
            rows.responses,
            rows.quotes,
            knowledge,
            cues(responses, quotes),
        )
        self.linear = widen(Linear.load(starter) if starter else Linear.empty(), responses, quotes)
        self.features = self.linear.features(responses, quotes, rows.parents).matrix(BUCKETS)

    def network(self, rows: np.ndarray, description: str) -> Learner:
        seed_torch(self.job.seed)
        learner = Learner(self.settings, Words(*self.words), bool(self.job.knowledge))
        if self.starter:
            learner.start_from(self.starter)
        learner.learn(self.pairs, rows, self.truth, description)
        return learner

    def weights(self, rows: np.ndarray) -> np.ndarray:
        return ridge(self.features[rows], self.truth[rows], self.linear.codes * STEP)

    def rehearse(self, fold: np.ndarray) -> tuple[np.ndarray, np.ndarray, Learner | None]:
        """The held-out rows, each branch's logits for them, and the last network trained."""
        held, outputs, learner = [], [], None
        for part in np.unique(fold[fold >= 0]):
            if len(held) < HELD_OUT:
                kept, tested = np.flatnonzero(fold != part), np.flatnonzero(fold == part)
                learner = self.network(kept, f"Holding out fold {part + 1}")
                logits = [learner.logits(self.pairs, tested)]
                if self.settings.ngrams:
                    logits.append(self.features[tested] @ self.weights(kept))
                held += tested.tolist()
                outputs.append(np.array(logits))
        return np.array(held), np.hstack(outputs), learner


def train(job: Job, out: Path) -> Report:
    settings = job.settings(DEFAULT, PAPER)
    report = Report(settings)
    rows = Rows.of(job.labelled)
    labels, _ = label_ids(rows.examples)
    everything = np.arange(len(rows.examples))
    fold = rows.folds(10 if len(everything) >= LARGE else 5, job.seed)
    if left_out := len(job.labelled) - len(everything):
        report.notes.append(f"Left out {left_out} rows that have no words or no quote.")
    if job.unlabelled:
        report.notes.append("The fast stance model learns nothing from unlabelled rows by itself.")

    # The starter would flatter itself on rows that it was trained on, so they are never held out.
    digests = rows.digests()
    starter, seen = job.starter, digests[:0]
    if starter and (reason := objection(starter, settings, digests[fold >= 0])):
        report.notes.append(f"Training did not begin from the starter: {reason}.")
        starter = None
    if starter:
        seen = load_arrays(starter / "seen.npz")["digests"]
    fold[np.isin(digests, seen)] = -1

    branches = Branches(job, settings, rows, starter, out)
    held, logits, learner = branches.rehearse(fold)
    truth, kinds = branches.truth[held], branches.kinds[held]
    inherited = load_json(starter / "stance.json", Summary).blends if starter else None
    blends = blend_by_kind(logits, truth, kinds, labels, inherited)
    report.scores = score(logits, truth, [blends[kind] for kind in kinds], labels)
    if learner is None or len(everything) < LARGE:
        learner = branches.network(everything, "Training")

    learner.save(out)
    branches.vocabulary.save(out / "words.json")
    if settings.ngrams:
        branches.linear.save(out, branches.weights(everything))
    save_arrays(out / "seen.npz", digests=np.union1d(seen, digests))
    save_json(out / "stance.json", Summary(settings, labels, blends))
    return report


def blend_by_kind(
    logits: np.ndarray,
    truth: np.ndarray,
    kinds: np.ndarray,
    labels: list[str],
    inherited: list[Blend] | None,
) -> list[Blend]:
    """A kind with few rows keeps the starter's blend, or without one is fitted on all the rows."""
    blends = []
    for kind in KINDS:
        own = kinds == kind
        if inherited and own.sum() < FEWEST:
            blends.append(inherited[kind])
        else:
            own |= own.sum() < FEWEST
            blends.append(fit_blend(logits[:, own], truth[own], labels, kind))
    return blends


def score(
    logits: np.ndarray, truth: np.ndarray, blends: list[Blend], labels: list[str]
) -> dict[str, float]:
    blended = np.einsum("brc,rb->rc", logits, [blend.branches for blend in blends])
    blended += np.log([blend.classes for blend in blends])
    best = blended[:, list(map(LABELS.index, labels))].argmax(1)
    return classification_scores([LABELS[id] for id in truth], [labels[id] for id in best])


def objection(starter: Path, settings: Settings, digests: np.ndarray) -> str | None:
    theirs = load_json(starter / "stance.json", Summary).settings
    for name in ("size", "hidden", "matching", "ngrams"):
        if getattr(theirs, name) != getattr(settings, name):
            return f"its setting {name} differs"
    if np.isin(digests, load_arrays(starter / "seen.npz")["digests"]).mean() > 0.5:
        return "it was trained on most of these rows, and would learn them twice"
    return None


def retrieve(
    passages: list[str], rows: Rows, settings: Settings, out: Path
) -> dict[Doc, list[str]]:
    """The knowledge of each different quote."""
    quotes = dict.fromkeys(rows.quotes)
    if not passages:
        return {quote: [] for quote in quotes}
    index = build_index(passages, rows.responses, rows.quotes)
    index.save(out)
    return {
        quote: index.retrieve(quote, settings.sentences)
        for quote in track(list(quotes), "Retrieving")
    }


def word_table(size: int, starter: Path | None) -> tuple[Vocabulary, np.ndarray, np.ndarray]:
    """The words, their general vectors, and the vectors that they start from."""
    vocabulary, matrix = general()
    start = np.zeros((len(vocabulary), size), np.float32)
    if starter:
        theirs = Vocabulary.load(starter / "words.json").ids
        start = load_vectors(starter)[[theirs.get(word, 0) for word in vocabulary.words]]
    return vocabulary, matrix, start
