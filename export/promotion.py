"""Making models the live version of a bundle, and going back.

Killed at any point, a bundle is whole, at its old version or its new one.
"""

import os
import shutil
from datetime import date
from pathlib import Path

import msgspec
from filelock import FileLock

from ..models.errors import FengxiangError
from .bundle import MANIFEST, Bundle, Entry, Manifest, Part, checksums
from .card import model_card
from .run import staging

KEPT_VERSIONS = 5
_LOCK = ".lock"


def promote(folders: list[Path], path: Path) -> Bundle:
    """`folders` hold exported models."""
    for folder in folders:
        Part.at(folder).load()  # what cannot be served must not go live
    if not path.exists():
        with staging(path) as new:
            _add_version(folders, new)
            new.rename(path)
    elif any(path.iterdir()) and not ((path / MANIFEST).exists() or (path / _LOCK).exists()):
        raise FengxiangError(f"{path} holds files and is not a bundle. Choose another folder.")
    else:
        with FileLock(path / _LOCK):
            _add_version(folders, path)
    return Bundle.open(path)


def rollback(path: Path) -> Bundle:
    """Returns to the version before the live one, which is then forgotten."""
    if not _history(path):
        raise FengxiangError(f"{path} has no earlier version to go back to.")
    with FileLock(path / _LOCK):
        earlier = _history(path)[-1]
        bundle = Bundle.open(path, str(earlier.relative_to(path)))
        earlier.replace(path / MANIFEST)
        _write(path / "README.md", model_card(bundle).encode())
    return bundle


def _add_version(folders: list[Path], path: Path) -> None:
    entries = [_store(folder, path / "models") for folder in folders]
    entries.sort(key=lambda entry: entry.folder)
    live = _readable(path / MANIFEST)
    if live and live.models == entries:
        return
    if live:
        number = max((int(earlier.stem) for earlier in _history(path)), default=0) + 1
        _write(path / "history" / f"{number:06}.json", _encode(live))
    version = Manifest.name(f"{date.today():%Y%m%d}", entries)
    _write(path / MANIFEST, _encode(Manifest(version=version, models=entries)))
    _write(path / "README.md", model_card(Bundle.open(path)).encode())
    _prune(path)


def _store(folder: Path, models: Path) -> Entry:
    entry = Entry.of(folder)
    stored = models / entry.folder
    if checksums(stored) != entry.files:
        with staging(stored) as new:
            for name in entry.files:
                _write(new / name, (folder / name).read_bytes())
            shutil.rmtree(stored, ignore_errors=True)  # a damaged copy
            new.rename(stored)
    return entry


def _prune(path: Path) -> None:
    for old in _history(path)[:-KEPT_VERSIONS]:
        old.unlink()
    manifests = filter(None, map(_readable, [path / MANIFEST, *_history(path)]))
    used = {entry.folder for manifest in manifests for entry in manifest.models}
    for folder in path.glob("models/*"):
        if folder.is_dir() and folder.name not in used:
            shutil.rmtree(folder)


def _readable(path: Path) -> Manifest | None:
    try:
        return Manifest.read(path)
    except (FengxiangError, FileNotFoundError):
        return None


def _history(path: Path) -> list[Path]:
    return sorted(path.glob("history/[0-9]*.json"))


def _encode(manifest: Manifest) -> bytes:
    return msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with (partial := path.with_name(f".{path.name}")).open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
