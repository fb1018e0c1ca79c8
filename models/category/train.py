"""Training a category model: each branch, and then δ on held-out rows."""

from pathlib import Path

import numpy as np

from ..arrays import quantise, save_arrays, save_json
from ..calibration import blend_weights
from ..errors import FengxiangError
from ..job import Job, Report, folds, label_ids
from ..metrics import classification_scores
from ..runtime import by_length, softmax
from ..text import Doc, Vocabulary
from ..vectors import Vectors, general, skip_gram
from .branches import blend, fit_linear, fit_topical
from .concepts import Linker
from .model import Card, Linear, Reader, Reading, Topical
from .network import Labtm
from .semantic import Start, fit_network, word_features
from .settings import DEFAULT, PAPER, Settings

FEW_ROWS = 10_000  # fewer start from the starter bundle's model
HELD_OUT = 1500
DELTAS = np.linspace(1, 0, 21)


def train(job: Job, out: Path) -> Report:
    settings = job.settings(DEFAULT, PAPER)
    read = [(example, Doc(example.text)) for example in job.labelled]
    examples = [example for example, doc in read if not doc.blank]
    labels, truth = label_ids(examples)
    if len({example.text for example in examples if not example.taught}) < 8:
        raise FengxiangError(
            "The labelled rows repeat a few texts. Label 10 different texts or more."
        )
    data = _Data([doc for _, doc in read if not doc.blank], truth, job, settings)

    fold = folds(examples, max(4, len(examples) // HELD_OUT), job.seed)
    # A few hundred rows are too few to set δ on a part of, and quick enough to hold out in turn.
    turns = [0] if len(examples) > 500 else range(4)
    judged, networks = [], []
    for turn in turns:
        rows = np.flatnonzero(fold != turn)
        networks.append(data.network(rows))
        branches = data.linear(rows), data.topical(rows)
        judged.append(data.judge(np.flatnonzero(fold == turn), networks[-1], *branches))
    held, q, *logits = map(np.concatenate, zip(*judged, strict=True))
    weights = blend_weights(logits, truth[held])
    p = softmax(np.stack(logits, -1) @ weights)
    delta = choose_delta(p, q, truth[held]) if settings.btm else 1.0

    # The held-out rows now join in; for the network, only where they were much of the whole.
    rows = np.arange(len(truth))
    network = data.network(rows) if len(rows) < FEW_ROWS else networks[0]
    for parameter in network.output.parameters():
        parameter.data *= weights[0]
    linear = blend(data.linear(rows), weights[1:]) if settings.ngrams else None
    topical = data.topical(rows) if delta < 1 else None
    network.save(out, "labtm")
    data.reader.vocabulary.save(out / "words.json")
    save_json(out / "category.json", Card(labels, data.reader.reading, delta))
    if linear:
        codes, scales = quantise(linear.weights.T)
        arrays = linear.ngrams._asdict() | {"codes": codes, "scales": scales, "bias": linear.bias}
        save_arrays(out / "ngrams.npz", **arrays)
    if topical:
        topical.vocabulary.save(out / "btm.json")
        save_arrays(out / "btm.npz", classes=topical.classes, **topical.btm.arrays)
    guesses = (delta * p + (1 - delta) * q).argmax(1)
    scores = classification_scores(truth[held].tolist(), guesses.tolist())
    notes = [f"δ = {delta:.2f}, chosen on {len(held):,} held-out rows, which the scores are of."]
    if job.concepts and settings.concepts and not data.reader.reading.concepts:
        notes.append("The concepts were not used: too few of their entities occur in the rows.")
    return Report(settings, scores, notes)


def choose_delta(p: np.ndarray, q: np.ndarray, truth: np.ndarray) -> float:
    """The δ of eq. 12 under which the true classes are likeliest."""
    rows = np.arange(len(truth))
    fused = np.outer(DELTAS, p[rows, truth]) + np.outer(1 - DELTAS, q[rows, truth])
    return round(float(DELTAS[np.log(fused + 1e-9).sum(1).argmax()]), 2)


class _Data:
    """The labelled rows, as each branch takes them."""

    def __init__(self, docs: list[Doc], truth: np.ndarray, job: Job, settings: Settings) -> None:
        self.docs, self.truth, self.settings, self.seed = docs, truth, settings, job.seed
        self.classes = int(truth.max()) + 1
        self.unlabelled = [Doc(example.text) for example in job.unlabelled]
        vocabulary, vectors = self._words()
        self.features = word_features(vocabulary, vectors, settings)
        self.start = None
        if job.starter and len(docs) < FEW_ROWS:
            self.start = Start.of(job.starter, vocabulary, settings)
        reading = Reading(
            characters=min(_reach([len(doc.text) for doc in docs]), 4 * settings.tokens),
            tokens=min(_reach([len(doc.words) for doc in docs]), settings.tokens),
        )
        self.concepts = 0
        if job.concepts and settings.concepts:
            linker, names = Linker.fit(job.concepts, [doc.text for doc in docs])
            if linker.table:
                reading.concepts, self.concepts = linker.table, len(names)
        self.reader = Reader(reading, vocabulary)
        self.inputs, self.texts = self.reader.inputs(docs), self.reader.texts(docs)

    def _words(self) -> tuple[Vocabulary, Vectors]:
        rows = [doc.words for doc in self.docs]
        if self.settings.vectors == "general":
            common = general().vocabulary.words[: self.settings.words]
            own = Vocabulary.count(rows, min_count=2, size=self.settings.words).words
            return Vocabulary(own + common), general()
        rows += [doc.words for doc in self.unlabelled]
        vectors = skip_gram(rows, self.settings.size, seed=self.seed)
        if len(vectors.vocabulary) < 2:
            raise FengxiangError("No word occurs twice in the rows. Label more of them.")
        return vectors.vocabulary, vectors

    def network(self, rows: np.ndarray) -> Labtm:
        given = self.inputs, self.truth, rows, self.features, self.concepts
        return fit_network(*given, self.settings, self.seed, self.start)

    def linear(self, rows: np.ndarray) -> list[Linear]:
        if not self.settings.ngrams:
            return []
        texts = [self.texts[row] for row in rows]
        return fit_linear(texts, self.truth[rows], self.classes, self.seed)

    def topical(self, rows: np.ndarray) -> Topical | None:
        if not self.settings.btm:
            return None
        docs, limit = [self.docs[row] for row in rows] + self.unlabelled, self.reader.reading.tokens
        return fit_topical(docs, self.truth[rows], self.classes, limit, self.seed)

    def judge(
        self, rows: np.ndarray, network: Labtm, linear: list[Linear], topical: Topical | None
    ) -> list[np.ndarray]:
        """The rows, q, and the logits of each part of p."""
        docs = [self.docs[row] for row in rows]
        inputs = self.reader.inputs(docs)
        ids = inputs.pop("ids")
        logits = [np.zeros((len(rows), self.classes))]
        q = np.zeros_like(logits[0])
        for group, width in by_length(ids.lengths):
            others = {name: values[group] for name, values in inputs.items()}
            logits[0][group] = network.run({"ids": ids.padded(group, width), **others})[0]
        logits += [part.logits(self.reader.texts(docs)) for part in linear]
        if topical:
            q = topical.probabilities(docs, self.reader.reading.tokens)
        return [rows, q, *logits]


def _reach(lengths: list[int]) -> int:
    return max(16, int(np.quantile(lengths, 0.995)) + 4)
