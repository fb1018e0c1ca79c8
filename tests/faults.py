"""The fault suite. A seed picks partitions, workers, messages and faults; the result must be exact.

python -m tests.faults --runs 50       # seeds 0 to 49
python -m tests.faults --safeguards    # each is taken out in turn, and its run must fail
"""

import argparse
import json
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import cache
from importlib.resources import files
from itertools import count
from pathlib import Path

import confluent_kafka as kafka
import msgspec

from fengxiang.stream import Engine
from fengxiang.stream.parents import Parents
from fengxiang.stream.reading import to_message

from .broker import Broker
from .kafka_child import ANALYZER
from .kafka_cluster import (
    BREAKS_THE_MODELS,
    PATIENCE_S,
    Cluster,
    Hung,
    all_counts,
    difference,
    stored_counts,
    stored_messages,
    wait_for,
)

STEPS = [
    *(f"analyse-{step}" for step in ("computed", "partly_sent", "sent", "committed")),
    *(f"count-{step}" for step in ("computed", "partly_sent", "sent", "committed", "stored")),
]
OTHER_FAULTS = ["wipe", "join", "leave", "usurp", "compact", "restart_broker"]
POISON = [b'{"text": "unfinished', b'{"id": 7}', b"", b'{"text": "x", "time": "never"}']

# A safeguard, and the faults that show its absence.
SAFEGUARDS = {
    "fencing": ["freeze analyse-computed"],
    "offsets_in_the_transaction": ["kill analyse-committed"],
    "read_committed": ["kill analyse-sent"],
    "catching_up": ["rest", "wipe"],
    "the_changelog_before_rocksdb": ["kill count-computed", "wipe"],
    "starting_over": ["usurp"],
    "reading_parents_again": ["kill analyse-committed", "usurp"],  # which sends many replies
    "isolating_poison": [],
}

_broker_is_up = threading.Lock()  # the test's own clients sit a restart out


@cache
def sample(kind):
    lines = (files("fengxiang.stream") / "sample" / f"{kind}.jsonl").read_text("utf-8")
    return [json.loads(line)["text"] for line in lines.splitlines()]


def choose_faults(seed):
    """Every kind comes round in turn, so that a few seeds cover them all."""
    faults = [
        f"kill {STEPS[seed % len(STEPS)]}",
        f"freeze {random.Random(seed).choice(STEPS)}",
        OTHER_FAULTS[seed % len(OTHER_FAULTS)],
        random.Random(-seed).choice(OTHER_FAULTS[:4]),
    ]
    faults += ["rest"] * (seed % 5 == 0)
    random.Random(seed).shuffle(faults)
    return faults


class Feed:
    """Posts, replies, flashes, repeats and poison, in transactions of which some are aborted."""

    def __init__(self, cluster, rng, partitions):
        self.cluster, self.rng, self.partitions = cluster, rng, partitions
        self.messages, self.poison = [], []
        self._homes = {}  # id -> topic and partition
        self._ids, self._time = count(), datetime.fromisoformat("2021-03-01T08:00+08:00")
        self._producer = None

    def more(self, messages=8):
        rng = self.rng
        with _broker_is_up:
            if self._producer is None:
                options = {"transactional.id": f"{self.cluster.name}-feed", "linger.ms": 0}
                self._producer = kafka.Producer(self.cluster.client | options)
                self._producer.init_transactions(PATIENCE_S)
            producer = self._producer
            if rng.random() < 0.2:
                producer.begin_transaction()
                producer.produce(self.cluster.microblog, "从未发出的消息", partition=0)
                producer.flush(PATIENCE_S)
                producer.abort_transaction(PATIENCE_S)
            producer.begin_transaction()
            for _ in range(messages):
                message = self._next()
                topic, partition = self._homes[message["id"]]
                producer.produce(topic, json.dumps(message), partition=partition)
                self.messages.append(message)
            if len(self.poison) < 2 or rng.random() < 0.2:
                value = rng.choice(POISON) if self.poison else BREAKS_THE_MODELS.encode()
                producer.produce(self.cluster.microblog, value, partition=0)
                self.poison.append(value.decode())
            producer.commit_transaction(PATIENCE_S)

    def _next(self):
        rng, cluster = self.rng, self.cluster
        if self.messages and rng.random() < 0.05:
            return rng.choice(self.messages)
        self._time += timedelta(minutes=rng.choice([0, 0, 1, 7, 300]))
        when = self._time - timedelta(hours=rng.choice([0] * 9 + [30]))
        kind = rng.choice(["microblog"] * 3 + ["finance"])
        text = rng.choice(sample(kind))
        message = {
            "id": f"m{next(self._ids)}",
            "time": when.isoformat(),
            "text": text,
            "kind": kind,
        }
        topic = getattr(cluster, kind)
        home = topic, rng.randrange(self.partitions[topic])
        posts = [earlier for earlier in self.messages if earlier["kind"] == "microblog"]
        if kind == "microblog" and posts and rng.random() < 0.5:
            message["parent_id"] = rng.choice(posts)["id"]
            home = self._homes[message["parent_id"]]
        self._homes[message["id"]] = home
        return message


