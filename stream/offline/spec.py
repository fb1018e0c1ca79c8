"""What to train, as `fengxiang train` and a recipe both say it, and reading the files it names."""

import gzip
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec

from ...models.errors import FengxiangError
from ...models.job import Example, Job, Preset
from ...models.results import Tier
from ...models.tasks import TASKS
from ...models.text import Doc
from ..parents import Parents, answered
from ..reading import stance_label
from ..records import Kind, Message
from ..settings import read_toml

Read = Callable[[list[Path]], Iterable[Message]]


class Spec(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    task: str
    labelled: list[Path] = []
    unlabelled: list[Path] = []
    knowledge: list[Path] = []
    parties: Path | None = None
    domains: Path | None = None
    elements: Path | None = None
    pin: Path | None = None
    ban: Path | None = None
    concepts: Path | None = None
    case: str | None = None
    claim: str | None = None
    kind: Kind | None = None
    seed: int = 0
    preset: Preset = "default"
    tier: Tier = "fast"
    encoder: str | None = None
    from_scratch: bool = False
    settings: dict[str, Any] = {}
    about: str = ""

    def __post_init__(self) -> None:
        if self.task not in TASKS:
            raise FengxiangError(f"The task is one of {', '.join(TASKS)}, not {self.task!r}.")
        if self.task == "topics" and not self.case:
            raise FengxiangError("Topics belong to a case: name it.")
        if self.claim and not self.case:
            raise FengxiangError("A watched claim belongs to a case: name it.")
        if self.case and self.task in ("category", "factors"):
            raise FengxiangError(f"A {self.task} model serves every case: leave the case out.")
        if self.kind and self.task != "category":
            raise FengxiangError("Only a category model has a kind: leave it out.")
        if self.tier == "precise" and self.task in ("topics", "factors"):
            raise FengxiangError(f"There is no precise tier for {self.task}.")
        if self.encoder and self.tier != "precise":
            raise FengxiangError("An encoder is for the precise tier: add --tier precise.")

    def job(self, read: Read) -> Job:
        rows = list(self._quoting(read(self.labelled)))
        if rows and not any(row.label for row in rows):
            names = ", ".join(map(str, self.labelled))
            raise FengxiangError(f"No row of {names} has a label. Fill in a column named label.")
        unlabelled = [
            *self._quoting(read(self.unlabelled)),
            *(row for row in rows if not row.label),
        ]
        return Job(
            labelled=[example(self.task, row) for row in rows if row.label],
            unlabelled=[Example(m.text, "", m.quote, m.parent_text) for m in unlabelled],
            knowledge=[passage.text for passage in read(self.knowledge)],
            seeds=word_lists(self.parties or self.domains),
            elements=words(self.elements),
            pinned=word_lists(self.pin),
            banned=words(self.ban),
            concepts=pairs(self.concepts),
            case=self.case,
            seed=self.seed,
            preset=self.preset,
            overrides=self.settings,
        )

    def _quoting(self, rows: Iterable[Message]) -> Iterable[Message]:
        """For stance, each row with what it answers in `quote`, found as in serving."""
        if self.task != "stance":
            return rows
        quoted = []
        for row in Parents().link(rows):
            quote, parent = answered(row, Doc(row.text), self.claim)
            quoted.append(
                msgspec.structs.replace(
                    row, quote=quote and quote.raw, parent_text=parent and parent.raw
                )
            )
        return quoted


def example(task: str, row: Message) -> Example:
    label = stance_label(row.label or "") if task == "stance" else row.label or ""
    return Example(row.text, label, row.quote, row.parent_text)


def words(path: Path | None) -> list[str]:
    """One or more words a line. A line that starts with `# ` is a comment."""
    lines = (line for line in _lines(path) if not line.startswith("# "))
    return [word for line in lines for word in re.findall(r'[^\s,，、;；"]+', line)]


def word_lists(path: Path | None) -> dict[str, list[str]]:
    try:
        return msgspec.convert(read_toml(path), dict[str, list[str]]) if path else {}
    except msgspec.ValidationError as error:
        raise FengxiangError(f'{path} needs lines like "名称" = ["词", "词"]: {error}') from None


def pairs(path: Path | None) -> list[tuple[str, str]]:
    """An entity and a concept a line, with a tab or a comma between them."""
    found = []
    for number, line in enumerate(_lines(path), 1):
        cells = [cell.strip(' "') for cell in line.split("\t" if "\t" in line else ",")]
        if len(cells) > 1 and all(cells[:2]):
            found.append((cells[0], cells[1]))
        elif any(cells):
            raise FengxiangError(f"{path}, line {number}: expected an entity, a tab and a concept.")
    return found


def _lines(path: Path | None) -> list[str]:
    if path is None:
        return []
    try:
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            return file.read().splitlines()
    except UnicodeError:
        raise FengxiangError(f"{path} is not UTF-8. Save it as UTF-8 text.") from None
