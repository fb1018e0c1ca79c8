"""The analyzer that programs embed, and that every driver runs."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from threading import Lock, Thread
from typing import Any, Self

import msgspec

from ..export.bundle import MANIFEST, Bundle, locate
from ..models.errors import FengxiangError
from .parents import Parents
from .pipeline import Pipeline
from .reading import to_message
from .records import Analysis, Kind, Message, assume

CHECK_EVERY_S = 1.0
IDLE_S = 5.0

log = logging.getLogger(__name__)

Input = str | Mapping[str, Any] | Message


class Analyzer:
    """Safe to share between threads, and to send to other processes, which load it again.

    It follows its bundle folder: a newly promoted version is loaded in the background, and takes
    over between two calls.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._seen = self._stamp()
        self._pipeline = self._open()
        self._parents = Parents()
        self._checked = time.monotonic()
        self._loading = Lock()

    @classmethod
    def load(cls, bundle: str | Path | None = None) -> Self:
        """Without a bundle, the starter bundle."""
        return cls(locate(bundle).absolute())

    def __reduce__(self) -> tuple[type[Self], tuple[Path]]:
        return type(self), (self.path,)

    @property
    def version(self) -> str:
        return self._pipeline.bundle.version

    @property
    def cases(self) -> list[str]:
        """The cases that have models of their own."""
        return sorted({card.case for card, _ in self._pipeline.bundle.parts if card.case})

    def analyze(
        self, messages: Iterable[Input], kind: Kind | None = None, case: str | None = None
    ) -> list[Analysis]:
        """One analysis for each message, in order. `kind` and `case` fill in what one lacks."""
        if isinstance(messages, str | bytes | Mapping | Message) or hasattr(messages, "columns"):
            raise FengxiangError(
                'Give a list of messages: [text] for one, or frame.to_dict("records") for a table.'
            )
        if kind not in (None, "microblog", "finance"):
            raise FengxiangError(f"The kind is microblog or finance, not {kind!r}.")
        batch = assume(list(map(to_message, messages)), kind, case)
        return self.analyze_linked(self._parents.link(batch))

    async def analyze_async(
        self, messages: Iterable[Input], kind: Kind | None = None, case: str | None = None
    ) -> list[Analysis]:
        """`analyze` on a thread, leaving the event loop free."""
        return await asyncio.to_thread(self.analyze, messages, kind, case)

    def analyze_linked(self, messages: Sequence[Message]) -> list[Analysis]:
        """For drivers that fill in `parent_text` themselves. Nothing is remembered."""
        self._follow()
        return list(self._pipeline.analyze(messages))

    def refresh(self) -> bool:
        """Loads the folder's live version now. One that cannot be served is logged and refused."""
        with self._loading:
            self._seen = self._stamp()
            try:
                self._pipeline = self._open(self._pipeline)
            except Exception as error:  # whatever is wrong with it, the old one still serves
                log.error("Refused the new bundle, and kept %s: %s", self.version, error)
                return False
            log.info("Serving bundle %s", self.version)
            return True

    def labels(self, task: str) -> list[list[str]]:
        """The labels that each of a task's models gives."""
        return [list(model.labels) for model in self._pipeline.models.get(task, {}).values()]

    def describe(self) -> dict[str, Any]:
        """The bundle's models, and what they have learned: topics, factor words, target terms."""
        pipeline = self._pipeline
        learned: dict[str, list[Any]] = defaultdict(list, topics=[], factors=[])
        for card, _ in pipeline.bundle.parts:
            model = pipeline.models[card.task][card.case or card.kind]
            for key, items in msgspec.to_builtins(model.describe()).items():
                for item in items:
                    record = item if isinstance(item, dict) else {"word": item}
                    learned[key].append({"case": card.case} | record if card.case else record)
        cards = msgspec.to_builtins([card for card, _ in pipeline.bundle.parts])
        return {"bundle": self.version, "models": cards, **learned}

    def _follow(self) -> None:
        now = time.monotonic()
        if (unchecked_s := now - self._checked) < CHECK_EVERY_S:
            return
        self._checked = now
        if self._stamp() != self._seen and not self._loading.locked():
            if unchecked_s > IDLE_S:  # the old version may have been withdrawn hours ago
                self.refresh()
            else:
                Thread(target=self.refresh, name="fengxiang-bundle").start()

    def _open(self, earlier: Pipeline | None = None) -> Pipeline:
        """A first message proves the models, and loads the dictionary before any fork."""
        pipeline = Pipeline(Bundle.open(self.path), earlier)
        next(pipeline.analyze([Message("平台要负责,出口增长", quote="司机无罪")]))
        return pipeline

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = (self.path / MANIFEST).stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns
