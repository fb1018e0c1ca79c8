"""The Faust app: two agents and a table, with a lane for each partition that it is given."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any

import faust
from aiokafka import TopicPartition
from faust.types import TP

from .fetching import Wanted
from .internals import App, Spans, Table, Tables
from .lane import Lane
from .replica import Replica
from .settings import KafkaSettings
from .span import Span

HANDOVER_S = 10
COMMITS_AT_ONCE = 16


def build_app(
    settings: KafkaSettings,
    replica: Replica,
    lanes: dict[TopicPartition, Lane],
    new_lane: Callable[[TopicPartition], Lane],
    fail: Callable[[BaseException], None],
) -> App:
    app = App(
        settings.name,
        loop=asyncio.get_running_loop(),
        broker=[f"kafka://{broker}" for broker in settings.brokers],
        broker_client_id=settings.name,
        broker_credentials=_credentials(settings),
        broker_session_timeout=settings.session_timeout_s,
        broker_heartbeat_interval=min(1, settings.session_timeout_s / 4),
        broker_max_poll_interval=300,
        consumer_auto_offset_reset="earliest",
        # aiokafka asks again only after this, even if it got no answer. Until then a leader that
        # joined in an outage would know of no topic, and could assign nothing.
        consumer_metadata_max_age_ms=5000,
        recovery_consistency_check=False,  # the replica may be past the end that Faust saw
        stream_wait_empty=False,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,  # it would show the table to anyone, on every interface
        env_prefix="FENGXIANG_FAUST",  # a host's BROKER_URL or APP_DATADIR is not meant for us
        GlobalTable=Table,
        TableManager=Tables,
    )
    inputs = settings.inputs
    changelog = TopicPartition(settings.topic("changelog"), 0)

    def topic(*names: str) -> Any:
        return app.topic(*names, schema=Spans(key_serializer="raw"), acks=False, allow_empty=True)

    async def handle(stream: Any) -> None:
        async for event in stream.events():
            tp = TopicPartition(*event.message.tp)
            if lane := lanes.get(tp):
                await lane.handle(event.value)
            event.value.records.clear()  # Faust keeps each agent's last event
            app.reader.settle(tp)

    def follow(span: Span) -> None:
        try:
            replica.follow(span)
        except Exception as error:  # Faust would log it and go on
            fail(error)
        app.reader.settle(changelog)

    app.agent(topic(*inputs), name="analyse", concurrency=COMMITS_AT_ONCE)(handle)
    app.agent(topic(settings.topic("digests")), name="count")(handle)
    app.GlobalTable(
        "aggregates",
        partitions=1,
        changelog_topic=topic(changelog.topic),
        recovery_buffer_size=1,
        options={"replica": replica, "on_span": follow},
    )

    def wanted() -> Wanted:
        """The digests come before the inputs: they have waited a round already."""
        ordered = sorted(lanes.values(), key=lambda lane: lane.tp.topic in inputs)
        return {changelog: (replica.next, None)} | {
            lane.tp: (lane.next, lane.limit) for lane in ordered if lane.next is not None
        }

    app.wanted = wanted

    @app.on_partitions_revoked.connect
    async def revoked(*_: Any, **__: Any) -> None:
        await finish(lanes.values())

    @app.on_partitions_assigned.connect  # type: ignore[arg-type]
    async def assigned(_: Any, partitions: set[TP], **__: Any) -> None:
        owned = {TopicPartition(*tp) for tp in partitions} - {changelog}
        await asyncio.gather(*(lanes.pop(tp).close() for tp in lanes.keys() - owned))
        lanes.update({tp: new_lane(tp) for tp in owned - lanes.keys()})

    return app


async def finish(lanes: Iterable[Lane]) -> None:
    if waits := [asyncio.create_task(lane.finish()) for lane in lanes]:
        await asyncio.wait(waits, timeout=HANDOVER_S)


def _credentials(settings: KafkaSettings) -> Any:
    context = settings.ssl_context()
    if settings.username:
        return faust.SASLCredentials(
            username=settings.username,
            password=settings.password,
            mechanism=settings.sasl_mechanism,
            ssl_context=context,
        )
    return faust.SSLCredentials(context) if context else None
