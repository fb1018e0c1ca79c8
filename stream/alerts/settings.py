"""The [alerts] table of the settings file."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

from ..settings import Section
from .history import LOOKBACK_TICKS, TICK

Word = Annotated[str, Meta(min_length=1)]
Dimension = Literal[
    "watch",
    "total",
    "kind",
    "case",
    "target",
    "topic",
    "stance",
    "category",
    "domain",
    "factor",
    "target_stance",
    "topic_stance",
]


class Threshold(Struct, frozen=True, forbid_unknown_fields=True):
    """Alerts at `count` messages within `minutes`. By "watch", the key is any text to look for."""

    key: Word
    by: Dimension = "watch"
    count: Annotated[int, Meta(ge=1)] = 1
    minutes: Annotated[int, Meta(ge=5, le=LOOKBACK_TICKS * TICK // 60, multiple_of=5)] = 60
    case: str | None = None


class AlertSettings(Section, frozen=True, kw_only=True):
    section: ClassVar[str] = "alerts"

    rules: tuple[Literal["burst", "shift", "new_word", "drift"], ...] = (
        "burst",
        "shift",
        "new_word",
        "drift",
    )
    surprise: Annotated[float, Meta(gt=0)] = 4.0  # in standard deviations
    min_count: Annotated[int, Meta(ge=1)] = 5
    watch: tuple[Word, ...] = ()
    thresholds: tuple[Threshold, ...] = ()

    @property
    def all_thresholds(self) -> list[Threshold]:
        return [*(Threshold(word, minutes=5) for word in self.watch), *self.thresholds]

    @property
    def watch_words(self) -> list[str]:
        """The words that `digest` must look for."""
        return sorted({rule.key for rule in self.all_thresholds if rule.by == "watch"})
