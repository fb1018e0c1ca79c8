"""Workers and topics of their own on a shared broker, seen through a plain Kafka client."""

import json
import multiprocessing
import re
import shutil
import time
import urllib.error
import urllib.request
import uuid
from collections import Counter

import confluent_kafka as kafka
from confluent_kafka.admin import AdminClient, NewTopic

from fengxiang.models.errors import FengxiangError
from fengxiang.stream.kafka import KafkaSettings
from fengxiang.stream.state import DIMENSIONS, State

PATIENCE_S = 240
BREAKS_THE_MODELS = "这条消息让模型出错"

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.kafka_child"])


class Hung(AssertionError):
    pass


def wait_for(condition, what, patience_s=PATIENCE_S, meanwhile=lambda: None):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise Hung(f"waited {patience_s} s for {what}")
        meanwhile()
        time.sleep(0.5)
    return result


def get(url):
    """The status and the text. Status 0 is no answer."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, timeout=60) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


def all_counts(state):
    return {
        (by, size, count.window, count.key): count.count
        for by in DIMENSIONS
        for size in ("1m", "1h", "1d")
        for count in state.counts(by, size)
    }


def stored_counts(folder):
    with State.open(folder) as state:
        return all_counts(state)


def stored_messages(folder):
    """Counted or dropped as repeats."""
    try:
        with State.open(folder) as state:
            return (stats := state.stats()).messages + stats.duplicates
    except FengxiangError:  # not made yet
        return 0


def _child(*arguments):
    from .kafka_child import run

    run(*arguments)


class Cluster:
    def __init__(self, broker, folder, without=None):
        self.broker, self.folder, self.without = broker, folder, without
        self.name = f"t{uuid.uuid4().hex[:8]}"
        self.microblog, self.finance = f"{self.name}-microblog", f"{self.name}-finance"
        self.options = {
            "broker": broker.address,
            "name": self.name,
            "microblog_topics": self.microblog,
            "finance_topics": self.finance,
            "partitions": 2,
            "session_timeout_s": 4,
        }
        self.client = {"bootstrap.servers": broker.address, "log_level": 0}
        self.workers = {}

    @property
    def settings(self):
        return KafkaSettings(**self.options)

    @property
    def environment(self):
        kafka = {f"FENGXIANG_KAFKA_{k.upper()}": str(v) for k, v in self.options.items()}
        return kafka | {"FENGXIANG_HTTP_PORT": "0"}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for number in list(self.workers):
            self.kill(number)

    def create(self, topic, partitions, **config):
        config = {name.replace("_", "."): str(value) for name, value in config.items()}
        admin = AdminClient(self.client)
        admin.create_topics([NewTopic(topic, partitions, 1, config=config)])[topic].result()

    def start(self, number, **environment):
        arguments = (str(self.folder), number, self.environment | environment, self.without)
        self.workers[number] = _forks.Process(target=_child, args=arguments, daemon=True)
        self.workers[number].start()

    def stop(self, number):
        """As an operator would. Returns the exit status."""
        self.workers[number].terminate()
        return self.exit_status(number)

    def kill(self, number):
        self.workers[number].kill()
        self.exit_status(number)

    def exit_status(self, number):
        wait_for(lambda: self.workers[number].exitcode is not None, f"worker {number} to exit")
        return self.workers.pop(number).exitcode

    def state(self, number):
        return self.folder / f"state-{number}"

    def wipe(self, number):
        shutil.rmtree(self.state(number), ignore_errors=True)

    def log(self, number):
        path = self.folder / f"worker-{number}.log"
        return path.read_text() if path.exists() else ""

    def get(self, number, path):
        urls = re.findall(r"/metrics: (http://\S+)", self.log(number))
        return get(urls[-1] + path) if urls else (0, "")

    def ready(self, number):
        assert self.workers[number].exitcode is None, self.log(number)
        return self.get(number, "/readyz")[0] == 200

    def wait_until_counted(self, messages, patience_s=PATIENCE_S):
        def counted():
            for number, worker in self.workers.items():
                assert worker.exitcode is None, f"worker {number} died: {self.log(number)[-2000:]}"
            return all(stored_messages(self.state(n)) >= messages for n in self.workers)

        wait_for(counted, f"{messages} messages to be counted on every worker", patience_s)

    def records(self, topic, isolation="read_committed"):
        """All that the topic holds."""
        options = {"group.id": "tests", "enable.auto.commit": False, "enable.partition.eof": True}
        consumer = kafka.Consumer(
            self.client | options | {"isolation.level": isolation, "fetch.wait.max.ms": 20}
        )
        try:
            left = set(consumer.list_topics(topic, PATIENCE_S).topics[topic].partitions)
            consumer.assign([kafka.TopicPartition(topic, n, kafka.OFFSET_BEGINNING) for n in left])
            found, deadline = [], time.monotonic() + PATIENCE_S
            while left:
                assert time.monotonic() < deadline, f"cannot read {topic}"
                for record in consumer.consume(10_000, 0.1):
                    if not record.error():
                        found.append(record)
                    elif record.error().code() == kafka.KafkaError._PARTITION_EOF:
                        left.discard(record.partition())
            return found
        finally:
            consumer.close()

    def output(self, role, isolation="read_committed"):
        return [json.loads(r.value()) for r in self.records(f"{self.name}.{role}", isolation)]


def difference(found, expected):
    """Empty if two lists hold the same JSON values, each as often."""
    found, expected = (
        Counter(json.dumps(item, sort_keys=True, ensure_ascii=False) for item in items)
        for items in (found, expected)
    )
    extra, missing = found - expected, expected - found
    if not extra and not missing:
        return ""
    examples = [next(iter(items))[:700] for items in (extra, missing) if items]
    return f"{extra.total()} extra and {missing.total()} missing, such as {examples}"
