"""`fengxiang suggest`."""

from pathlib import Path
from typing import Annotated

import typer

from ..models.errors import FengxiangError
from .inputs import Inputs, reads_files
from .options import ConfigOption, Files

app = typer.Typer()


@app.command()
@reads_files
def suggest(
    files: Files,
    inputs: Inputs,
    out: Annotated[Path, typer.Option(help="The spreadsheet to write: .xlsx or .csv.")],
    labelled: Annotated[
        list[Path] | None, typer.Option(help="What is labelled so far. Repeatable.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, max=1000, help="How many comments.")] = 50,
    config: ConfigOption = None,
) -> None:
    """Pick the comments whose opinion target is most worth labelling next."""
    from ..export.bundle import STARTER, Bundle
    from ..models.job import Example
    from ..models.targets.suggest import suggest
    from ..stream.tables import write_csv, write_xlsx

    write = {".xlsx": write_xlsx, ".csv": write_csv}.get(out.suffix.lower())
    if not write:
        raise FengxiangError("--out must end in .xlsx or .csv.")
    if out.exists():
        raise FengxiangError(f"{out} exists, and may hold your labels. Choose another --out.")
    texts = [message.text for message in inputs.read(files)]
    done = [Example(m.text, m.label) for m in inputs.read(labelled or []) if m.label]
    if labelled and not done:
        raise FengxiangError("No row of --labelled has a label. Fill in its label column first.")
    picks = suggest(texts, done, count, Bundle.open(STARTER).folder("targets"))
    if not picks:
        raise FengxiangError("There is no comment left to label. Give more with words in them.")
    with out.open("wb") as file:
        write(file, ["text", "label", "guess"], [[texts[i], None, guess] for i, guess in picks])
    print(f"Wrote {len(picks)} comments to {out}. Fill in the label column, then train on it.")
