"""What is counted. A series is one key of one dimension within one case, and has a number."""

from threading import Lock
from typing import NamedTuple

import msgspec
import numpy as np

from ..records import Analysis
from .store import Changes, Store
from .table import Table
from .tally import SERIES_MASK

LABELS = ("kind", "case", "target", "topic", "stance", "category", "domain")
DIMENSIONS = (
    *LABELS,
    "factor",
    "total",
    "target_stance",
    "topic_stance",
    "watch",
    "drift",
    "bundle",
)
UNSURE = 0.5  # a label that is more likely wrong than right
OTHER_CASES = "(other)"
_CROWDED = SERIES_MASK - 100_000  # leaves room for every label of OTHER_CASES

Name = tuple[str, str | None, str]  # dimension, case, key


class Profile(NamedTuple):
    """A message's labels. Many messages share one, so each is expanded into series only once."""

    kind: str | None
    case: str | None
    target: str | None
    topic: str | None
    stance: str | None
    category: str | None
    domain: str | None
    bundle: str
    unsure: bool
    worded: bool

    def labels(self) -> list[tuple[str, str | None]]:
        """The key in each dimension. The list has the same length for every profile."""
        routable = self.worded and self.kind != "finance"
        scored = self.target or self.stance or self.category or self.domain
        return [
            ("total", "total"),
            *((by, getattr(self, by)) for by in LABELS),
            ("target_stance", self.target and self.stance and f"{self.target}|{self.stance}"),
            ("topic_stance", self.topic and self.stance and f"{self.topic}|{self.stance}"),
            ("bundle", self.bundle),
            ("drift", scored and "scored"),
            ("drift", "unsure" if self.unsure else None),
            ("drift", "routable" if routable else None),
            ("drift", "unrouted" if routable and not self.case else None),
        ]


def profile(analysis: Analysis) -> tuple:
    """The fields of a `Profile`, as a plain tuple, which is several times quicker to build."""
    target, topic, stance = analysis.target, analysis.topic, analysis.stance
    category, domain = analysis.category, analysis.domain
    return (
        analysis.kind,
        analysis.case or None,
        target and target.label,
        topic and topic.label,
        stance and stance.label,
        category and category.label,
        domain and domain.label,
        analysis.bundle,
        (target is not None and target.score < UNSURE)
        or (stance is not None and stance.score < UNSURE)
        or (category is not None and category.score < UNSURE)
        or (domain is not None and domain.score < UNSURE),
        bool(analysis.keywords),
    )


class Names:
    """Series by number and numbers by name. Number 0 stands for no series."""

    def __init__(self, store: Store) -> None:
        self._table = Table(store, b"s")
        self._lock = Lock()
        self._numbers: dict[Name, int] = {}
        self._by: dict[str, list[int]] = {}
        self.names: list[Name] = [("", None, "")]
        self._saved = 1
        self.refresh()

    def refresh(self) -> None:
        with self._lock:
            for _, _, value in self._table.read(len(self.names)):
                for name in msgspec.msgpack.decode(value, type=list[Name]):
                    self._append(name)
            self._saved = len(self.names)

    def find(self, by: str, case: str | None, key: str) -> int:
        return self._numbers.get((by, case, key), 0)

    def number(self, by: str, case: str | None, key: str | None) -> int:
        """Like `find`, but a new name gets a number."""
        if not key:
            return 0
        if number := self._numbers.get((by, case, key)):
            return number
        if len(self.names) >= _CROWDED and case not in (None, OTHER_CASES):
            return self.number(by, OTHER_CASES, OTHER_CASES if by == "case" else key)
        return self._append((by, case, key))

    def select(self, by: str, case: str | None = None, keys: set[str] | None = None) -> np.ndarray:
        """The series of a dimension: in one case, or in all."""
        numbers = self._by.get(by, [])
        if case is not None:
            numbers = [number for number in numbers if self.names[number][1] == case]
        if keys is not None:
            numbers = [number for number in numbers if self.names[number][2] in keys]
        return np.array(numbers, np.int64)

    def save(self, changes: Changes) -> None:
        if new := self.names[self._saved :]:
            self._table.put(changes, self._saved, b"", msgspec.msgpack.encode(new))
            self._saved = len(self.names)

    def _append(self, name: Name) -> int:
        self._numbers[name] = number = len(self.names)
        self.names.append(name)
        self._by.setdefault(name[0], []).append(number)
        return number
