"""The library inside your own consumer: analyses on standard output, counts in a state folder.

python examples/confluent_consumer.py 127.0.0.1:9092 microblog my-state
"""

import signal
import sys
from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec
from confluent_kafka import Consumer
from confluent_kafka import Message as Record

from fengxiang.models.errors import FengxiangError
from fengxiang.stream import Analyzer, Engine, Message
from fengxiang.stream.reading import parse_payload

broker, topic, state = sys.argv[1:]
analyzer = Analyzer.load()
consumer = Consumer(
    {
        "bootstrap.servers": broker,
        "group.id": f"{topic}-example",
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
    }
)
consumer.subscribe([topic])
signal.signal(signal.SIGTERM, signal.default_int_handler)


def read(records: list[Record]) -> Iterator[Message]:
    for record in records:
        place = f"{topic}-{record.partition()}-{record.offset()}"
        time = datetime.fromtimestamp(record.timestamp()[1] / 1000, UTC)
        try:
            yield parse_payload(record.value() or b"", time=time, fallback_id=place)
        except FengxiangError as error:
            print(f"{place}: {error}", file=sys.stderr)


try:
    with Engine(state) as engine:
        while True:
            records = [record for record in consumer.consume(1000, 1) if not record.error()]
            analyses = analyzer.analyze(read(records), kind="microblog")
            update = engine.add(analyses) if records else engine.idle()
            sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(analyses))
            sys.stdout.flush()
            for alert in update.alerts:
                print(f"{alert.status}: {alert.sentence}", file=sys.stderr)
            if records:  # last: after a crash the batch comes again, and its ids count once
                consumer.commit(asynchronous=False)
except KeyboardInterrupt:
    pass
finally:
    consumer.close()
