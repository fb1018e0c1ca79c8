"""`fengxiang query` and `alerts`."""

import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from ..models.errors import FengxiangError
from .options import ConfigOption, End, JsonOption, OnlyCase, Start, StateOption

if TYPE_CHECKING:
    from datetime import datetime

    from ..stream.state import State

app = typer.Typer()


class Size(StrEnum):
    minute = "1m"
    hour = "1h"
    day = "1d"


@app.command()
def query(
    state: StateOption,
    by: Annotated[
        str,
        typer.Option(
            help="kind, case, target, topic, stance, category, domain, factor, total, "
            "target_stance, topic_stance, watch, drift or bundle."
        ),
    ],
    window: Size = Size.day,
    case: OnlyCase = None,
    start: Start = None,
    end: End = None,
    rolling: Annotated[int, typer.Option(help="Sum so many windows, ending with each.")] = 1,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Print how many messages each key had in each window."""
    from ..stream.state import State

    with State.open(state) as view:
        first, last = _period(start, end)
        _check_case(view, case)
        counts = view.counts(by, window.value, first, last, case, rolling=rolling)
        if (kept := view.kept_from(window.value)) and (first is None or first < kept):
            print(f"Windows of {window} before {kept:%Y-%m-%d} have expired.", file=sys.stderr)
    _print(counts, json, (f"{c.window:%Y-%m-%d %H:%M}  {c.count:>8,}  {c.key}" for c in counts))


@app.command()
def alerts(
    state: StateOption,
    case: OnlyCase = None,
    start: Start = None,
    end: End = None,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Print the alerts, oldest first, one for each episode."""
    from ..stream.state import State

    with State.open(state) as view:
        _check_case(view, case)
        found = view.alerts(*_period(start, end), case)
    lines = (f"{a.when}  {a.rule:<8}  {a.status:<9}  {a.summary}" for a in found)
    _print(found, json, lines)


def _period(start: str | None, end: str | None) -> "tuple[datetime | None, datetime | None]":
    from ..stream.reading.times import parse_time

    return parse_time(start), parse_time(end)


def _check_case(view: "State", case: str | None) -> None:
    if case is not None and case not in (cases := view.totals("case")):
        known = ", ".join(list(cases)[:10]) or "none"
        raise FengxiangError(f"The state has no case {case!r}. Its largest cases: {known}.")


def _print(records: Sequence[object], json: bool, lines: Iterable[str]) -> None:
    import msgspec

    if json:
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(records))
    else:  # a key is the user's text, and must not steer the terminal
        unprintable = dict.fromkeys((*range(32), *range(127, 160)), " ")
        sys.stdout.writelines(f"{line.translate(unprintable)}\n" for line in lines)
