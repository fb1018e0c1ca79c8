"""`fengxiang indicators`"""

from datetime import datetime
from enum import StrEnum
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from ..models.errors import FengxiangError
from .options import StateOption

app = typer.Typer()

DAY = ["%Y-%m-%d"]


class Period(StrEnum):
    day = "day"
    week = "week"
    month = "month"


@app.command()
def indicators(
    state: StateOption,
    out: Annotated[Path, typer.Option(help="CSV or xlsx. The chart goes beside it.")] = Path(
        "indicators.csv"
    ),
    period: Annotated[Period, typer.Option(help="Weeks begin on Monday.")] = Period.day,
    word: Annotated[
        list[str] | None, typer.Option(help="Follow a factor word, not the domains. Repeatable.")
    ] = None,
    all_words: Annotated[
        bool, typer.Option("--all-words", help="Add every factor word's series to the table.")
    ] = False,
    start: Annotated[datetime | None, typer.Option(formats=DAY, help="The first day.")] = None,
    end: Annotated[
        datetime | None, typer.Option(formats=DAY, help="The day to stop before.")
    ] = None,
    base: Annotated[
        tuple[datetime, datetime] | None,
        typer.Option(
            formats=DAY, metavar="FIRST LAST", help="Freeze this base period from now on."
        ),
    ] = None,
) -> None:
    """Write attention and net direction by domain or by word, as a table and a chart."""
    from ..stream.indicators import COLUMNS, Base, as_row, chart, indicators
    from ..stream.state import State
    from ..stream.tables import write_csv, write_xlsx

    if not (write := {".csv": write_csv, ".xlsx": write_xlsx}.get(out.suffix.lower())):
        raise FengxiangError(f"--out should end in .csv or .xlsx: {out}")
    with State.open(state) as opened:
        counts = opened.stories(end=opened.horizon, words=None if word or all_words else ())
        if not any(row.domain and not row.word for row in counts):
            raise FengxiangError(
                f"{state} has no finance story in any domain. Replay finance messages into it, "
                "with a bundle that has a factors model."
            )
        known = {row.word for row in counts if row.word}
        words = {spelling for typed in word or () for spelling in _spellings(typed, known)}
        frozen = None if base else Base.load(state)
        norm = frozen or Base.of(opened, base and (base[0].date(), base[1].date()))
        first, stop = (day.date() if day else None for day in (start, end))
        read = partial(indicators, opened, period.value, start=first, end=stop, base=norm)
        if not (points := list(read(words=words))):
            raise FengxiangError(
                f"The stories run from {counts[0].day} to {counts[-1].day}. "
                "Change --start or --end."
            )
        rest = read(words=known - words) if all_words and known - words else []
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("wb") as file:
            write(file, COLUMNS, map(as_row, chain(points, rest)))
    out.with_suffix(".svg").write_text(chart(points), encoding="utf-8")
    if not frozen:
        norm.freeze(state)
    print(f"Wrote {out} and {out.with_suffix('.svg')}. Base period: {norm.first} to {norm.last}.")


def _spellings(typed: str, known: set[str]) -> set[str]:
    if found := {word for word in known if word.casefold() == typed.casefold()}:
        return found
    raise FengxiangError(
        f"No story has the factor word {typed!r}. `fengxiang inspect --json` lists the words; "
        "to add one, train with --pin and replay."
    )
