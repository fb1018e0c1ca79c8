"""The tasks. Each is a subpackage with `model.Model` for serving and `train.train` for training."""

from importlib import import_module
from pathlib import Path

from .job import Job, Report
from .serving import Model

TASKS = ("targets", "topics", "factors", "category", "stance")


def load(task: str, folder: Path) -> Model:
    return import_module(f".{task}.model", __package__).Model(folder)


def train(task: str, job: Job, out: Path) -> Report:
    return import_module(f".{task}.train", __package__).train(job, out)
