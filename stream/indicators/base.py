"""The base period of the indicators. Its counts are kept in a file, so that they never change."""

from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from typing import Self

import msgspec
from msgspec import Struct

from ...models.errors import FengxiangError
from ..state import State
from .periods import stories_between

Series = tuple[str | None, str | None]  # a domain and a word

ALL: Series = (None, None)
DAYS = 28
FILE = "indicator-base.json"
FORMAT = 1


class _Versioned(Struct):
    format: int


class Base(_Versioned):
    first: date
    last: date
    stories: list[tuple[str | None, str | None, int]]

    @classmethod
    def of(cls, state: State, span: tuple[date, date] | None = None) -> Self:
        """Over a span of days, both included, or else the first days that have data."""
        days = sorted({row.day for row in state.stories(end=state.horizon, words=())})
        days = [day for day in days if span[0] <= day <= span[1]] if span else days[:DAYS]
        if not days:
            raise FengxiangError("No day of the base period has finance stories. Choose another.")
        counts: Counter[Series] = Counter()
        for row in stories_between(state, days[0], days[-1] + timedelta(1)):
            counts[row.domain, row.word] += row.stories
        return cls(FORMAT, days[0], days[-1], [(*series, n) for series, n in counts.items()])

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """The base that was frozen in a state folder, if one was."""
        path = folder / FILE
        if not path.exists():
            return None
        stored = path.read_bytes()
        try:
            if msgspec.json.decode(stored, type=_Versioned).format > FORMAT:
                raise FengxiangError(f"{path} is from a newer Fengxiang. Upgrade to read it.")
            return msgspec.json.decode(stored, type=cls)
        except msgspec.DecodeError as error:
            raise FengxiangError(
                f"{path} is damaged ({error}). Set it anew with `fengxiang indicators --base`."
            ) from None

    def freeze(self, folder: Path) -> None:
        draft = folder / f"{FILE}.tmp"
        draft.write_bytes(msgspec.json.encode(self))
        draft.replace(folder / FILE)
