"""Runs and bundles in, one bundle out."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from .bundle import Bundle, Part, locate
from .promotion import promote
from .run import CARD


def export(sources: Iterable[Path], out: Path) -> Bundle:
    """Of models with one name, the last source's is kept."""
    parts = {part.card.name: part for source in sources for part in _parts(locate(source))}
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(index)) for index in range(len(parts))]
        for part, folder in zip(parts.values(), folders, strict=True):
            export_model(part.folder, folder)
        return promote(folders, out)


def export_model(source: Path, folder: Path) -> None:
    """Networks become ONNX, and all else is copied."""
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.safetensors", ".*"))
    for weights in sorted(source.glob("*.safetensors")):
        from ..models.network import Network
        from .graph import export_network

        export_network(Network.load(source, weights.stem), folder, weights.stem)


def _parts(source: Path) -> list[Part]:
    return [Part.at(source)] if (source / CARD).exists() else Bundle.open(source).parts
