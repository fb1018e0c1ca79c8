"""Scoring a bundle on labelled messages, through the same path that serves it."""

from collections.abc import Iterable
from typing import Any

import msgspec

from ...models.errors import FengxiangError
from ...models.metrics import OTHER, calibration_error, classification_scores, f1_by_class
from ...models.tasks import TASKS
from ...models.topics.quality import topic_quality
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
    if task not in TASKS:
        raise FengxiangError(f"The task is one of {', '.join(TASKS)}, not {task!r}.")
    served = list(pipeline.models[task])
    if not served:
        raise FengxiangError(f"The bundle has no {task} model.")
    if task == "category":
        kind = kind or (served[0] if len(served) == 1 else None)  # type: ignore[assignment]
    else:
        case = case or (served[0] if len(served) == 1 else None)
        kind = "finance" if task == "factors" else "microblog"
    if task == "topics":
        return _evaluate_topics(pipeline, [message.text for message in messages], case)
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


def headline(pipeline: Pipeline, task: str, messages: list[Message]) -> tuple[str, float]:
    """The name and value of the one score that two models of a task are compared by."""
    measure = {"topics": "quality", "targets": "weighted_f1"}.get(task, "macro_f1")
    return measure, evaluate(pipeline, task, messages).scores[measure]


def _evaluate_topics(pipeline: Pipeline, texts: list[str], case: str | None) -> Evaluation:
    models = pipeline.models["topics"]
    if case not in models:
        raise FengxiangError(f"Choose a case with --case: {', '.join(map(str, models))}.")
    words = [
        topic["words"][:10] for topic in msgspec.to_builtins(models[case].describe())["topics"]
    ]
    return Evaluation(
        "topics", len(texts), 0, {"quality": round(topic_quality(words, texts), 4)}, {}
    )
