"""Training stance: both branches on part of the rows, to blend them, and then on all."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np

from ..arrays import load_arrays, load_json, save_arrays, save_json
from ..calibration import blend_weights
from ..errors import FengxiangError
from ..job import Example, Job, Report, folds, label_ids
from ..metrics import classification_scores
from ..progress import track
from ..runtime import softmax
from ..text import Doc, Vocabulary
from ..training import seed_torch
from ..vectors import general
from .fitting import class_weights, ridge, widen
from .indexing import build_index
from .learner import Learner, Pairs, Words
from .linear import Linear
from .model import load_vectors
from .settings import DEFAULT, LABELS, PAPER, Blend, Settings, Summary
from .wording import Wording, cues

HELD_OUT = 800  # rows that are enough to fit the blend on
LARGE = 8000  # from here on, the held-out rows are not worth training the network again


class Rows(NamedTuple):
    examples: list[Example]
    responses: list[Doc]
    quotes: list[Doc]


def train(job: Job, out: Path) -> Report:
    settings = job.settings(DEFAULT, PAPER)
    rows = usable(job.labelled)
    labels, _ = label_ids(rows.examples)
    truth = np.array([LABELS.index(example.label) for example in rows.examples])
    starter = job.starter if job.starter and fits(job.starter, settings) else None
    notes = []
    if left_out := len(job.labelled) - len(truth):
        notes.append(f"Left out {left_out} rows that have no words or no quote.")
    if job.starter and not starter:
        notes.append("The starter's model has other settings, so training began from nothing.")

    wordings = list(map(Wording.of, rows.responses)), list(map(cache(Wording.of), rows.quotes))
    knowledge = retrieve(job.knowledge, rows, settings, out)
    vocabulary, counts, vectors = word_table(rows, settings, starter)
    pairs = Pairs.of(vocabulary, settings, rows.responses, rows.quotes, knowledge, cues(*wordings))
    linear = widen(Linear.load(starter) if starter else Linear.empty(), *wordings)
    features = linear.features(*wordings).tocsr()

    def network_on(chosen: np.ndarray, description: str) -> Learner:
        seed_torch(job.seed)
        learner = Learner(settings, Words(vocabulary, counts, vectors), bool(job.knowledge))
        if starter:
            learner.start_from(starter)
        learner.learn(pairs, chosen, truth, description)
        return learner

    # The starter would flatter itself on rows that it was trained on, so they are never held out.
    digests = np.array(
        [crc32((r.symbols + q.symbols).encode()) for r, q in zip(*wordings, strict=True)]
    )
    seen = load_arrays(starter / "seen.npz")["digests"] if starter else digests[:0]
    fold = conversation_folds(rows, 10 if len(truth) >= LARGE else 5, job.seed)
    fold[np.isin(digests, seen)] = -1
    learner, scores = None, {}
    if starter and (fold >= 0).sum() < 50:
        blend = load_json(starter / "stance.json", Summary).blend
        notes.append(
            "Under 50 rows are new to the starter: its calibration is kept, with no score."
        )
    else:
        held, branches = [], []
        for part in np.unique(fold[fold >= 0]):
            if len(held) >= HELD_OUT:
                break
            kept, tested = np.flatnonzero(fold != part), np.flatnonzero(fold == part)
            learner = network_on(kept, f"Holding out fold {part + 1}")
            logits = [learner.logits(pairs, tested)]
            if settings.ngrams:
                logits.append(features[tested] @ ridge(features[kept], truth[kept], linear.weights))
            held += tested.tolist()
            branches.append(np.array(logits))
        kinds = np.array([wordings[1][row].is_phrase for row in held])
        blend, scores = fit_blend(np.hstack(branches), truth[held], labels, kinds)
    if learner is None or len(truth) < LARGE:
        learner = network_on(np.arange(len(truth)), "Training")

    learner.save(out)
    vocabulary.save(out / "words.json")
    if settings.ngrams:
        linear.weights = ridge(features, truth, linear.weights)
        linear.save(out)
    save_arrays(out / "seen.npz", digests=np.union1d(seen, digests).astype(np.uint32))
    save_json(out / "stance.json", Summary(settings, labels, blend))
    return Report(settings, scores, notes)


def usable(examples: Sequence[Example]) -> Rows:
    """The examples that have words and a quote, which is found as in a stream."""
    if unknown := {example.label for example in examples} - set(LABELS):
        raise FengxiangError(f"A stance is support, oppose or neutral, not {min(unknown)!r}.")
    read: Callable[[str], Doc] = cache(Doc)
    rows = Rows([], [], [])
    for example in examples:
        response = read(example.text)
        quotes = map(read, filter(None, (example.quote, response.quoted, example.parent_text)))
        if (quote := next((doc for doc in quotes if not doc.blank), None)) and not response.blank:
            for column, value in zip(rows, (example, response, quote), strict=True):
                column.append(value)  # type: ignore[arg-type]
    if len(rows.examples) < len(examples) / 2:
        raise FengxiangError(
            f"Only {len(rows.examples)} of {len(examples)} labelled rows have both words and a "
            "quote. Put the post or claim that each row answers in a column named quote."
        )
    return rows


def fits(starter: Path, settings: Settings) -> bool:
    theirs = load_json(starter / "stance.json", Summary).settings
    shapes = ("size", "hidden", "matching")
    return theirs.ngrams and all(
        getattr(theirs, name) == getattr(settings, name) for name in shapes
    )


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


def word_table(
    rows: Rows, settings: Settings, starter: Path | None
) -> tuple[Vocabulary, np.ndarray, np.ndarray]:
    """The words, the number of texts that each is in, and the vectors that they start from."""
    docs = dict.fromkeys((*rows.responses, *rows.quotes))
    known = Vocabulary.load(starter / "words.json") if starter else general().vocabulary
    found = Counter(word for doc in docs for word in dict.fromkeys(doc.words))
    vocabulary = Vocabulary([*known.words, *(word for word, n in found.items() if n >= 3)])
    spelled = vocabulary.spell([list(dict.fromkeys(doc.words)) for doc in docs], settings.tokens)
    vectors = np.zeros((len(vocabulary), settings.size), np.float32)
    if starter:
        vectors[: len(known)] = load_vectors(starter)
    counts = np.bincount(spelled.values, minlength=len(vocabulary))
    return vocabulary, counts, vectors


def conversation_folds(rows: Rows, count: int, seed: int) -> np.ndarray:
    """Rows that share their longest text share a fold, since a stream brings new threads.

    A text that a twentieth of the rows share is the subject of them all, and does not count.
    """
    texts = [
        (response.text, quote.text, example.parent_text or "")
        for example, response, quote in zip(*rows, strict=True)
    ]
    uses = Counter(text for row in texts for text in row)
    keys = [
        max((own, *(text for text in others if uses[text] <= len(texts) / 20)), key=len)
        for own, *others in texts
    ]
    grouped = [
        Example(key, e.label, taught=e.taught) for key, e in zip(keys, rows.examples, strict=True)
    ]
    if len({example.text for example in grouped if not example.taught}) < 2:
        raise FengxiangError("Every row has the same text. Label different messages.")
    return folds(grouped, count, seed)


def fit_blend(
    branches: np.ndarray, truth: np.ndarray, labels: list[str], kinds: np.ndarray
) -> tuple[Blend, dict[str, float]]:
    """From each branch's logits on held-out rows."""
    columns = list(map(LABELS.index, labels))
    branches, truth = branches[:, :, columns], np.searchsorted(columns, truth)
    weights = blend_weights(list(branches), truth)
    probabilities = softmax(np.tensordot(weights, branches, 1))
    classes = class_weights(probabilities, labels, kinds)
    names = np.array(labels)
    predicted = names[(probabilities * classes).argmax(1)]
    blend = Blend(weights.tolist(), dict(zip(labels, classes, strict=True)))
    return blend, classification_scores(names[truth].tolist(), predicted.tolist())
