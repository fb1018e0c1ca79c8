"""A run: the folder that training one model leaves, described by its card."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec

from ..models.arrays import load_json, save_json
from ..models.errors import FengxiangError

FORMAT = 1
CARD = "run.json"


class Versioned(msgspec.Struct, kw_only=True):
    format: int = FORMAT

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            if (version := load_json(path, Versioned).format) > FORMAT:
                raise FengxiangError(
                    f"{path} has format {version}, and this release reads up to {FORMAT}. "
                    "Upgrade Fengxiang."
                )
            return load_json(path, cls)
        except msgspec.DecodeError as error:
            raise FengxiangError(f"{path} is damaged ({error}). Restore or rebuild it.") from None


class Card(Versioned):
    task: str
    case: str | None = None
    kind: str | None = None
    claim: str | None = None  # what stance is toward, in this case's messages that quote nothing
    tier: str = "fast"
    preset: str = "default"
    seed: int = 0
    data: list[str] = []
    about: str = ""  # the trainer's own words for the model card: sources, licences, limits
    labelled_rows: int = 0
    unlabelled_rows: int = 0
    settings: Any = None
    scores: dict[str, float] = {}
    fingerprint: str = ""  # of everything that training read

    @property
    def name(self) -> str:
        """A bundle holds one model of each name."""
        return "/".join(filter(None, (self.task, self.case, self.kind)))

    def write(self, folder: Path) -> None:
        save_json(folder / CARD, self)


@contextmanager
def new_run(out: Path) -> Iterator[Path]:
    """A folder to train into, which becomes `out` only if training ends well."""
    if out.exists() and any(out.iterdir()) and not (out / CARD).exists():
        raise FengxiangError(f"{out} holds files and is not a run. Choose another --out.")
    with staging(out) as folder:
        yield folder
        if out.exists():
            out.rename(folder.with_name("replaced"))
        folder.rename(out)


@contextmanager
def staging(beside: Path) -> Iterator[Path]:
    """An empty folder on the same disk as `beside`, so that a rename is atomic."""
    parent = beside.absolute().parent
    parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{beside.name}.", dir=parent))
    try:
        (folder := scratch / "new").mkdir()  # with the usual permissions, unlike its parent
        yield folder
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
