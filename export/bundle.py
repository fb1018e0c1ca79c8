"""The bundle format: a manifest, and a folder for each model that is named for its contents.

A model's folder never changes. Replacing the manifest therefore swaps every model at once.
"""

import hashlib
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import msgspec

from ..models import tasks
from ..models.errors import FengxiangError
from ..models.serving import Model
from .run import CARD, Card, Versioned

STARTER = Path(__file__).with_name("starter")
MANIFEST = "manifest.json"

_FileName = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*$")]


class Entry(msgspec.Struct):
    folder: _FileName
    files: dict[_FileName, str]  # name to SHA-256

    @classmethod
    def of(cls, folder: Path) -> Self:
        files = checksums(folder)
        return cls(f"{Card.read(folder / CARD).task}-{_digest(files)[:12]}", files)


class Manifest(Versioned):
    version: _FileName
    models: list[Entry]

    @staticmethod
    def name(day: str, models: list[Entry]) -> str:
        return f"{day}-{_digest(models)[:6]}"


class Part(NamedTuple):
    """One model of a bundle, or a run."""

    card: Card
    folder: Path

    @classmethod
    def at(cls, folder: Path) -> Self:
        return cls(Card.read(folder / CARD), folder)

    def load(self) -> Model:
        if self.card.task not in tasks.TASKS:
            raise FengxiangError(f"{self.folder} has the unknown task {self.card.task!r}. Upgrade.")
        return tasks.load(self.card.task, self.folder)


class Bundle(NamedTuple):
    version: str
    parts: list[Part]

    @classmethod
    def open(cls, path: Path, manifest_name: str = MANIFEST) -> Self:
        """Checks every file against the manifest."""
        if not (path / manifest_name).is_file():
            remedy = "It is a run: export it" if (path / CARD).exists() else "Make one"
            raise FengxiangError(f"{path} is not a bundle. {remedy} with `fengxiang export`.")
        manifest = Manifest.read(path / manifest_name)
        if manifest.version != Manifest.name(manifest.version.split("-")[0], manifest.models):
            raise _damaged(path, "its manifest has been altered")
        for entry in manifest.models:
            found = checksums(path / "models" / entry.folder)
            if wrong := sorted(dict(found.items() ^ entry.files.items())):
                raise _damaged(path, f"models/{entry.folder}/{wrong[0]} fails its checksum")
        return cls(manifest.version, [Part.at(path / "models" / e.folder) for e in manifest.models])

    def folder(self, name: str) -> Path | None:
        return next((folder for card, folder in self.parts if card.name == name), None)


def locate(path: str | Path | None) -> Path:
    """The word `starter`, like no path at all, names the bundle in the package."""
    if path is None or (str(path) == "starter" and not Path(path).exists()):
        return STARTER
    return Path(path)


def checksums(folder: Path) -> dict[str, str]:
    digests = {}
    for path in sorted(folder.glob("[!.]*")):  # file managers leave hidden files about
        with path.open("rb") as file:
            digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def _digest(record: object) -> str:
    return hashlib.sha256(msgspec.json.encode(record)).hexdigest()


def _damaged(path: Path, cause: str) -> FengxiangError:
    return FengxiangError(f"The bundle {path} is damaged: {cause}. Copy or export it again.")
