"""The recipe file of `fengxiang retrain`."""

import os
from datetime import date, datetime
from pathlib import Path
from typing import Self

import msgspec

from ...models.errors import FengxiangError
from ..settings import read_toml
from .spec import Spec


class TopicRange(msgspec.Struct, forbid_unknown_fields=True):
    """Unlabelled messages from Kafka: the last `days`, or from `start` to `end`."""

    name: str
    broker: str | None = None
    days: float | None = None
    start: str | None = None
    end: str | None = None


class Model(Spec, kw_only=True):
    topic: TopicRange | None = None
    held_out: list[Path] | None = None


class Recipe(msgspec.Struct, forbid_unknown_fields=True):
    bundle: Path
    model: list[Model]
    base: list[Path] = []  # what a bundle that does not exist yet starts with
    state: list[Path] = []  # folders whose corrections are trained on
    tolerance: float = 0.0

    @classmethod
    def read(cls, path: Path) -> Self:
        """Paths are relative to the recipe, and may use environment variables."""

        def to_path(_: type, value: object) -> Path:
            if not isinstance(value, str):
                raise TypeError("Expected a path in quotes")
            found = Path(os.path.expandvars(value)).expanduser()
            return found if value == "starter" else path.parent / found

        table = read_toml(path)
        for part in (table, *table.get("model", [])):
            if isinstance(part, dict):
                _loosen(part)
        try:
            return msgspec.convert(table, cls, dec_hook=to_path)
        except (msgspec.ValidationError, FengxiangError) as error:
            raise FengxiangError(f"{path}: {error}") from None


def _loosen(table: dict) -> None:
    """One path stands for a list of one, and a TOML date for its spelling."""
    for key in ("base", "state", "labelled", "unlabelled", "knowledge", "held_out"):
        if isinstance(table.get(key), str):
            table[key] = [table[key]]
    if isinstance(topic := table.get("topic"), dict):
        topic |= {key: str(at) for key, at in topic.items() if isinstance(at, date | datetime)}