class Run:
    def __init__(self, cluster, seed, faults, patience_s):
        self.cluster, self.faults, self.patience_s = cluster, faults, patience_s
        self.rng = rng = random.Random(seed)
        self.partitions = {cluster.microblog: rng.choice([1, 3, 8]), cluster.finance: 1 + seed % 2}
        self.feed = Feed(cluster, random.Random(seed), self.partitions)
        self._numbers = count()

    def __call__(self):
        cluster = self.cluster
        with _broker_is_up:
            for topic, partitions in self.partitions.items():
                cluster.create(topic, partitions)
            if "compact" in self.faults:
                eager = {"segment_ms": 2000, "min_cleanable_dirty_ratio": 0.01}
                cluster.create(f"{cluster.name}.changelog", 1, cleanup_policy="compact", **eager)
        self.feed.more(60)
        for _ in range(1 if cluster.without else self.rng.choice([1, 1, 2, 3])):
            self.join()
        for fault in self.faults:
            self.progress()
            name, *step = fault.split()
            getattr(self, name)(*step)
        self.progress()
        self.check()

    def until(self, condition, what):
        def meanwhile():
            for number, worker in self.cluster.workers.items():
                assert not worker.exitcode or worker.exitcode == -signal.SIGKILL, (
                    f"worker {number} died: {self.cluster.log(number)[-2000:]}"
                )
            self.feed.more()

        return wait_for(condition, what, self.patience_s, meanwhile)

    def progress(self):
        """Until a message sent from now on is counted."""
        target = len(self.feed.messages) + 1
        self.feed.more()
        self.cluster.wait_until_counted(target, self.patience_s)

    def trap(self, step, signal_name):
        """The number of the worker that was caught."""
        (self.cluster.folder / f"{step}.{signal_name}").touch()
        [sprung] = self.until(lambda: list(self.cluster.folder.glob("sprung.*")), step)
        sprung.unlink()
        pid = int(sprung.suffix[1:])
        return next(n for n, worker in self.cluster.workers.items() if worker.pid == pid)

    def kill(self, step):
        number = self.trap(step, "SIGKILL")
        self.cluster.exit_status(number)
        self.cluster.start(number)

    def freeze(self, step):
        """The worker wakes after others have taken its partitions and gone on."""
        number = self.trap(step, "SIGSTOP")
        frozen = self.cluster.workers.pop(number)
        try:
            if not self.cluster.workers:
                self.join()
            self.feed.more(20)
            self.cluster.wait_until_counted(len(self.feed.messages), self.patience_s)
        finally:
            self.cluster.workers[number] = frozen
            os.kill(frozen.pid, signal.SIGCONT)

    def wipe(self):
        """Every state folder at once."""
        for number in list(self.cluster.workers):
            self.cluster.kill(number)
            self.cluster.wipe(number)
            self.cluster.start(number)

    def rest(self):
        """Until the inputs count as idle, and windows close."""
        wait_for(lambda: self.output("aggregates"), "a closed window", self.patience_s)

    def join(self):
        self.cluster.start(number := next(self._numbers))
        return number

    def leave(self):
        leaving = self.rng.choice(sorted(self.cluster.workers))
        if len(self.cluster.workers) == 1:
            number = self.join()
            self.until(lambda: self.cluster.ready(number), "a second worker")
        self.feed.more()
        assert self.cluster.stop(leaving) == 0, self.cluster.log(leaving)

    def usurp(self):
        """What a former owner does when it comes back, before it learns that it is one."""
        name = self.cluster.name
        for source in (f"{self.cluster.microblog}/0", f"{name}.digests/0"):
            with _broker_is_up:
                options = {"transactional.id": f"{name}/{source}"}
                kafka.Producer(self.cluster.client | options).init_transactions(PATIENCE_S)
        self.feed.more(40)

    def compact(self):
        def offsets():
            time.sleep(1)
            with _broker_is_up:
                return {r.offset() for r in self.cluster.records(f"{self.cluster.name}.changelog")}

        before = offsets()
        self.until(lambda: before - offsets(), "the changelog to be compacted")
        self.wipe()

    def restart_broker(self):
        self.feed.more(40)
        time.sleep(self.rng.random() / 5)
        with _broker_is_up:
            self.cluster.broker.kill()
            self.cluster.broker.start()

    def output(self, role):
        time.sleep(0.5)
        with _broker_is_up:
            return self.cluster.output(role)

    def check(self):
        cluster, feed, output = self.cluster, self.feed, self.output
        self.join()  # it has only the changelog to go by
        cluster.wait_until_counted(len(feed.messages), self.patience_s)
        analyses = ANALYZER.analyze_linked(Parents().link(map(to_message, feed.messages)))
        with Engine() as undisturbed:
            windows = undisturbed.add(analyses).windows + undisturbed.finish().windows
            counts = all_counts(undisturbed.state)
        windows = _as_json({window.id: window for window in windows})

        def published():
            return {window["id"]: window for window in output("aggregates")} == windows

        def exact():
            wrong = difference(output("analyses"), _as_json(analyses))
            assert not wrong, f"analyses: {wrong}"
            wrong = difference([letter["value"] for letter in output("dead-letters")], feed.poison)
            assert not wrong, f"dead letters: {wrong}"
            for number in cluster.workers:
                assert stored_messages(cluster.state(number)) == len(analyses), "messages counted"
                assert stored_counts(cluster.state(number)) == counts, f"counts of worker {number}"

        exact()
        wait_for(published, "the closed windows to be an undisturbed run's", self.patience_s)
        exact()  # a worker that has just woken has had its chance by now
        versions = Counter(json.dumps(window, sort_keys=True) for window in output("aggregates"))
        assert set(versions.values()) == {1}, "a window was published twice with the same counts"
        alerts = Counter((alert["id"], alert["status"]) for alert in output("alerts"))
        assert set(alerts.values()) <= {1}, "an alert was published twice"


