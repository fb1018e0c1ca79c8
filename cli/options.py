"""Options that several commands share."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Kind(StrEnum):
    microblog = "microblog"
    finance = "finance"


Files = Annotated[list[Path], typer.Argument(help="Message files; - is standard input.")]
BundleOption = Annotated[
    Path | None,
    typer.Option(envvar="FENGXIANG_BUNDLE", help="A bundle folder. Default: the starter bundle."),
]
StateOption = Annotated[Path, typer.Option(envvar="FENGXIANG_STATE", help="The state folder.")]
ConfigOption = Annotated[
    Path | None, typer.Option(envvar="FENGXIANG_CONFIG", help="A TOML file of settings.")
]
KindOption = Annotated[
    Kind | None, typer.Option(help="The kind of the messages that do not give their own.")
]
CaseOption = Annotated[
    str | None, typer.Option(help="The case of the messages that do not give their own.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
OnlyCase = Annotated[str | None, typer.Option(help="Only this case.")]
Start = Annotated[str | None, typer.Option(help="From this time: 2026-05-14 or 2026-05-14T09:00.")]
End = Annotated[str | None, typer.Option(help="Up to, but not including, this time.")]

Command = Callable[..., None]


def with_options(command: Command, *sources: Callable[..., object], without: str = "") -> Command:
    """Shows typer the parameters of `sources` as the command's own."""
    found = [p for source in sources for p in inspect.signature(source).parameters.values()]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in found if p.name != without]
    command.__signature__ = inspect.Signature(parameters)  # pyright: ignore[reportFunctionMemberAccess]
    command.__annotations__ = {p.name: p.annotation for p in parameters}
    return command
