"""Every table of a store, and the conversions between datetimes and window numbers."""

import math
from datetime import datetime, timedelta, timezone
from typing import Literal

from .posts import Posts
from .series import Names
from .store import Store
from .stories import Stories
from .table import Table
from .tally import Tally
from .words import Words

Size = Literal["1m", "1h", "1d"]
SECONDS: dict[Size, int] = {"1m": 60, "1h": 3600, "1d": 86400}
DAY = 86400


class Tables:
    def __init__(self, store: Store, offset: int) -> None:
        self.offset = offset
        self.zone = timezone(timedelta(seconds=offset))
        self._epoch = datetime(1970, 1, 1, tzinfo=self.zone)
        self.names = Names(store)
        self.counts: dict[Size, Tally] = {
            "1m": Tally(store, b"m", 60),
            "1h": Tally(store, b"h", 24),
            "1d": Tally(store, b"d", 1),
        }
        self.new_word_minutes = Tally(store, b"n", 60)  # a word's series is a hash of it
        self.words = Words(store, b"w")
        self.new_words = Words(store, b"v")
        self.stories = Stories(store)
        self.posts = Posts(store)
        self.alerts = Table(store, b"a")
        self.episodes = Table(store, b"e")

    def time(self, local_seconds: int) -> datetime:
        return self._epoch + timedelta(seconds=local_seconds)

    def local(self, time: datetime) -> float:
        """Seconds since 1970 on the local clock. A time with no zone is local."""
        return (time.replace(tzinfo=time.tzinfo or self.zone) - self._epoch).total_seconds()

    def range(self, start: datetime | None, end: datetime | None, seconds: int) -> tuple[int, int]:
        """The first and the end number of the windows that overlap a period."""
        first = self.local(start or datetime.min)
        return int(first // seconds), math.ceil(self.local(end or datetime.max) / seconds)
