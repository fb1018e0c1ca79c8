"""What training is given, and what it reports."""

from collections import Counter
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np
from msgspec import Struct

from .errors import FengxiangError

Preset = Literal["default", "paper"]
Settings = TypeVar("Settings", bound=Struct)


class Example(Struct, gc=False):
    text: str
    label: str = ""
    quote: str | None = None
    parent_text: str | None = None
    taught: bool = False  # labelled by an encoder: fit to learn from, but not to measure with


class Job(Struct, kw_only=True):
    labelled: list[Example] = []
    unlabelled: list[Example] = []
    seeds: dict[str, list[str]] = {}  # a few words for each party, or for each domain
    elements: list[str] = []
    pinned: dict[str, list[str]] = {}
    banned: list[str] = []
    knowledge: list[str] = []
    concepts: list[tuple[str, str]] = []
    case: str | None = None
    seed: int = 0
    preset: Preset = "default"
    overrides: dict[str, Any] = {}
    starter: Path | None = None  # the starter bundle's model of this task, to start from
    previous: Path | None = None  # the model that this one replaces, to stay continuous with

    def settings(self, default: Settings, paper: Settings) -> Settings:
        values = msgspec.structs.asdict(paper if self.preset == "paper" else default)
        if unknown := self.overrides.keys() - values.keys():
            raise FengxiangError(f"Unknown setting {min(unknown)!r}. Known: {', '.join(values)}.")
        try:
            return msgspec.convert(values | self.overrides, type(default), strict=False)
        except msgspec.ValidationError as error:
            raise FengxiangError(f"Bad setting: {error}") from None


class Report(Struct):
    settings: Any
    scores: dict[str, float] = {}  # on rows held out of the training files
    notes: list[str] = []  # lines for the user to read after training


def label_ids(examples: list[Example]) -> tuple[list[str], np.ndarray]:
    """The classes in order, and each example's. Refuses labels that cannot be learned from."""
    counts = Counter(example.label for example in examples)
    if len(examples) < 10 or len(counts) < 2:
        raise FengxiangError(
            f"There are {len(examples)} labelled rows in {len(counts)} classes. "
            "Label at least 10 rows, in two classes or more, in a column named label."
        )
    if lone := sorted(label for label, count in counts.items() if count == 1):
        raise FengxiangError(
            f"Only one row is labelled {', '.join(map(repr, lone[:10]))}. "
            "Check the spelling, label more such rows, or merge the class into another."
        )
    ids = {label: id for id, label in enumerate(sorted(counts))}
    return list(ids), np.array([ids[example.label] for example in examples])


def folds(examples: list[Example], count: int, seed: int) -> np.ndarray:
    """A fold for each example, with every class spread evenly. Taught examples get -1.

    Examples of one text share a fold, so that a held-out text was never trained on.
    """
    order = np.random.default_rng(seed).permutation(len(examples))
    by_text: dict[str, int] = {}
    for index in sorted(order, key=lambda index: examples[index].label):
        if not examples[index].taught:
            by_text.setdefault(examples[index].text, len(by_text) % count)
    return np.array([-1 if example.taught else by_text[example.text] for example in examples])
