"""`serve`, `report` and `demo`."""

from contextlib import ExitStack, suppress
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from .options import BundleOption, ConfigOption, End, OnlyCase, Start, StateOption

if TYPE_CHECKING:
    from ..stream.analyzer import Analyzer
    from ..stream.web import HttpSettings

app = typer.Typer()

Host = Annotated[
    str | None, typer.Option(help="Default: 127.0.0.1. Any other needs FENGXIANG_HTTP_TOKEN.")
]
Port = Annotated[int | None, typer.Option(help="Default: 8400. 0 takes any free port.")]


class Language(StrEnum):
    zh = "zh"
    en = "en"


@app.command()
def serve(
    state: StateOption,
    bundle: BundleOption = None,
    host: Host = None,
    port: Port = None,
    config: ConfigOption = None,
) -> None:
    """Serve the dashboard and the JSON API on a state folder, also while it is being written."""
    from ..stream.analyzer import Analyzer
    from ..stream.web import HttpSettings

    settings = HttpSettings.load(config, host=host, port=port)
    _serve(state, Analyzer.load(bundle), settings)


@app.command()
def report(
    state: StateOption,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("report.html"),
    case: OnlyCase = None,
    start: Start = None,
    end: End = None,
    lang: Language = Language.zh,
) -> None:
    """Write one self-contained HTML file for a case and period."""
    from ..stream.state import State
    from ..stream.web.periods import Scope
    from ..stream.web.report import report

    with State.open(state) as opened:
        page = report(opened, Scope(case=case, start=start, end=end), lang)
    out.write_text(page, encoding="utf-8")
    print(f"Wrote {out}")


@app.command()
def demo(
    state: Annotated[
        Path | None, typer.Option(help="A state folder to keep. Default: a temporary one.")
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="End by serving the dashboard.")] = False,
    host: Host = None,
    port: Port = None,
) -> None:
    """Replay a small model-written sample, with no broker, and show what comes out."""
    from ..stream.analyzer import Analyzer
    from ..stream.sample import replay_sample
    from ..stream.state import State
    from .demo import show

    with ExitStack() as stack:
        state = state or Path(stack.enter_context(TemporaryDirectory(prefix="fengxiang-demo-")))
        analyses = replay_sample(analyzer := Analyzer.load(), state)
        with State.open(state) as opened:
            show(analyses, opened)
        if serve:
            from ..stream.web import HttpSettings

            _serve(state, analyzer, HttpSettings.load(host=host, port=port))
        else:
            print("For the dashboard, run: fengxiang demo --serve")


def _serve(folder: Path, analyzer: "Analyzer", settings: "HttpSettings") -> None:
    import asyncio
    import signal

    from ..stream.state import State
    from ..stream.web import create_app, listening

    async def run(state: State) -> None:
        stop = asyncio.Event()
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        async with listening(create_app(state, analyzer, folder, settings), settings) as url:
            print(f"Dashboard: {url}  (Ctrl-C stops it)", flush=True)
            await stop.wait()

    with State.open(folder) as state, suppress(KeyboardInterrupt):
        asyncio.run(run(state))
