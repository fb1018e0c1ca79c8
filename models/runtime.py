"""Running a network."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnxruntime

from .text import Ragged


class Session:
    """The network `name` of a folder: ONNX in a bundle, and torch in a run not yet exported."""

    def __init__(self, folder: Path, name: str, threads: int = 1) -> None:
        self._run: Callable[[dict[str, np.ndarray]], list]
        if (path := folder / f"{name}.onnx").exists():
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = threads
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            options.enable_mem_pattern = False  # it keeps a plan for every shape it has seen
            session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
            self._run = lambda inputs: session.run(None, inputs)  # type: ignore[assignment]
        else:
            from .network import Network

            self._run = Network.load(folder, name).run

    def run(self, **inputs: np.ndarray) -> list[np.ndarray]:
        return self._run(inputs)

    def map(self, ids: Ragged, **per_row: np.ndarray) -> np.ndarray:
        """The first output for every row of `ids`, which is also the name of the first input."""
        order, outputs = [], []
        for rows, width in by_length(ids.lengths):
            others = {name: values[rows] for name, values in per_row.items()}
            outputs.append(self._run({"ids": ids.padded(rows, width), **others})[0])
            order.append(rows)
        if len(outputs) == 1:
            return outputs[0]
        return np.concatenate(outputs)[np.concatenate(order).argsort()]


def by_length(lengths: np.ndarray, tokens: int = 2048) -> Iterator[tuple[np.ndarray, int]]:
    """Groups of rows, and the width to pad each to.

    The width follows from a row's own length, so that it meets the same arithmetic in any batch.
    Groups are small enough to stay in the processor's cache.
    """
    groups = defaultdict(list)
    for row, length in enumerate(lengths.tolist()):
        groups[length + -length % (8 if length > 32 else 4) or 4].append(row)
    for width, rows in groups.items():
        size = max(1, tokens // width)
        for start in range(0, len(rows), size):
            yield np.array(rows[start : start + size]), width


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - np.maximum.reduce(logits, -1, keepdims=True))
    return odds / np.add.reduce(odds, -1, keepdims=True)
