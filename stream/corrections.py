"""Labels that analysts have corrected: a file in the state folder that is only ever added to."""

import logging
import os
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from filelock import FileLock

from ..models.errors import FengxiangError
from .reading import stance_label
from .records import BEIJING, FIELDS, Kind, Message

FORMAT = 1
FILE = "corrections.jsonl"

Field = Literal["target", "stance", "category", "domain"]

log = logging.getLogger(__name__)


class Correction(msgspec.Struct, kw_only=True, omit_defaults=True):
    field: Field
    label: Annotated[str, msgspec.Meta(pattern=r"\S", max_length=50)]
    text: Annotated[str, msgspec.Meta(pattern=r"\S", max_length=10_000)]
    id: str | None = None
    quote: str | None = None
    kind: Kind | None = None
    case: str | None = None
    at: datetime | None = None

    @property
    def post(self) -> tuple[str | None, str, str | None]:
        return self.id, self.text, self.case


class _Line(msgspec.Struct):
    format: int
    correction: msgspec.Raw = msgspec.Raw()


def add_correction(state: Path, correction: Correction) -> Correction:
    """Returns it as stored, once it is on disk."""
    label = correction.label.strip()
    if correction.field == "stance":
        label = stance_label(label)
        if not correction.quote:
            raise FengxiangError("A stance is toward something: give the quote too.")
    correction = msgspec.structs.replace(correction, label=label, at=datetime.now(BEIJING))
    line = msgspec.json.encode({"format": FORMAT, "correction": correction})
    with FileLock(state / f"{FILE}.lock"), (state / FILE).open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        torn = file.read(1) not in (b"", b"\n")  # by a crash or a full disk
        file.write(b"\n" * torn + line + b"\n")
        file.flush()
        os.fsync(file.fileno())
    return correction


def latest_corrections(state: Path) -> list[Correction]:
    """The last correction of each field of each post."""
    path, latest = state / FILE, {}
    lines = path.read_bytes().splitlines() if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            stored = msgspec.json.decode(line, type=_Line)
            if stored.format > FORMAT:
                raise FengxiangError(
                    f"{path} has format {stored.format}, and this release reads {FORMAT}. Upgrade."
                )
            correction = msgspec.json.decode(stored.correction, type=Correction)
        except (msgspec.DecodeError, UnicodeDecodeError):
            log.warning("Left out line %d of %s, which is damaged", number, path)
        else:
            latest[correction.field, correction.post] = correction
    return list(latest.values())


def read_corrections(state: Path, task: str, case: str | None) -> list[Message]:
    """Labelled messages to train a task on. Without a case, those of every case."""
    return [
        Message(c.text, c.id, kind=c.kind, case=c.case, quote=c.quote, label=c.label)
        for c in latest_corrections(state)
        if c.field == FIELDS.get(task) and case in (None, c.case)
    ]
