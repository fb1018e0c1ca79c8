"""Response times of the API on a year of data: real messages, repeated with new times."""

import argparse
import json
import random
import statistics
import tempfile
import time
from datetime import datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

from fengxiang.stream.analyzer import Analyzer
from fengxiang.stream.engine import Engine
from fengxiang.stream.reading import read_messages
from fengxiang.stream.records import BEIJING
from msgspec.structs import replace

from tests.newsroom import serving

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


def timed(url, body=None):
    began = time.perf_counter()
    with urlopen(url, body) as response:
        size = len(response.read())
    return 1000 * (time.perf_counter() - began), size


def measure(folder):
    print("| Request | First, ms | Median of 9, ms | kB |\n|---|---|---|---|")
    batch = json.dumps(["平台就没有责任吗"] * 100).encode()
    with serving("serve", "--state", folder) as url:
        for path, body in (*((query, None) for query in QUERIES), ("analyze", batch)):
            times, sizes = zip(
                *(timed(f"{url}/{quote(path, '/?&=')}", body) for _ in range(9)), strict=True
            )
            median = statistics.median(times)
            print(f"| `/{path}` | {times[0]:.0f} | {median:.0f} | {sizes[0] / 1000:.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--state", type=Path, help="Keeps the year here, for the next run.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.state or Path(scratch)
        if not (folder / "ledger").exists():
            fill_year(arguments.data, folder)
        measure(folder)
