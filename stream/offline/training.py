"""Training one model into a run folder."""

import hashlib
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import msgspec

from ...export.bundle import STARTER, Bundle
from ...export.run import Card, new_run
from ...models import tasks
from ...models.job import Job
from .spec import Spec

if not find_spec("torch"):  # fail before any file is read, without the cost of importing it
    raise ModuleNotFoundError("Training needs the train extra.", name="torch")


def card_of(spec: Spec, job: Job) -> Card:
    """All that is known of a model before it is trained."""
    read = (version("fengxiang"), job, spec.tier, spec.encoder, spec.from_scratch, spec.claim)
    return Card(
        task=spec.task,
        case=spec.case,
        kind=spec.kind,
        claim=spec.claim,
        tier=spec.tier,
        preset=spec.preset,
        seed=spec.seed,
        data=[short_name(path) for path in (*spec.labelled, *spec.unlabelled, *spec.knowledge)],
        about=spec.about,
        labelled_rows=len(job.labelled),
        unlabelled_rows=len(job.unlabelled),
        fingerprint=hashlib.sha256(msgspec.json.encode(read)).hexdigest(),
    )


def train(
    spec: Spec, job: Job, out: Path, previous: Bundle | None = None
) -> tuple[Card, list[str]]:
    """The run's card, and notes for the user. `previous` has the model that this one replaces."""
    card = card_of(spec, job)
    job = msgspec.structs.replace(job, previous=previous.folder(card.name) if previous else None)
    if spec.preset == "default" and not spec.from_scratch:
        general = f"category/{spec.kind or 'microblog'}" if spec.task == "category" else spec.task
        job.starter = Bundle.open(STARTER).folder(general)
    with new_run(out) as folder:
        if spec.tier == "precise":
            from ...models.precise.train import train as train_precise

            report = train_precise(spec.task, job, folder, spec.encoder)
        else:
            report = tasks.train(spec.task, job, folder)
        card.settings, card.scores = report.settings, report.scores
        card.write(folder)
    return card, report.notes


def short_name(path: Path) -> str:
    """A card travels, so it does not give the whole of a local path."""
    return "/".join(path.absolute().parts[-2:])
