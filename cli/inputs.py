"""What every command that reads messages shares: its options, bad rows and exit status."""

import functools
import inspect
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..models.errors import FengxiangError
from .options import Command, with_options

if TYPE_CHECKING:
    from ..stream.reading import BadRow, InputSettings
    from ..stream.records import Message

BAD_ROWS_STATUS = 3  # 1 is an error that stopped the command, and 2 a misspelt command
FIELDS = ("text", "id", "time", "quote", "parent_id", "case", "kind", "label")


class Inputs:
    def __init__(self, settings: "InputSettings") -> None:
        self.settings = settings
        self.bad_rows = 0

    def read(self, paths: Iterable[Path], *, timed: bool = False) -> Iterator["Message"]:
        from ..stream.reading import read_messages

        return read_messages(paths, self.settings, self.on_bad, timed=timed)

    def on_bad(self, row: "BadRow") -> None:
        self.bad_rows += 1
        print(row, file=sys.stderr)


def _options(
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD=NAME",
            help=f"The column of a field ({', '.join(FIELDS)}), if its name is not a known one.",
        ),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="If it is not UTF-8, UTF-16 or GB18030.")
    ] = None,
    crawl_time: Annotated[
        str | None, typer.Option(help="When the files were crawled, for times such as 5分钟前.")
    ] = None,
) -> dict[str, Any]:
    flags = {"encoding": encoding, "crawl_time": crawl_time}
    for pair in column or []:
        field, _, name = pair.partition("=")
        if field not in FIELDS or not name:
            raise FengxiangError(
                f"--column takes FIELD=NAME, such as text=正文, and not {pair!r}. "
                f"The fields are {', '.join(FIELDS)}."
            )
        flags[f"{field}_column"] = name
    return flags


def reads_files(command: Command) -> Command:
    """Puts the input options in place of a command's `inputs`, and accounts for its bad rows."""
    shared = inspect.signature(_options).parameters

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        from ..stream.reading import InputSettings

        flags = _options(**{name: arguments.pop(name) for name in shared})
        inputs = Inputs(InputSettings.load(arguments.get("config"), **flags))
        try:
            command(inputs=inputs, **arguments)
        finally:
            if count := inputs.bad_rows:
                print(f"Skipped {count:,} bad row{'s' * (count > 1)}.", file=sys.stderr)
        if count:
            raise typer.Exit(BAD_ROWS_STATUS)

    return with_options(run, command, _options, without="inputs")
