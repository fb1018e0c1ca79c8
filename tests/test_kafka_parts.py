"""The worker's parts one by one, and each private name of Faust and aiokafka that it leans on."""

import asyncio
import inspect
import json
import re
import time
from contextlib import asynccontextmanager, closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiokafka import AIOKafkaClient, TopicPartition, errors
from faust.stores.base import SerializedStore
from hypothesis import given
from hypothesis import strategies as st

from fengxiang.stream import Analysis, Message
from fengxiang.stream.kafka import Worker, internals, monitor, publish, worker
from fengxiang.stream.kafka.batch import Batch
from fengxiang.stream.kafka.draft import Draft
from fengxiang.stream.kafka.fetching import Fetching
from fengxiang.stream.kafka.judge import Judge
from fengxiang.stream.kafka.replica import TOMBSTONE_S, Origin, Replica
from fengxiang.stream.kafka.span import Span
from fengxiang.stream.kafka.threads import Threads
from fengxiang.stream.kafka.transactions import Output, Writer
from fengxiang.stream.reading import InputSettings
from fengxiang.stream.state import MemoryStore, RocksStore
from fengxiang.stream.web import HttpSettings
from tests.kafka_cluster import PATIENCE_S, get, stored_messages, wait_for

ORIGIN = Origin(1, "one")


@given(
    st.lists(st.tuples(st.integers(1, 3), st.integers(0, 9), st.integers(0, 9)), max_size=120),
    st.integers(0, 120),
)
def test_a_new_owner_links_replies_as_the_old_one_would_have(stream, crash):
    offsets = [sum(gap for gap, *_ in stream[: n + 1]) for n in range(len(stream))]

    def link(threads, rows):
        messages = [Message(f"#{n}", str(stream[n][1]), parent_id=str(stream[n][2])) for n in rows]
        for row, message in zip(rows, messages, strict=True):
            threads.link(message, offsets[row])
        return [message.parent_text for message in messages]

    old, new = Threads(partitions=12_500), Threads(partitions=12_500)  # a window of 8
    before, after = range(len(stream))[:crash], range(len(stream))[crash:]
    link(old, before)
    link(new, [row for row in before if old.oldest is not None and offsets[row] >= old.oldest])
    assert link(new, after) == link(old, after)


def test_an_answered_post_outlives_the_window_but_not_for_ever():
    threads = Threads(partitions=1000)  # a window of 100
    threads.link(Message("热帖", "hot"), 0)
    threads.link(Message("冷帖", "cold"), 1)
    replies = {offset: Message("顶", parent_id="hot") for offset in range(50, 1200, 50)}
    for offset, reply in replies.items():
        threads.link(reply, offset)
        if offset == 200:
            threads.link(late := Message("顶", parent_id="cold"), 201)
            assert late.parent_text is None
    assert (replies[1000].parent_text, replies[1100].parent_text) == ("热帖", None)


def test_small_batches_share_a_call_of_the_models_and_keep_their_own_results():
    calls = []

    def analyze_linked(messages):
        calls.append(len(messages))
        if any(message.text == "毒" for message in messages):
            raise ValueError
        return [Analysis(m.id, m.time, m.text) for m in messages]

    def batch(texts):
        fields = {"topic": "t", "partition": 0, "timestamp": 0, "headers": ()}
        records = [
            SimpleNamespace(**fields, offset=n, value=t.encode()) for n, t in enumerate(texts)
        ]
        return Batch(records, "t/0", None, Threads(1), 0)

    async def compute(function, *arguments):
        await asyncio.sleep(0)
        function(*arguments)

    async def scenario():
        analyzer = SimpleNamespace(analyze_linked=analyze_linked)
        judge = Judge(SimpleNamespace(compute=compute), analyzer, InputSettings(), [])
        await asyncio.gather(*(judge.analyse(each, 6) for each in batches))

    batches = [batch("甲乙"), batch("丙{毒丁"), batch("戊")]
    asyncio.run(scenario())
    assert calls[0] == 5 and calls[-1] == 1
    texts = ["".join(json.loads(value)["text"] for _, value in b.analyses) for b in batches]
    assert texts == ["甲乙", "丙丁", "戊"]
    assert [[key for key, _ in b.dead] for b in batches] == [[], [b"t-0-1", b"t-0-2"], []]


