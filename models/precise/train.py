"""Training both tiers: the better one teaches the other, and a gate is set between them."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import numpy as np
from msgspec import structs, to_builtins

from .. import tasks
from ..arrays import save_json
from ..errors import FengxiangError
from ..job import Example, Job, Report, folds, label_ids
from ..runtime import softmax
from ..serving import Classifier
from ..text import Doc
from .encoder import GATE, Gate
from .gating import FEW_ROWS, choose_gate, even_gate, threshold_for
from .settings import Settings
from .tuning import Tuner, inputs_of

DEFAULT_ENCODER = "google-bert/bert-base-chinese"
GATE_ROWS = 1000
FOLDS = 5


def train(task: str, job: Job, out: Path, name: str | None) -> Report:
    own = {key: value for key, value in job.overrides.items() if key.startswith("encoder_")}
    settings = structs.replace(job, overrides=own).settings(Settings(), Settings())
    job = structs.replace(
        job,
        labelled=[example for example in job.labelled if _usable(task, example)],
        overrides={key: value for key, value in job.overrides.items() if key not in own},
    )
    labels, _ = label_ids(job.labelled)
    tuner = Tuner(task, name or DEFAULT_ENCODER, len(labels), settings, job.seed)
    pool = _pool(task, job, tuner.random)
    few_labels = len(job.labelled) < FOLDS * FEW_ROWS
    many_texts = min(len(pool), settings.encoder_unlabelled) >= FEW_ROWS
    method = _fast_model_first if few_labels and many_texts else _encoder_first
    gate, report = method(job, tuner, pool, out)
    tuner.save(out)
    save_json(out / GATE, gate)
    report.settings = to_builtins(report.settings) | structs.asdict(settings)
    report.settings["encoder"] = name or DEFAULT_ENCODER
    return report


def _fast_model_first(
    job: Job, tuner: Tuner, pool: list[Example], out: Path
) -> tuple[Gate, Report]:
    """A few labels teach an encoder less than the fast model knows, so it imitates that first."""
    labels, truth = label_ids(job.labelled)
    report = tasks.train(tuner.task, job, out)
    lessons, sample = pool[: tuner.settings.encoder_unlabelled], pool[-GATE_ROWS:]
    tuner.imitate(lessons, _fast_probabilities(tuner.task, out, lessons, labels))
    tuner.tune(job.labelled, truth)
    report.notes.append(f"The fast model taught the encoder {len(lessons):,} unlabelled rows.")
    fast = _fast_probabilities(tuner.task, out, sample, labels)
    return even_gate(tuner.logits(sample), fast, tuner.lengths(sample), tuner.settings), report


def _encoder_first(job: Job, tuner: Tuner, pool: list[Example], out: Path) -> tuple[Gate, Report]:
    """Held-out rows compare the two models, and an encoder that wins teaches the fast one."""
    task, examples, settings = tuner.task, job.labelled, tuner.settings
    labels, truth = label_ids(examples)
    # The rows of a class too small to spare any are all trained on.
    fold = folds(examples, max(FOLDS, len(examples) // GATE_ROWS), job.seed)
    is_held = (fold == 0) & (np.bincount(truth[fold != 0], minlength=len(labels)) > 1)[truth]
    held, rest = _pick(examples, is_held), _pick(examples, ~is_held)
    with TemporaryDirectory() as scratch:
        tasks.train(task, structs.replace(job, labelled=rest), Path(scratch))
        fast = _fast_probabilities(task, Path(scratch), held, labels)
    tuner.tune(rest, truth[~is_held])
    logits = tuner.logits(held)
    gate, scores = choose_gate(logits, fast, truth[is_held], tuner.lengths(held), settings)

    # A teacher that is not known to be the better of the two makes the fast model worse.
    is_better = len(held) >= FEW_ROWS and scores["encoder_accuracy"] > scores["fast_accuracy"]
    taught = _teach(tuner, pool[: settings.encoder_unlabelled], labels) if is_better else []
    report = tasks.train(task, structs.replace(job, labelled=examples + taught), out)
    report.scores |= scores
    if taught:
        report.notes.append(f"The encoder taught the fast model {len(taught):,} unlabelled rows.")
    if len(sample := pool[-GATE_ROWS:]) >= FEW_ROWS:
        # The final model is sure of different things, so the share is kept and not the threshold.
        sureness = _fast_probabilities(task, out, sample, labels).max(1)
        gate.threshold = threshold_for(scores["passed_on"], sureness, tuner.lengths(sample))
    return gate, report


def _pool(task: str, job: Job, random: np.random.Generator) -> list[Example]:
    """The different unlabelled rows that no label covers, shuffled."""
    seen = {example.text for example in job.labelled}
    rows = {row.text: row for row in job.unlabelled if row.text not in seen}
    usable = [row for row in rows.values() if _usable(task, row)]
    return [usable[index] for index in random.permutation(len(usable))]


def _teach(tuner: Tuner, pool: list[Example], labels: list[str]) -> list[Example]:
    """The surer half of what the encoder makes of each class."""
    if not pool:
        return []
    probabilities = softmax(tuner.logits(pool))
    taught = []
    for id, label in enumerate(labels):
        rows = np.flatnonzero(probabilities.argmax(1) == id)
        surest = rows[np.argsort(-probabilities[rows, id])[: len(rows) // 2]]
        taught += [structs.replace(pool[row], label=label, taught=True) for row in surest]
    return taught


def _fast_probabilities(
    task: str, folder: Path, examples: list[Example], labels: list[str]
) -> np.ndarray:
    model = cast(Classifier, tasks.load(task, folder))
    if model.labels != labels:
        raise FengxiangError("The precise tier needs labelled rows of every class.")
    return model.probabilities(*inputs_of(task, examples))


def _usable(task: str, example: Example) -> bool:
    return not Doc(example.text).blank and (task != "stance" or bool(example.quote))


def _pick(examples: list[Example], mask: np.ndarray) -> list[Example]:
    return [examples[row] for row in np.flatnonzero(mask)]
