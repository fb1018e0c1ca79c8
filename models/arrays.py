"""Storing numbers and records compactly, without pickle."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

Record = TypeVar("Record")


def quantise(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bytes and a scale for each row, whose product is close to the matrix."""
    scales = np.maximum(np.abs(matrix).max(1, keepdims=True), 1e-12).astype(np.float32) / 127
    return np.rint(matrix / scales).astype(np.int8), scales


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def save_arrays(path: Path, **arrays: Any) -> None:
    np.savez_compressed(path, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)


def save_json(path: Path, record: object) -> None:
    path.write_bytes(msgspec.json.encode(record))


def load_json(path: Path, record_type: type[Record]) -> Record:
    return msgspec.json.decode(path.read_bytes(), type=record_type)