KEYS = st.binary(min_size=1, max_size=1).map(lambda key: bytes([key[0] % 8]))
CHANGES = st.dictionaries(KEYS, st.none() | st.binary(max_size=2))


@given(CHANGES, st.lists(CHANGES, max_size=3), KEYS, KEYS)
def test_a_draft_reads_as_if_it_had_been_written(first, later, start, end):
    committed, written = MemoryStore(), MemoryStore()
    committed.write(first)
    draft = Draft(committed)
    for store in (draft, written):
        for change_set in later if store is draft else (first, *later):
            store.write(change_set)
    assert draft.get(start) == written.get(start)
    assert list(draft.scan(start, end)) == list(written.scan(start, end))
    committed.write(draft.changes)
    assert list(committed.scan(b"", b"\xff")) == list(written.scan(b"", b"\xff"))


def changes(start, lag, *pairs, age_s=0):
    stamp = (time.time() - age_s) * 1000
    records = [
        SimpleNamespace(offset=start + n, key=key, value=value, timestamp=stamp)
        for n, (key, value) in enumerate(pairs)
    ]
    return Span(start, start + len(pairs) + 1, records, lag)


def test_a_replica_shows_whole_change_sets_and_never_goes_back(tmp_path):
    with closing(RocksStore(tmp_path)) as store:
        replica = Replica(store, tmp_path, ORIGIN)
        replica.follow(changes(0, 5, (b"a", b"1"), (b"b", b"1")))
        assert dict(replica.rows()) == {}
        replica.follow(changes(3, 0, (b"a", b"2"), (b"b", None)))
        replica.follow(changes(0, 0, (b"a", b"1")))  # fetched twice
        replica.write({b"a": b"stale"}, end=3)  # its own, finished after a freeze
        reopened = Replica(store, tmp_path, ORIGIN)
        assert (dict(reopened.rows()), reopened.next) == ({b"a": b"2"}, 6)


def test_a_replica_that_may_have_missed_deletions_starts_afresh(tmp_path):
    with closing(RocksStore(tmp_path)) as store:
        Replica(store, tmp_path, ORIGIN).follow(changes(0, 0, (b"a", b"1"), age_s=TOMBSTONE_S))
        reopened = Replica(store, tmp_path, ORIGIN)
        assert (dict(reopened.rows()), reopened.next) == ({}, 0)


def test_a_transaction_that_loses_a_batch_is_not_committed(cluster):
    small, plain = f"{cluster.name}.small", f"{cluster.name}.plain"
    cluster.create(small, 1, max_message_bytes=1000)
    cluster.create(plain, 1)

    async def attempt(*outputs):
        writer = Writer(cluster.settings, TopicPartition("source", 0))
        try:
            await writer.fence()
            await writer.commit(outputs)
        finally:
            await writer.close()

    with pytest.raises(errors.MessageSizeTooLargeError):
        asyncio.run(
            attempt(Output(plain, 0, [(None, b"1")]), Output(small, 0, [(None, bytes(2000))]))
        )
    asyncio.run(attempt(Output(plain, 0, [(None, b"2")])))
    wait_for(lambda: cluster.output("plain"), "the second transaction")
    assert cluster.output("plain") == [2]


def test_a_writer_that_is_fenced_between_two_sends_fails_with_a_kafka_error(cluster):
    cluster.create(topic := f"{cluster.name}.plain", 1)

    async def attempt():
        writer = Writer(cluster.settings, TopicPartition("source", 0))

        def records():
            writer._producer._txn_manager.fatal_error(errors.ProducerFenced())
            yield None, b"1"

        try:
            await writer.fence()
            await writer.commit([Output(topic, 0, records())])
        finally:
            await writer.close()

    with pytest.raises(errors.KafkaError):
        asyncio.run(attempt())


@pytest.mark.parametrize(
    "ours",
    [
        internals.App,
        internals.Consumer,
        internals.Thread,
        internals.Table,
        internals.Tables,
        internals.Store,
    ],
)
def test_each_override_still_overrides(ours):
    own = {"_in_thread", "_watchdog", "_refuse", "settle", "end_offset", "first_offset"}
    theirs = SerializedStore if ours is internals.Store else ours.__base__
    methods = {name for name, value in vars(ours).items() if inspect.isfunction(value)} - own
    assert methods and all(hasattr(theirs, name) for name in methods)


