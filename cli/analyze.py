"""`fengxiang analyze`."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from ..models.errors import FengxiangError
from .inputs import Inputs, reads_files
from .options import BundleOption, CaseOption, ConfigOption, Files, KindOption

app = typer.Typer()


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"
    xlsx = "xlsx"


@contextmanager
def _until_nobody_listens() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # as after `| head`; the flush at exit would raise it again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@app.command()
@reads_files
def analyze(
    files: Files,
    inputs: Inputs,
    bundle: BundleOption = None,
    kind: KindOption = None,
    case: CaseOption = None,
    format: Annotated[
        Format | None, typer.Option(help="Default: as the name of --out ends, else jsonl.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Default: standard output.")] = None,
    config: ConfigOption = None,
) -> None:
    """Analyse the messages in files, and write one result for each, in order."""
    from ..stream import tables
    from ..stream.files import analyze_files
    from ..stream.xlsx import write_workbook

    if out and out.suffix.lower() == ".xls":
        raise FengxiangError("Old .xls files cannot be written. Give --out FILE.xlsx.")
    format = format or Format.__members__.get(out.suffix[1:].lower() if out else "", Format.jsonl)
    if format is Format.xlsx and out is None and sys.stdout.isatty():
        raise FengxiangError("A workbook cannot be shown in a terminal. Give --out FILE.xlsx.")
    if out and out.exists() and any(path.exists() and out.samefile(path) for path in files):
        raise FengxiangError(f"{out} is also an input. Give --out another name.")
    encode = {"jsonl": tables.json_lines, "csv": tables.analysis_csv, "xlsx": tables.analysis_xlsx}
    batches = analyze_files(
        files,
        bundle=bundle,
        kind=kind.value if kind else None,
        case=case,
        settings=inputs.settings,
        on_bad=inputs.on_bad,
        then=encode[format],
    )
    with closing(batches), _until_nobody_listens():
        # An input that cannot be read must not cost the output file its old contents.
        results = chain([next(batches, encode[format]([]))], batches)
        with out.open("wb") if out else nullcontext(sys.stdout.buffer) as file:
            if format is Format.xlsx:
                write_workbook(file, tables.ANALYSIS_COLUMNS, chain.from_iterable(results))
                return
            if format is Format.csv:
                tables.write_csv(file, tables.ANALYSIS_COLUMNS, [])
            for lines in results:
                file.write(lines)
                file.flush()
