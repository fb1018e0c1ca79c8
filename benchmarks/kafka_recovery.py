"""Filling an empty state folder from the changelog, and then querying it, as commands."""

import argparse
import subprocess
import tempfile
import time
import uuid
from datetime import timedelta

import confluent_kafka as kafka
import msgspec

from fengxiang.stream import Analysis
from fengxiang.stream.kafka.replica import FORMAT, ORIGIN, Origin
from fengxiang.stream.state import Ledger, MemoryStore, digest
from tests.broker import Broker

from .kafka_rig import WORKER, Bench, peak_mb
from .replay import BATCH, START, templates

RATE = 1000  # messages a second
QUERIES = [("target", "1d"), ("factor", "1m")]


def write_changelog(bench, messages):
    """What a worker would have written for invented analyses, before any compaction."""
    name, pool, store = f"job-{uuid.uuid4().hex[:6]}", list(templates()), MemoryStore()
    producer = kafka.Producer(bench.client | {"compression.type": "snappy"})
    ledger, topic, size = Ledger(store, windows=False), f"{name}.changelog", 0
    producer.produce(topic, msgspec.json.encode(Origin(FORMAT, name)), ORIGIN)
    for first in range(0, messages, BATCH):
        batch = [
            Analysis(str(n), START + timedelta(seconds=n / RATE), **pool[n % len(pool)])
            for n in range(first, first + BATCH)
        ]
        ledger.apply(digest(batch))
        for commit in ledger.commits():
            store.write(commit.changes)
            for key, value in commit.changes.items():
                producer.produce(topic, value, key)
                size += len(key) + len(value or b"")
            producer.flush()
    return name, size


def recover(bench, name, messages):
    with bench.job(WORKER, name=name) as job:
        began = time.monotonic()
        job.wait(lambda: job.counted() >= messages)
        cells = [f"{time.monotonic() - began:.1f}", f"{job.clock()[1]:.1f}"]
        cells.append(f"{peak_mb(job.processes[0]):.0f}")
        for by, window in QUERIES:
            query = ["query", "--state", job.folders[0], "--by", by, "--window", window, "--json"]
            began = time.monotonic()
            subprocess.run([*WORKER[:-1], *query], check=True, stdout=subprocess.DEVNULL)
            cells.append(f"{time.monotonic() - began:.2f}")
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, nargs="+", default=[1000, 1_000_000])
    queries = " | ".join(f"`query` {by} {window}, s" for by, window in QUERIES)
    print(f"| Messages | Changelog MB | Start to whole counts, s | CPU s | Peak MB | {queries} |")
    print("|--:" * (5 + len(QUERIES)) + "|")
    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        bench = Bench(broker, folder)
        for messages in parser.parse_args().messages:
            name, size = write_changelog(bench, messages)
            cells = recover(bench, name, messages)
            print(f"| {messages:,} | {size / 2**20:.0f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