def test_private_names_are_used_in_one_module_for_each_library():
    folder = Path(internals.__file__).parent
    private = re.compile(r"(?<!\bself)(?<!super\(\))\._(?!_|replace\b)\w+")
    users = {p.name for p in folder.glob("*.py") if private.search(p.read_text("utf-8"))}
    assert users == {"internals.py", "fetching.py"}


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not await asyncio.to_thread(condition):
            await asyncio.sleep(0.1)


@asynccontextmanager
async def embedded(cluster, monkeypatch):
    """A worker in this process, and its Faust app."""
    apps, build = [], worker.build_app
    monkeypatch.setattr(worker, "build_app", lambda *a: apps.append(build(*a)) or apps[-1])
    job = Worker(cluster.state(0), kafka=cluster.settings, http=HttpSettings(port=0))
    running = asyncio.create_task(job.run())
    try:
        await until(lambda: job.url and get(f"{job.url}/readyz")[0] == 200)
        yield job, apps[0]
    finally:
        running.cancel()
        await asyncio.wait([running])


def test_a_leader_whose_request_for_metadata_failed_asks_again(cluster, monkeypatch, caplog):
    """As when the broker goes down while the worker subscribes: the assignor knows no topic."""
    update = AIOKafkaClient._metadata_update

    async def unanswered_until_the_assignor_has_failed(self, metadata, topics):
        subscribed = {cluster.microblog, f"{cluster.name}.changelog"} <= set(topics or ())
        if subscribed and "KeyError" not in caplog.text:
            return False
        return await update(self, metadata, topics)

    async def scenario():
        async with embedded(cluster, monkeypatch):
            await asyncio.to_thread(
                publish, [[Message("你好", "1")]], cluster.microblog, cluster.settings, print
            )
            await until(lambda: stored_messages(cluster.state(0)) == 1)

    monkeypatch.setattr(
        AIOKafkaClient, "_metadata_update", unanswered_until_the_assignor_has_failed
    )
    asyncio.run(scenario())
    assert f"KeyError('{cluster.name}.changelog')" in caplog.text


def test_the_private_names_do_what_they_are_used_for(cluster, monkeypatch, caplog):
    async def count(number):
        message = Message("你好", str(number))
        await asyncio.to_thread(publish, [[message]], cluster.microblog, cluster.settings, print)
        await until(lambda: stored_messages(cluster.state(0)) == number)

    async def scenario():
        async with embedded(cluster, monkeypatch) as (job, app):
            client = app.reader._client
            assert client._fetcher._isolation_level == 1

            await count(1)
            table = app.tables["aggregates"]
            assert table.changelog_topic_name == f"{cluster.name}.changelog"
            assert b'"messages":1' in table[b"~meta"] and b"~meta" in list(table)
            with pytest.raises(TypeError):
                table.data[b"~meta"] = b""

            # Faust would drop every span below this offset.
            app.reader._read_offset.update(dict.fromkeys(app.reader.assignment(), 10**9))
            await count(2)

            # A span that is fetched and never arrives is fetched again.
            fetch, calls, lost = Fetching.spans, [], []

            async def losing(*arguments):
                calls.append(arguments)
                spans = await fetch(*arguments)
                if not lost and any(
                    s.records and tp.topic == cluster.microblog for tp, s in spans.items()
                ):
                    return lost.append(spans) or {}
                return spans

            monkeypatch.setattr(Fetching, "spans", losing)
            await until(lambda: calls)
            await count(3)
            assert lost

            # With no fetch to collect a coordinator's error, the watchdog does.
            app.reader.stop_flow()
            await asyncio.sleep(1)
            client._coordinator._pending_exception = errors.KafkaError("parked")
            await until(lambda: "parked" in caplog.text)

            assert (await asyncio.to_thread(get, f"{job.url}/healthz"))[0] == 200
            monkeypatch.setattr(monitor, "STUCK_S", 1)
            for page in ("healthz", "readyz"):
                await until(lambda p=page: "has not moved" in get(f"{job.url}/{p}")[1])
                assert (await asyncio.to_thread(get, f"{job.url}/{page}"))[0] == 503

    asyncio.run(scenario())
    assert len(cluster.output("analyses", "read_uncommitted")) == 3
