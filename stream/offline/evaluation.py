"""Scoring a bundle on labelled messages, through the same path that serves it."""

from collections.abc import Iterable
from typing import Any

import msgspec

from ...models.errors import FengxiangError
from ...models.metrics import OTHER, calibration_error, classification_scores, f1_by_class
from ..parents import Parents
from ..pipeline import Pipeline
from ..records import FIELDS, Kind, Message
from .spec import example


class Evaluation(msgspec.Struct):
    task: str
    rows: int
    unanswered: int  # rows with a null result, which is right only where the label is 其他
    scores: dict[str, float]
    f1: dict[Any, float]


def evaluate(
    pipeline: Pipeline,
    task: str,
    messages: Iterable[Message],
    case: str | None = None,
    kind: Kind | None = None,
) -> Evaluation:
    """`case` and `kind` choose the model, where the bundle has several of the task."""
    if task not in FIELDS:
        raise FengxiangError(f"The task is one of {', '.join(FIELDS)}, not {task!r}.")
    served = list(pipeline.models[task])
    if not served:
        raise FengxiangError(f"The bundle has no {task} model.")
    if task == "category":
        kind = kind or (served[0] if len(served) == 1 else None)  # type: ignore[assignment]
    else:
        case = case or (served[0] if len(served) == 1 else None)
        kind = "finance" if task == "factors" else "microblog"
    rows = [
        msgspec.structs.replace(message, case=case or message.case, kind=kind or message.kind)
        for message in Parents().link(messages)
        if message.label
    ]
    if not rows:
        raise FengxiangError("No row has a label. Fill in a column named label.")
    truth = [example(task, row).label for row in rows]
    results = [getattr(analysis, FIELDS[task]) for analysis in pipeline.analyze(rows)]
    predicted = [result.label if result else OTHER for result in results]
    scores = classification_scores(truth, predicted)
    if answered := [(r.score, r.label == t) for r, t in zip(results, truth, strict=True) if r]:
        scores["calibration_error"] = round(calibration_error(*zip(*answered, strict=True)), 4)
    f1 = {label: round(score, 4) for label, score in f1_by_class(truth, predicted).items()}
    return Evaluation(task, len(rows), len(rows) - len(answered), scores, f1)
