"""Analysing files: in order, in flat memory, and on every core once there is enough to do."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from time import monotonic
from typing import TypeVar

import msgspec

from .analyzer import Analyzer
from .parents import Parents
from .reading import BadRow, InputSettings, read_messages
from .records import Analysis, Kind, Message, assume

T = TypeVar("T")

BATCH_MESSAGES = 512
BATCH_CHARACTERS = 500_000
PATIENCE_S = 0.05  # how long a message from a pipe waits for others
BACKLOG = 4  # batches for each process, to last it while the caller is busy with a result
# A fork shares the loaded models. It touches nothing that this process's threads may hold.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"

log = logging.getLogger(__name__)

_worker_analyzer: Analyzer
_MESSAGES = msgspec.json.Decoder(list[Message])


class Job:
    """
    Analyses one input after another, with one memory of parents and one pool of processes.

    `then` is applied to each batch's analyses in those processes, so it must be picklable.
    """

    def __init__(
        self, bundle: Path | None = None, kind: Kind | None = None, case: str | None = None
    ) -> None:
        self._assume = partial(assume, kind=kind, case=case)
        self._analyzer, self._parents = Analyzer.load(bundle), Parents()
        cases = self._analyzer.cases
        if case and bundle and case not in cases:
            known = ", ".join(cases) or "none"
            log.warning("The bundle has no models for the case %s. Its cases: %s.", case, known)
        self._pool: ProcessPoolExecutor | None = None
        # A precise model already runs on every core, on threads that would not survive a fork.
        precise = any(card["tier"] == "precise" for card in self._analyzer.describe()["models"])
        self._processes = 1 if precise else _cores()

    def run(
        self,
        paths: Iterable[Path],
        *,
        settings: InputSettings | None = None,
        on_bad: Callable[[BadRow], None] | None = None,
        then: Callable[[list[Analysis]], T],
        timed: bool = False,
        skip: int = 0,
    ) -> Iterator[T]:
        """The first `skip` messages are only remembered as parents."""
        pending: deque[Future[T]] = deque()
        for batch in read_batches(paths, settings, on_bad, timed=timed):
            messages, skip = (
                self._parents.link(self._assume(batch))[skip:],
                max(0, skip - len(batch)),
            )
            if not self._pool and self._processes > 1 and _is_full(messages):
                self._start_pool()
            if messages and self._pool and (START_METHOD == "fork" or self._started.done()):
                encoded = msgspec.json.encode(messages)  # several times faster than pickle
                pending.append(self._pool.submit(_work, encoded, then))
            elif messages:
                yield then(self._analyzer.analyze_linked(messages))
            backlog = BACKLOG * self._processes if batch else 0
            while pending and (len(pending) > backlog or pending[0].done()):
                yield pending.popleft().result()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def _start_pool(self) -> None:
        context, count = multiprocessing.get_context(START_METHOD), self._processes
        self._pool = ProcessPoolExecutor(count, context, _start_worker, (self._analyzer,))
        self._started, *_ = [self._pool.submit(os.getpid) for _ in range(count)]


def analyze_files(
    paths: Iterable[Path],
    *,
    bundle: Path | None = None,
    kind: Kind | None = None,
    case: str | None = None,
    settings: InputSettings | None = None,
    on_bad: Callable[[BadRow], None] | None = None,
    then: Callable[[list[Analysis]], T],
    timed: bool = False,
) -> Generator[T, None, None]:
    """`then` of each batch's analyses, in order."""
    with closing(Job(bundle, kind, case)) as job:
        yield from job.run(paths, settings=settings, on_bad=on_bad, then=then, timed=timed)


def read_batches(
    paths: Iterable[Path],
    settings: InputSettings | None = None,
    on_bad: Callable[[BadRow], None] | None = None,
    *,
    timed: bool = False,
) -> Iterator[list[Message]]:
    """An empty batch says to flush: the input has paused, has ended, or is about to raise."""
    paths = list(paths)
    messages: Iterable[Message | None] = read_messages(paths, settings, on_bad, timed=timed)
    if not all(Path(path).is_file() for path in paths):
        messages = _with_pauses(messages)
    batch, size = [], 0
    try:
        for message in messages:
            if message is None:
                yield from (batch, [])
                batch, size = [], 0
                continue
            batch.append(message)
            size += len(message.text)
            if len(batch) == BATCH_MESSAGES or size > BATCH_CHARACTERS:
                yield batch
                batch, size = [], 0
    except Exception:
        yield from (batch, [])
        raise
    yield from (batch, [])


def _is_full(batch: list[Message]) -> bool:
    return len(batch) == BATCH_MESSAGES or sum(len(m.text) for m in batch) > BATCH_CHARACTERS


def _with_pauses(messages: Iterable[Message | None]) -> Iterator[Message | None]:
    """The messages, with None wherever a batch is too slow to fill."""
    queue: Queue[Message | Exception | None] = Queue(BATCH_MESSAGES)

    def pump() -> None:
        try:
            for message in messages:
                queue.put(message)
            queue.put(None)
        except Exception as error:
            queue.put(error)

    Thread(target=pump, daemon=True).start()
    held, waited_s = 0, 0.0
    while True:
        began = monotonic()
        try:
            item = queue.get(timeout=max(0, PATIENCE_S - waited_s) if held else None)
        except Empty:
            held = 0
            yield None
            continue
        if item is None:
            return
        if isinstance(item, Exception):
            raise item
        waited_s = waited_s + monotonic() - began if held % BATCH_MESSAGES else 0.0
        held += 1
        yield item


def _cores() -> int:
    with suppress(AttributeError):  # only Linux says which cores this process may use
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _start_worker(analyzer: Analyzer) -> None:
    global _worker_analyzer
    _worker_analyzer = analyzer
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process ends the pool
    Thread(target=_exit_with_parent, daemon=True).start()
    gc.freeze()  # or each collection would walk the models, and copy their shared pages
    gc.set_threshold(100_000)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(encoded: bytes, then: Callable[[list[Analysis]], T]) -> T:
    return then(_worker_analyzer.analyze_linked(_MESSAGES.decode(encoded)))
