"""Train what has changed, and promote what is no worse than the live model."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ...export.build import export, export_model
from ...export.bundle import MANIFEST, Bundle, Part, locate
from ...models.job import Example, Job
from ..corrections import read_corrections
from ..pipeline import Pipeline
from ..records import Message
from . import training
from .evaluation import headline
from .recipe import Model, Recipe, TopicRange
from .spec import Read, example

HELD_OUT_ONE_IN = 5

ReadTopic = Callable[[TopicRange], Iterable[Message]]


class Outcome(NamedTuple):
    name: str
    verdict: Literal["promoted", "unchanged", "worse"]
    score: float | None = None
    live_score: float | None = None
    notes: tuple[str, ...] = ()


def retrain(recipe: Recipe, read: Read, read_topic: ReadTopic) -> list[Outcome]:
    """The bundle changes once, at the very end."""
    sources = [recipe.bundle] if (recipe.bundle / MANIFEST).exists() else recipe.base
    parts = {p.card.name: p for source in sources for p in Bundle.open(locate(source)).parts}
    live = Bundle("live", list(parts.values()))
    with TemporaryDirectory() as scratch:
        outcomes, winners = [], []
        for index, model in enumerate(recipe.model):
            model = _with_claim(model, live)
            job = model.job(read)
            if model.topic:
                job.unlabelled += _of_case(read_topic(model.topic), model.case, live)
            held_out = _hold_out(model, job, _corrections(recipe, model, job), read)
            folder = Path(scratch, str(index))
            outcomes.append(_contest(model, job, held_out, live, folder, recipe.tolerance))
            winners += [folder] if outcomes[-1].verdict == "promoted" else []
        if winners or sources is recipe.base:
            export([*sources, *winners], recipe.bundle)
    return outcomes


def _with_claim(model: Model, live: Bundle) -> Model:
    """A recipe that says nothing of the watched claim keeps the replaced model's."""
    replaced = (c for c, _ in live.parts if (c.task, c.case) == (model.task, model.case))
    if model.claim is None and (card := next(replaced, None)):
        return replace(model, claim=card.claim)
    return model


def _contest(
    model: Model,
    job: Job,
    held_out: dict[str, list[Message]],
    live: Bundle,
    folder: Path,
    tolerance: float,
) -> Outcome:
    """Leaves the exported candidate in `folder`."""
    card = training.card_of(model, job)
    rival = next((part for part in live.parts if part.card.name == card.name), None)
    if rival and rival.card.fingerprint == card.fingerprint:
        return Outcome(card.name, "unchanged")
    card, notes = training.train(model, job, run := folder.with_suffix(".run"), live)
    export_model(run, folder)
    if model.task == "topics":
        held_out = {"its messages": [Message(example.text) for example in job.unlabelled]}

    def scores(part: Part) -> dict[str, float]:
        pipeline = Pipeline(Bundle("", [part]))
        measured = {name: headline(pipeline, model.task, rows) for name, rows in held_out.items()}
        return {f"{measure} on {name}": score for name, (measure, score) in measured.items()}

    found = scores(Part(card, folder))
    card.scores |= found
    card.write(folder)
    score = fmean(found.values()) if found else None
    live_score = fmean(scores(rival).values()) if found and rival else None
    worse = score is not None and live_score is not None and score < live_score - tolerance
    return Outcome(card.name, "worse" if worse else "promoted", score, live_score, tuple(notes))


def _hold_out(
    model: Model, job: Job, corrections: list[Example], read: Read
) -> dict[str, list[Message]]:
    """Takes the rows to score on out of the job, and puts the corrections in.

    Without files of their own, they are chosen by a hash of the text, so that a row held out
    today was held out of the live model's training too.
    """
    sets = {training.short_name(path): list(read([path])) for path in model.held_out or []}
    if model.held_out is None:
        sets["held-out rows"] = [
            Message(row.text, quote=row.quote, parent_text=row.parent_text, label=row.label)
            for row in job.labelled
            if zlib.crc32(row.text.encode()) % HELD_OUT_ONE_IN == 0
        ]

    def key(row: Example | Message) -> tuple[str, str | None]:
        return row.text, row.quote if model.task == "stance" else None

    corrected = set(map(key, corrections))
    sets = {
        name: kept
        for name, rows in sets.items()
        if (kept := [row for row in rows if row.label and key(row) not in corrected])
    }
    taken = corrected | {key(row) for rows in sets.values() for row in rows}
    job.labelled = [row for row in job.labelled if key(row) not in taken] + corrections
    return sets


def _corrections(recipe: Recipe, model: Model, job: Job) -> list[Example]:
    """Those in this model's own classes: a general model does not learn one case's parties."""
    classes = {row.label for row in job.labelled} | set(job.seeds)
    return [
        example(model.task, row)
        for state in recipe.state
        for row in read_corrections(state, model.task, model.case)
        if row.label in classes or model.case or model.task == "factors"
    ]


def _of_case(messages: Iterable[Message], case: str | None, live: Bundle) -> Iterator[Example]:
    """A message without a case belongs to this one, unless the live bundle can tell otherwise."""
    rows = list(messages)
    if case and live.folder(f"topics/{case}"):
        router = Pipeline(Bundle("", [part for part in live.parts if part.card.task == "topics"]))
        rows = [
            m for m, found in zip(rows, router.analyze(rows), strict=True) if found.case == case
        ]
    for row in rows:
        if case is None or row.case in (case, None):
            yield Example(row.text, "", row.quote, row.parent_text)
