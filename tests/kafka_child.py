"""`fengxiang worker` with traps between the steps of a commit, and perhaps without a safeguard.

Workers are forked from a process that has imported this, which saves each its start-up.
"""

import os
import signal
import sys
import uuid
from contextvars import ContextVar
from pathlib import Path

from aiokafka import AIOKafkaProducer

from fengxiang.cli.main import main
from fengxiang.stream import Analyzer
from fengxiang.stream.kafka import analysing, counting, internals, judge, replica, transactions
from fengxiang.stream.kafka.cluster import KAFKA_ERRORS
from fengxiang.stream.kafka.transactions import Writer

from .kafka_cluster import BREAKS_THE_MODELS

ANALYZER = Analyzer.load()

_stage = ContextVar("stage", default=None)


def run(folder, number, environment, without):
    folder = Path(folder)
    log = os.open(folder / f"worker-{number}.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.environ.update(environment)
    sys.argv = ["fengxiang", "worker", "--state", str(folder / f"state-{number}")]
    Analyzer.load = lambda bundle: Analyzer(bundle) if bundle else ANALYZER
    _poison()
    _set_traps(folder)
    if without:
        globals()[f"without_{without}"]()
    main()


def around(owner, name):
    def install(wrapper):
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))

    return install


def _poison():
    @around(Analyzer, "analyze_linked")
    def _(original, self, messages):
        if any(message.text == BREAKS_THE_MODELS for message in messages):
            raise ValueError("a bug in a model")
        return original(self, messages)


def _set_traps(folder):
    def reach(step):
        """The first worker to reach a step whose file exists takes the file, and the signal."""
        for number in (signal.SIGKILL, signal.SIGSTOP):
            try:
                (folder / f"{_stage.get()}-{step}.{number.name}").rename(
                    folder / f"sprung.{os.getpid()}"
                )
            except FileNotFoundError:
                continue
            os.kill(os.getpid(), number)

    @around(analysing.Analysing, "process")
    async def _(original, self, span):
        fresh = span.records and span.records[-1].offset >= self._committed
        _stage.set("analyse" if fresh else None)
        await original(self, span)

    @around(counting.Counting, "process")
    async def _(original, self, span):
        _stage.set("count" if any(len(record.value) > 200 for record in span.records) else None)
        await original(self, span)

    @around(Writer, "commit")
    async def _(original, *args):
        reach("computed")
        ends = await original(*args)
        reach("committed")
        return ends

    @around(transactions, "send")
    async def _(original, *args, **kwargs):
        if end := await original(*args, **kwargs):
            reach("partly_sent")
        return end

    @around(AIOKafkaProducer, "commit_transaction")
    async def _(original, self):
        reach("sent")
        await original(self)

    @around(replica.Replica, "write")
    def _(original, *args):
        original(*args)
        reach("stored")


def without_fencing():
    @around(transactions, "AIOKafkaProducer")
    def _(original, **options):
        return original(**options | {"transactional_id": uuid.uuid4().hex})


def without_offsets_in_the_transaction():
    @around(Writer, "commit")
    async def _(original, self, outputs, offsets=None):
        ends = await original(self, outputs)
        await original(self, [], offsets)
        return ends


def without_read_committed():
    @around(internals.Thread, "_create_worker_consumer")
    def _(original, *args):
        consumer = original(*args)
        consumer._isolation_level = "read_uncommitted"
        return consumer


def without_catching_up():
    @around(counting.Counting, "_catch_up")
    async def _(*_):
        pass

    behind = sys.argv[-1].endswith("state-0")  # as if the changelog were long

    @around(replica.Replica, "follow")
    def _(original, self, span):
        if not behind:
            original(self, span)

    @around(replica.Replica, "write")
    def _(original, *arguments):
        nonlocal behind
        behind = False
        original(*arguments)


def without_the_changelog_before_rocksdb():
    @around(counting.Counting, "_outputs")
    def _(original, self, *arguments):
        self._replica.store.write(self._draft.changes)
        return original(self, *arguments)


def without_starting_over():
    @around(Writer, "commit")
    async def _(original, self, outputs, *offsets):
        try:
            return await original(self, outputs, *offsets)
        except KAFKA_ERRORS:
            self.__init__(*self.arguments)
            await self.fence()
            return [0] * len(outputs)

    @around(Writer, "__init__")
    def _(original, self, *arguments):
        self.arguments = arguments
        original(self, *arguments)


def without_reading_parents_again():
    @around(analysing.Analysing, "resume")
    async def _(original, self):
        await original(self)
        return self._committed


def without_isolating_poison():
    judge.Judge._judge = lambda _, messages: ANALYZER.analyze_linked(messages)
