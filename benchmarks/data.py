"""Loading data sets, and training a model to measure."""

import tempfile
from pathlib import Path

from fengxiang.export.build import export_model
from fengxiang.models import tasks
from fengxiang.models.job import Example
from fengxiang.stream.reading import read_messages

_scratch = tempfile.TemporaryDirectory()


def examples(path):
    rows = read_messages([Path(path)], on_bad=print)
    return [Example(row.text, row.label or "", row.quote, row.parent_text) for row in rows]


def fit_and_open(task, job, train=tasks.train):
    """The model as a bundle would serve it. Its `report` and `folder` are attached."""
    run = Path(tempfile.mkdtemp(dir=_scratch.name))
    report = train(task, job, run)
    export_model(run, folder := run.with_suffix(".exported"))
    model = tasks.load(task, folder)
    model.report, model.folder = report, folder
    return model
