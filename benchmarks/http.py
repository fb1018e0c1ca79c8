"""The API, and the commands that read a state folder, on states of 1 to 1,000,000 messages.

python -m benchmarks.http --data DIR
"""

import argparse
import asyncio
import random
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import msgspec
from aiohttp import ClientSession
from msgspec.structs import replace

from fengxiang.stream import Analyzer, Engine
from fengxiang.stream.reading import read_messages
from fengxiang.stream.records import BEIJING
from fengxiang.stream.state import State
from fengxiang.stream.web import HttpSettings, create_app, listening

START = datetime(2025, 1, 1, tzinfo=BEIJING)
SIZES = (1, 1000, 1_000_000)
FEEDS = ("flash-eastmoney", "finance", None), ("huolala", "microblog", "货拉拉")
QUERIES = (
    "status",
    "case",
    "case?case=货拉拉&last=24",
    "finance",
    "counts?by=target&window=1h",
    "posts?by=factor&key=关税&limit=50",
    "alerts",
    "indicators?format=csv",
)
COMMANDS = (
    "query --by target --window 1h --json",
    "alerts",
    "report",
    "indicators",
    "indicators --all-words",
)
MEASURED = """
import sys, time
from fengxiang.cli.main import app
app(standalone_mode=False)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.process_time(), int(peak.split()[1]) / 1024, file=sys.stderr)
"""


def fill(feeds, count, folder):
    """Flashes and comments in turn, with new times within a year."""
    chance, posts = (
        random.Random(0),
        (a for pair in zip(*map(cycle, feeds), strict=True) for a in pair),
    )
    times = iter(sorted(START + timedelta(365 * chance.random()) for _ in range(count)))
    if count == 1:  # it must have a domain and a case to be on every page
        posts = (replace(a, case="货拉拉") for a in posts if a.domain)
    with Engine(folder) as engine:
        while batch := list(islice(times, 20_000)):
            engine.add([replace(next(posts), id=None, time=time) for time in batch])
        engine.finish()


async def timed(session, path, body=None):
    """Client and server share this process, so its CPU time covers both."""
    times = []
    for _ in range(5):
        began = time.process_time()
        async with session.request("POST" if body else "GET", path, json=body) as response:
            await response.read()
        times.append(time.process_time() - began)
    return f"{1000 * median(times):,.0f} ms"


async def requests(folder, analyzer, bodies):
    settings = HttpSettings(port=0)
    with State.open(folder) as state:
        async with (
            listening(create_app(state, analyzer, folder, settings), settings) as url,
            ClientSession(url, raise_for_status=True, json_serialize=compact) as session,
        ):
            cells = {f"`/api/{query}`": await timed(session, f"/api/{query}") for query in QUERIES}
            for name, body in bodies.items():
                cells[f"`POST /analyze`, so many {name}"] = await timed(session, "/analyze", body)
    return cells


def compact(body):
    return msgspec.json.encode(body).decode()


def command(line, folder):
    arguments = [sys.executable, "-c", MEASURED, *line.split(), "--state", folder]
    done = subprocess.run(arguments, cwd=folder.parent, capture_output=True, check=True)
    return "{:.2f} s, {:.0f} MB".format(*map(float, done.stderr.split()[-2:]))


def measure(data, scratch):
    analyzer, feeds, columns = Analyzer.load(), [], []
    for name, kind, case in FEEDS:
        messages = islice(read_messages([data / "streams" / f"{name}.jsonl.gz"]), 20_000)
        feeds.append(analyzer.analyze([replace(message, case=case) for message in messages], kind))
        random.Random(0).shuffle(feeds[-1])
    for size in SIZES:
        if not (folder := scratch / str(size)).exists():
            fill(feeds, size, folder)
        named = zip(("flashes", "comments"), feeds, strict=True)
        bodies = {name: [a.text for a in feed[:size]] for name, feed in named if size <= 1000}
        cells = asyncio.run(requests(folder, analyzer, bodies))
        columns.append(cells | {f"`{line}`": command(line, folder) for line in COMMANDS})
    print("| Messages in the state |", *(f"{size:,} |" for size in SIZES))
    print("|---" * (len(SIZES) + 1) + "|")
    for row in columns[0]:
        print(f"| {row} |", *(f"{column.get(row, '')} |" for column in columns))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--states", type=Path, help="Keeps the states here, for the next run.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(arguments.data, (arguments.states or Path(scratch)).absolute())
