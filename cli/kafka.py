"""`fengxiang worker` and `fengxiang publish`."""

import sys
from typing import Annotated

import typer

from .inputs import Inputs, reads_files
from .options import BundleOption, CaseOption, ConfigOption, Files, KindOption, StateOption

app = typer.Typer()

BrokerOption = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Kafka. Default: 127.0.0.1:9092.")
]


@app.command()
def worker(
    state: StateOption,
    broker: BrokerOption = None,
    bundle: BundleOption = None,
    host: Annotated[str | None, typer.Option(help="Of the dashboard. Default: loopback.")] = None,
    port: Annotated[
        int | None, typer.Option(help="Of the dashboard. Default: 8400, or the next free one.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Analyse and count Kafka's input topics, exactly once. Start more workers to go faster."""
    import asyncio
    import gc
    import logging
    import signal
    from contextlib import suppress

    from ..stream.kafka import KafkaSettings, Worker
    from ..stream.web import HttpSettings

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.ERROR)
    logging.getLogger("fengxiang").setLevel(logging.INFO)
    logging.getLogger("fengxiang.stream.kafka.internals").setLevel(logging.WARNING)
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # in an outage, ten lines a second
    job = Worker(
        state,
        bundle=bundle,
        config=config,
        kafka=KafkaSettings.load(config, broker=broker),
        http=HttpSettings.load(config, host=host, port=port),
    )
    gc.freeze()  # or each collection would walk the models

    async def run() -> None:
        running = asyncio.create_task(job.run())
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        with suppress(asyncio.CancelledError):
            await running

    asyncio.run(run())


@app.command()
@reads_files
def publish(
    files: Files,
    inputs: Inputs,
    topic: Annotated[str, typer.Option(help="Such as microblog or finance.")],
    broker: BrokerOption = None,
    kind: KindOption = None,
    case: CaseOption = None,
    config: ConfigOption = None,
) -> None:
    """Send the messages in files to a Kafka topic, with their ids and times."""
    from ..stream import kafka
    from ..stream.files import read_batches
    from ..stream.records import assume

    batches = (
        assume(batch, kind.value if kind else None, case)
        for batch in read_batches(files, inputs.settings, inputs.on_bad)
    )
    settings = kafka.KafkaSettings.load(config, broker=broker)
    count = kafka.publish(batches, topic, settings, inputs.on_bad)
    print(f"Published {count:,} message{'s' * (count != 1)} to {topic}.", file=sys.stderr)
