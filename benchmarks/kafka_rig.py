"""What the Kafka benchmarks share: the stream, starting a job, and timing it."""

import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import confluent_kafka as kafka
import psutil
from confluent_kafka.admin import AdminClient, NewTopic

from fengxiang.models.errors import FengxiangError
from fengxiang.stream import Analyzer
from fengxiang.stream.kafka.feed import PUBLISHED
from fengxiang.stream.reading import read_messages
from fengxiang.stream.records import BEIJING
from fengxiang.stream.state import State

ROOT = Path(__file__).parent.parent
PARTITIONS = 6
SHARES = {"threads": 0.4, "incidents": 0.4, "flash-cls": 0.2}
WORKER = [sys.executable, "-c", "from fengxiang.cli.main import main; main()", "worker"]


class Result(NamedTuple):
    rate: float  # messages a second
    cpu_us: float  # a message, of the job's processes
    broker_us: float
    peak_mb: float  # of the largest process


def real_stream(data, messages, own_times=False):
    """(kind, thread, fields) in time order. Posts get the bundle's case, so every model runs.

    The files span fifteen years. Unless `own_times`, they are dated as a busy feed: 1,000 a second.
    """
    case = next(iter(Analyzer.load(os.environ.get("FENGXIANG_BUNDLE")).describe()["topics"]))[
        "case"
    ]
    stream = []
    for name, share in SHARES.items():
        kind = "finance" if name.startswith("flash") else "microblog"
        rows = read_messages([data / "streams" / f"{name}.jsonl.gz"], None, lambda _: 0, timed=True)
        roots = {}
        for row in islice(rows, int(messages * share)):
            fields = {"id": row.id, "time": row.time.isoformat(), "text": row.text, "kind": kind}
            fields |= {"case": case} if kind == "microblog" else {}
            fields |= {"parent_id": row.parent_id} if row.parent_id else {}
            roots[row.id] = roots.get(row.parent_id, len(roots))
            stream.append((kind, roots[row.id], fields))
    if own_times:
        return sorted(stream, key=lambda item: item[2]["time"])
    start = datetime.now(BEIJING) - timedelta(hours=1)
    for kind, share in (("microblog", 0.8), ("finance", 0.2)):
        for number, fields in enumerate(item[2] for item in stream if item[0] == kind):
            when = start + timedelta(milliseconds=number / share)
            fields["time"] = when.isoformat(timespec="seconds")
    return sorted(stream, key=lambda item: item[2]["time"])


def again(stream, lap):
    """The same texts as other messages, which follow the last lap's."""
    first, last = (datetime.fromisoformat(stream[at][2]["time"]) for at in (0, -1))
    for kind, thread, fields in stream:
        ids = {name: f"{fields[name]}-{lap}" for name in ("id", "parent_id") if name in fields}
        when = datetime.fromisoformat(fields["time"]) + lap * (last - first)
        yield kind, thread, fields | ids | {"time": when.isoformat()}


class Bench:
    """Input topics of their own on a broker."""

    def __init__(self, broker, folder):
        self.broker, self.folder = broker, Path(folder)
        self.client = {"bootstrap.servers": broker.address, "log_level": 0}
        self.inputs = {kind: f"{kind}-{uuid.uuid4().hex[:6]}" for kind in ("microblog", "finance")}
        self._create(*self.inputs.values())
        self._producer = kafka.Producer(self.client | {"queue.buffering.max.messages": 10**6})
        self.sent = 0

    def _create(self, *topics):
        admin = AdminClient(self.client)
        for made in admin.create_topics([NewTopic(t, PARTITIONS, 1) for t in topics]).values():
            made.result()
        time.sleep(1)  # for their leaders to take them up

    def send(self, stream):
        marks = list(PUBLISHED)  # as from `fengxiang publish`
        for kind, thread, fields in stream:
            # Quix Streams keeps state by key. One key to a partition spares it a repartition.
            partition = thread % PARTITIONS
            value = json.dumps(fields, ensure_ascii=False)
            self._producer.produce(
                self.inputs[kind], value, str(partition), partition, headers=marks
            )
            self.sent += 1
        self._producer.flush()

    @contextmanager
    def job(self, command, copies=1, name=None):
        """Every job takes its topics and its folder from the variables that the worker reads."""
        if name is None:
            name = f"job-{uuid.uuid4().hex[:6]}"
            self._create(f"{name}.analyses")
        environment = os.environ | {
            "FENGXIANG_KAFKA_BROKER": self.broker.address,
            "FENGXIANG_KAFKA_NAME": name,
            "FENGXIANG_KAFKA_MICROBLOG_TOPICS": self.inputs["microblog"],
            "FENGXIANG_KAFKA_FINANCE_TOPICS": self.inputs["finance"],
            "FENGXIANG_HTTP_PORT": "0",
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        job = Job(self, name)
        try:
            for _ in range(copies):
                job.start(command, environment)
            yield job
        finally:
            job.close()


class Job:
    def __init__(self, bench, name):
        self.bench, self.name = bench, name
        self.processes, self.folders, self._state = [], [], None
        self._log = bench.folder / f"{name}.log"
        self._watcher = kafka.Consumer(bench.client | {"group.id": "watcher"})

    def start(self, command, environment):
        self.folders.append(self.bench.folder / uuid.uuid4().hex)
        environment = environment | {"FENGXIANG_STATE": str(self.folders[-1])}
        with self._log.open("ab") as log:
            process = psutil.Popen(
                command, cwd=ROOT, env=environment, stdout=log, stderr=subprocess.STDOUT
            )
        self.processes.append(process)

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        self._watcher.close()
        if self._state:
            self._state.close()

    def written(self):
        """The length of the output topic."""
        tps = [
            kafka.TopicPartition(f"{self.name}.analyses", n, kafka.OFFSET_END)
            for n in range(PARTITIONS)
        ]
        return sum(tp.offset for tp in self._watcher.offsets_for_times(tps))

    def counted(self):
        """What a query of the first worker's state folder sees."""
        try:
            self._state = self._state or State.open(self.folders[0])
        except FengxiangError:
            return 0
        return (stats := self._state.stats()).messages + stats.duplicates

    def wait(self, condition, every_s=0.1):
        deadline = time.monotonic() + 600
        while not condition():
            if time.monotonic() > deadline or any(p.poll() is not None for p in self.processes):
                raise RuntimeError(f"{self.name} failed:\n{self._log.read_text()[-3000:]}")
            time.sleep(every_s)

    def clock(self):
        """Wall time, the job's CPU time and the broker's."""
        broker = psutil.Process(self.bench.broker.process.pid)
        used = [sum(process.cpu_times()[:2]) for process in (*self.processes, broker)]
        return time.monotonic(), sum(used[:-1]), used[-1]

    def measure(self, *, ours, seconds=600):
        """From the first output on. Ours is done when the last message is in a stored count too."""
        before = self.written()
        self.wait(lambda: self.written() > before, 0.02)
        first, began = self.written(), self.clock()

        def done():
            progress = self.counted() if ours else self.written()
            return progress >= self.bench.sent or time.monotonic() > began[0] + seconds

        self.wait(done, 0.05)
        messages = min(self.written(), self.bench.sent) - first
        wall, cpu, broker = (now - then for now, then in zip(self.clock(), began, strict=True))
        peak = max(map(peak_mb, self.processes))
        return Result(messages / wall, cpu / messages * 1e6, broker / messages * 1e6, peak)


def peak_mb(process):
    """Linux's own high-water mark, which misses no brief peak."""
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
