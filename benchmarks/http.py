"""Response times of the API on a year of data: real messages, repeated with new times."""

import argparse
import asyncio
import random
import tempfile
import time
from datetime import datetime, timedelta
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from aiohttp import ClientSession
from msgspec.structs import replace

from fengxiang.stream.analyzer import Analyzer
from fengxiang.stream.engine import Engine
from fengxiang.stream.reading import read_messages
from fengxiang.stream.records import BEIJING
from fengxiang.stream.state import State
from fengxiang.stream.web import HttpSettings, create_app, listening

START = datetime(2025, 1, 1, tzinfo=BEIJING)
# The stream, its kind and case, and how many of its messages come each day.
FEEDS = ("huolala", "microblog", "货拉拉", 1000), ("flash-cls", "finance", None, 400)
QUERIES = (
    "api/status",
    "api/case?case=货拉拉",
    "api/case?case=货拉拉&last=24",
    "api/finance",
    "api/finance?last=720",
    "api/counts?by=target&window=1d",
    "api/counts?by=target&window=1h",
    "api/posts?by=target&key=媒体&limit=50",
    "api/posts?by=factor&key=关税&limit=50",
    "api/alerts",
    "api/indicators",
)


def fill_year(data, folder):
    analyzer, chance, feeds = Analyzer.load(), random.Random(0), []
    for name, kind, case, daily in FEEDS:
        messages = read_messages([data / "streams" / f"{name}.jsonl.gz"])
        analyses = analyzer.analyze([replace(message, case=case) for message in messages], kind)
        chance.shuffle(analyses)
        feeds.append((cycle(analyses), daily))
    with Engine(folder) as engine:
        for day in range(365):
            today = [analysis for feed, daily in feeds for analysis in islice(feed, daily)]
            times = (START + timedelta(day + chance.random()) for _ in today)
            engine.add([replace(a, id=None, time=t) for a, t in zip(today, times, strict=True)])
        engine.finish()


async def timed(session, path, body):
    wall, cpu = time.perf_counter(), time.process_time()
    async with session.request("POST" if body else "GET", f"/{path}", json=body) as response:
        size = len(await response.read())
    return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu), size / 1000


async def measure(folder):
    """Client and server share this process, so its CPU time covers both."""
    print("| Request | Wall, ms | CPU, ms | kB |\n|---|---|---|---|")
    settings = HttpSettings(port=0)
    requests = [*((query, None) for query in QUERIES), ("analyze", ["平台就没有责任吗"] * 100)]
    with State.open(folder) as state:
        app = create_app(state, Analyzer.load(), folder, settings)
        async with (
            listening(app, settings) as url,
            ClientSession(url, raise_for_status=True) as session,
        ):
            for path, body in requests:
                medians = np.median([await timed(session, path, body) for _ in range(9)], axis=0)
                print(f"| `/{path}` |", *(f"{median:.0f} |" for median in medians))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--state", type=Path, help="Keeps the year here, for the next run.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.state or Path(scratch)
        if not (folder / "ledger").exists():
            fill_year(arguments.data, folder)
        asyncio.run(measure(folder))
