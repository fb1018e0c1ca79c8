"""Options that several commands share."""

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
