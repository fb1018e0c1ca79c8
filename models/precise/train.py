"""Training both tiers: the encoder teaches the fast model, and a gate is set between them."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import numpy as np
from msgspec import structs, to_builtins

from .. import tasks
from ..arrays import save_json
from ..calibration import blend_weights
from ..errors import FengxiangError
from ..job import Example, Job, Report, folds, label_ids
from ..runtime import softmax
from ..serving import Classifier
from ..text import Doc
from .encoder import GATE, Gate, logits_of
from .settings import Settings
from .tuning import Tuner, inputs_of

DEFAULT_ENCODER = "google-bert/bert-base-chinese"
HELD_OUT_ROWS = 1000


def train(task: str, job: Job, out: Path, name: str | None) -> Report:
    own = {key: value for key, value in job.overrides.items() if key.startswith("encoder_")}
    settings = structs.replace(job, overrides=own).settings(Settings(), Settings())
    job = structs.replace(job, overrides={k: v for k, v in job.overrides.items() if k not in own})
    examples = [example for example in job.labelled if _usable(task, example)]
    labels, truth = label_ids(examples)
    tuner = Tuner(task, name or DEFAULT_ENCODER, len(labels), settings, job.seed)

    # The rows of a class too small to spare any are all trained on.
    fold = folds(examples, max(5, len(examples) // HELD_OUT_ROWS), job.seed)
    is_held = (fold == 0) & (np.bincount(truth[fold != 0], minlength=len(labels)) > 1)[truth]
    held, rest = _pick(examples, is_held), _pick(examples, ~is_held)
    with TemporaryDirectory() as scratch:
        tasks.train(task, structs.replace(job, labelled=rest), Path(scratch))
        fast = _fast_probabilities(task, Path(scratch), held, labels)
    tuner.tune(rest, truth[~is_held])
    logits = tuner.logits(held)
    gate, scores = choose_gate(logits, fast, truth[is_held], settings.encoder_share)

    pool = [example for example in job.unlabelled if _usable(task, example)]
    taught = _teach(tuner, pool, {example.text for example in examples}, labels)
    report = tasks.train(task, structs.replace(job, labelled=examples + taught), out)
    if pool and scores["passed_on"] < 1:
        # The taught model is sure of different things, so the share is kept and not the threshold.
        sample = pool[:: len(pool) // HELD_OUT_ROWS + 1]
        sureness = _fast_probabilities(task, out, sample, labels).max(1)
        gate.threshold = float(np.quantile(sureness, scores["passed_on"]))
    tuner.save(out)
    save_json(out / GATE, gate)
    report.settings = to_builtins(report.settings) | structs.asdict(settings)
    report.settings["encoder"] = name or DEFAULT_ENCODER
    report.scores |= scores
    return report


def choose_gate(
    logits: np.ndarray, fast: np.ndarray, truth: np.ndarray, share: float
) -> tuple[Gate, dict[str, float]]:
    """The lowest threshold that passes on `share` and is about as accurate as the encoder."""
    gate = Gate(0.0, *blend_weights([logits, logits_of(fast)], truth).tolist())
    sureness, blended = fast.max(1), gate.blend(logits, fast).argmax(1)
    alone = accuracy = float(np.mean(logits.argmax(1) == truth))
    for threshold in (*np.quantile(sureness, np.linspace(share, 1, 15)).tolist(), 1.01):
        gate.threshold = threshold
        accuracy = float(np.mean(np.where(sureness < threshold, blended, fast.argmax(1)) == truth))
        if accuracy >= alone - 0.005:
            break
    passed = float(np.mean(sureness < gate.threshold))
    return gate, {"encoder_accuracy": alone, "cascade_accuracy": accuracy, "passed_on": passed}


def _teach(tuner: Tuner, pool: list[Example], seen: set[str], labels: list[str]) -> list[Example]:
    """The surer half of what the encoder makes of each class."""
    pool = [example for example in pool if example.text not in seen]
    pool = [pool[i] for i in tuner.random.permutation(len(pool))[: tuner.settings.encoder_teaches]]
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
