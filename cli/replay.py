"""`fengxiang replay`."""

import sys
from contextlib import closing
from typing import TYPE_CHECKING

import typer

from ..models.errors import FengxiangError
from .inputs import Inputs, reads_files
from .options import (
    BundleOption,
    CaseOption,
    ConfigOption,
    Files,
    KindOption,
    StateOption,
)

if TYPE_CHECKING:
    from ..stream.state import State, Stats

app = typer.Typer()


@app.command()
@reads_files
def replay(
    files: Files,
    inputs: Inputs,
    state: StateOption,
    bundle: BundleOption = None,
    kind: KindOption = None,
    case: CaseOption = None,
    config: ConfigOption = None,
) -> None:
    """Run the whole stream job over files, without Kafka: analyse, count and alert."""
    from rich.console import Console

    from ..stream.delivery import Courier, DeliverySettings
    from ..stream.files import Job
    from ..stream.replay import Replay
    from ..stream.state import State
    from ..stream.state.store import open_own

    for path in files:
        if str(path) != "-" and not path.exists():
            raise FengxiangError(f"{path} does not exist.")
    with (
        closing(Job(bundle, kind.value if kind else None, case)) as job,
        closing(open_own(state)) as store,
        Courier(DeliverySettings.load(config), state) as courier,
    ):
        view = State(store)
        run, before = Replay(store, config, courier.send), view.stats()
        with Console(stderr=True, markup=False).status("Reading") as status:
            read = 0
            for path in files:
                for size in run.read(job, path, inputs.settings, inputs.on_bad):
                    status.update(f"Read {(read := read + size):,} messages")
            status.update("Closing windows")
            run.finish()
        _summarise(view, before, run.skipped)


def _summarise(view: "State", before: "Stats", skipped: int) -> None:
    after = view.stats()
    repeats, expired = after.duplicates - before.duplicates, after.expired - before.expired
    notes = {
        "had been counted before. To count them another way, use a new folder": repeats + skipped,
        "were older than the minutes that are kept, and are missing from those": expired,
    }
    print(f"Counted {after.messages - before.messages:,} messages.", file=sys.stderr)
    for note, count in notes.items():
        if count:
            print(f"{count:,} {note}.", file=sys.stderr)
    print(f"Alerts in the state: {len(view.alerts()):,}.", file=sys.stderr)