def _as_json(value):
    return json.loads(msgspec.json.encode(value))


def run(broker, folder, seed, faults=None, without=None, patience_s=PATIENCE_S):
    """Raises AssertionError unless the run is exact."""
    folder.mkdir(parents=True)
    with Cluster(broker, folder, without) as cluster:
        Run(cluster, seed, choose_faults(seed) if faults is None else faults, patience_s)()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--at-once", type=int, default=3)
    parser.add_argument("--safeguards", action="store_true")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="fengxiang-faults-"))
    print(f"Logs and state folders: {folder}", flush=True)

    def attempt(seed, without=None):
        faults = SAFEGUARDS[without] if without else choose_faults(seed)
        try:
            run(
                broker, folder / str(without or seed), seed, faults, without, 90 if without else 240
            )
            outcome = "exact"
        except AssertionError as error:
            outcome = f"{'hung' if isinstance(error, Hung) else 'wrong'}: {str(error)[:200]!r}"
        name = f"without {without.replace('_', ' ')}" if without else f"seed {seed}"
        print(f"| {name} | {', '.join(faults)} | {outcome} |", flush=True)
        return outcome == "exact"

    with Broker(folder) as broker, ThreadPoolExecutor(options.at_once) as pool:
        if options.safeguards:
            exact = list(pool.map(attempt, [0] * len(SAFEGUARDS), SAFEGUARDS))
            print(f"{exact.count(False)} of {len(exact)} removals were caught.")
            sys.exit(any(exact))
        exact = list(pool.map(attempt, range(options.first, options.first + options.runs)))
        print(f"{sum(exact)} of {len(exact)} runs were exact.")
        sys.exit(not all(exact))


if __name__ == "__main__":
    main()
