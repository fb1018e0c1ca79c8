"""Some records of one input partition, and what they become."""

from collections.abc import Iterable, Sequence

import msgspec
from aiokafka import ConsumerRecord

from ...models.errors import FengxiangError
from ..reading import InputSettings
from ..records import Analysis, Kind, Message
from ..state import digest
from .feed import to_message
from .threads import Threads
from .transactions import RECORD_BYTES, Record

PAYLOAD_BYTES = 100_000  # of a dead letter
DIGEST_BYTES = 4 << 20
TOO_LARGE = f"its analysis is over Kafka's limit of {RECORD_BYTES:,} bytes"

encode = msgspec.json.Encoder().encode


class Batch:
    """Records before the offset `committed` only restore the threads."""

    def __init__(
        self,
        records: Sequence[ConsumerRecord],
        source: str,
        kind: Kind | None,
        threads: Threads,
        committed: int,
    ) -> None:
        self.records, self._source = records, source
        self._kind: Kind | None = kind
        self._threads, self._committed = threads, committed
        self._origins: list[ConsumerRecord] = []  # of the messages
        self.analyses: list[Record] = []
        self.dead: list[Record] = []
        self.digests: list[Record] = []
        self.rate = 0.0  # records a second, once it is analysed

    def read(self, inputs: InputSettings) -> list[Message]:
        messages = []
        for record in self.records:
            if record.value is None:
                continue  # a compacted topic's deletion is no message
            is_new = record.offset >= self._committed
            try:
                message = to_message(record, self._kind, inputs)
            except Exception as error:
                if is_new:
                    self.dead.append(_dead_letter(record, error))
                continue
            self._threads.link(message, record.offset)
            if is_new:
                self._origins.append(record)
                messages.append(message)
        return messages

    def write(self, results: Iterable[Analysis | Exception], watch: Sequence[str]) -> None:
        """Takes a result for each message that `read` gave."""
        analyses = []
        for record, result in zip(self._origins, results, strict=True):
            if isinstance(result, Exception):
                self.dead.append(_dead_letter(record, result))
            elif len(value := encode(result)) + len(key := f"{result.id}".encode()) > RECORD_BYTES:
                self.dead.append(_dead_letter(record, FengxiangError(TOO_LARGE)))
            else:
                analyses.append(result)
                self.analyses.append((key, value))
        if analyses:
            self._digest(analyses, watch)

    def _digest(self, analyses: list[Analysis], watch: Sequence[str]) -> None:
        value = digest(analyses, self._source, watch)
        if len(value) > DIGEST_BYTES and (half := len(analyses) // 2):
            self._digest(analyses[:half], watch)
            self._digest(analyses[half:], watch)
        else:
            self.digests.append((None, value))


def _dead_letter(record: ConsumerRecord, error: Exception) -> Record:
    letter = {
        "reason": (str(error) if isinstance(error, FengxiangError) else ascii(error))[:1000]
        .encode(errors="backslashreplace")
        .decode(),
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "value": (record.value or b"")[:PAYLOAD_BYTES].decode(errors="backslashreplace"),
    }
    return f"{record.topic}-{record.partition}-{record.offset}".encode(), encode(letter)
