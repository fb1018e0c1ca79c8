"""`publish` and `worker` on Apache Kafka, as an operator meets them."""

import json
import os
import random
import re
import resource
import subprocess
import sys
import time
from collections import Counter
from datetime import datetime, timedelta
from importlib.resources import files
from pathlib import Path
from unittest.mock import patch

import confluent_kafka as kafka
import msgspec
import pytest
from confluent_kafka.admin import AdminClient

from fengxiang.export.build import export
from fengxiang.export.bundle import STARTER
from fengxiang.models.errors import FengxiangError
from fengxiang.stream import Analyzer, Engine, Message
from fengxiang.stream.kafka import KafkaSettings, publish, read_topic
from fengxiang.stream.state import RocksStore, State
from tests.broker import PASSWORD, USER, free_port
from tests.kafka_cluster import Cluster, difference, stored_counts, stored_messages, wait_for
from tests.made import fengxiang_command

SAMPLE = {k: str(files("fengxiang.stream") / f"sample/{k}.jsonl") for k in ("microblog", "finance")}
EXAMPLES = Path(__file__).parent.parent / "examples"


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def publish_sample(cluster):
    for kind, path in SAMPLE.items():
        with patch.dict(os.environ, cluster.environment):
            fengxiang_command("publish", path, "--topic", getattr(cluster, kind))


def produce(cluster, topic, values, options=None, **record):
    producer = kafka.Producer(cluster.client | (options or {}))
    for value in values:
        producer.produce(topic, value, **record)
    assert producer.flush(120) == 0


def metric(text, name):
    return sum(map(float, re.findall(rf"^{name}(?:{{.*}})? (\S+)$", text, re.MULTILINE)))


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replayed")
    fengxiang_command("replay", *SAMPLE.values(), "--state", folder)
    return folder


@pytest.mark.parametrize(("partitions", "workers"), [(1, 1), (8, 3)])
def test_the_results_are_those_of_analyze_and_replay(cluster, replayed, partitions, workers):
    cluster.options["partitions"] = partitions
    publish_sample(cluster)
    for number in range(workers):
        cluster.start(number)
    expected = lines(fengxiang_command("analyze", *SAMPLE.values()))
    cluster.wait_until_counted(len(expected))

    analyses = cluster.output("analyses", "read_uncommitted" if workers == 1 else "read_committed")
    assert not difference(analyses, expected)
    query = ("query", "--by", "kind", "--window", "1d", "--json", "--state")
    recount = Counter((analysis["time"][:10], analysis["kind"]) for analysis in analyses)
    for number in range(workers):
        assert stored_counts(cluster.state(number)) == stored_counts(replayed)
        rows = lines(fengxiang_command(*query, cluster.state(number)))
        assert {(row["window"][:10], row["key"]): row["count"] for row in rows} == recount

    def days():
        windows = {w["id"]: w for w in cluster.output("aggregates") if w["size"] == "1d"}
        counts = {w["window"][:10]: w["counts"]["kind"] for w in windows.values()}
        return {(day, kind): n for day, kinds in counts.items() for kind, n in kinds.items()}

    today = datetime.now().isoformat()[:10]
    past = {key: count for key, count in recount.items() if key[0] < today}
    wait_for(lambda: past.items() <= days().items(), "every day's window")
    with State.open(replayed) as state:
        alerts = {alert.id for alert in state.alerts() if alert.window.isoformat() < today}
    wait_for(lambda: alerts <= {alert["id"] for alert in cluster.output("alerts")}, "the alerts")

    wait_for(lambda: all(map(cluster.ready, range(workers))), "/readyz")
    pages = [cluster.get(number, "/metrics")[1] for number in range(workers)]
    assert sum(metric(page, "fengxiang_analysed_total") for page in pages) == len(expected)
    assert metric(pages[-1], "fengxiang_cluster_messages_total") == len(expected)
    assert metric(pages[-1], "fengxiang_cluster_drift") > 0
    assert [cluster.get(0, path)[0] for path in ("/", "/healthz", "/table")] == [200, 200, 404]
    assert [cluster.stop(number) for number in range(workers)] == [0] * workers
    assert "Traceback" not in cluster.log(0)
    assert fengxiang_command(*query, cluster.state(0)) == fengxiang_command(*query, replayed)


def test_a_worker_takes_a_promoted_bundle_and_loses_nothing(cluster, tmp_path):
    live = tmp_path / "live"
    old = export([Path(__file__).parent / "formats/1/bundle"], live).version
    cluster.start(0, FENGXIANG_BUNDLE=str(live))
    sent = []

    def versions():
        posts = [Message("平台就没有责任吗", str(len(sent) + n)) for n in range(20)]
        publish([posts], cluster.microblog, cluster.settings, print)
        sent.extend(post.id for post in posts)
        cluster.wait_until_counted(len(sent))
        return {analysis["bundle"] for analysis in cluster.output("analyses")}

    assert versions() == {old}
    new = export([STARTER], live).version
    wait_for(lambda: versions() == {old, new}, "the new bundle")
    assert f'fengxiang_bundle_info{{version="{new}"}}' in cluster.get(0, "/metrics")[1]
    assert sorted(analysis["id"] for analysis in cluster.output("analyses")) == sorted(sent)


def test_a_backlog_larger_than_a_fetch_is_counted_and_restored(cluster):
    chance, now = random.Random(0), datetime.now().astimezone()
    texts = [
        "".join(chr(chance.randrange(0x4E00, 0x9FA5)) for _ in range(300)) for _ in range(2000)
    ]
    posts = [Message(text, str(n), now - timedelta(minutes=n)) for n, text in enumerate(texts)]
    publish([posts], cluster.microblog, cluster.settings, print)
    for number in (0, 1):
        cluster.start(number)
        cluster.wait_until_counted(len(posts))
    assert sum(len(r.value()) for r in cluster.records(f"{cluster.name}.digests")) > 2 << 20
    assert stored_messages(cluster.state(1)) == len(posts)
    assert stored_counts(cluster.state(1)) == stored_counts(cluster.state(0))


def test_odd_records_cost_no_other_message(cluster):
    cluster.create(cluster.microblog, 3, cleanup_policy="compact")
    cluster.create(cluster.finance, 5)
    huge = json.dumps({"text": "\x01" * 100_000 + "出口" * 70_000}, ensure_ascii=False)
    bad = [b'{"text": ', b'{"id": 1}', b'{"text": "x", "time": "never"}']
    produce(cluster, cluster.microblog, [*bad, None, "只有文字"], key="k", partition=2)
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        value = json.dumps({"id": codec, "text": "出口增长" * 50})
        produce(cluster, cluster.finance, [value], {"compression.type": codec})
    produce(cluster, cluster.finance, [huge], {"message.max.bytes": 2 << 20}, partition=0)
    cluster.start(0)
    cluster.wait_until_counted(5)
    wait_for(lambda: len(cluster.output("dead-letters")) == 4, "the dead letters")

    analyses = {analysis["id"]: analysis for analysis in cluster.output("analyses")}
    assert analyses.keys() == {"gzip", "snappy", "lz4", "zstd", f"{cluster.microblog}-2-4"}
    plain = analyses[f"{cluster.microblog}-2-4"]
    assert (plain["kind"], analyses["lz4"]["kind"]) == ("microblog", "finance")
    assert abs(datetime.fromisoformat(plain["time"]).timestamp() - time.time()) < 3600
    letters = cluster.output("dead-letters")
    assert [
        (letter["partition"], letter["offset"], letter["value"].encode())
        for letter in letters
        if letter["topic"] == cluster.microblog and letter["reason"]
    ] == [(2, offset, value) for offset, value in enumerate(bad)]
    assert any("over Kafka's limit" in letter["reason"] for letter in letters)
    assert metric(cluster.get(0, "/metrics")[1], "fengxiang_dead_letters_total") == 4
    wait_for(lambda: "New dead letters" in cluster.log(0), "a word in the log")


def test_publish_keeps_threads_together_and_old_messages_alive(cluster):
    cluster.options["partitions"] = 8
    old = datetime.fromisoformat("2011-01-06T16:06:01+08:00")
    posts = [Message("帖子", f"p{n}", old) for n in range(20)]
    replies = [Message("回复", f"r{n}", old, parent_id=f"p{n}") for n in range(20)]
    nested = [Message("再回复", f"n{n}", old, parent_id=f"r{n}") for n in range(20)]
    refused = []
    assert publish([posts], cluster.microblog, cluster.settings, refused.append) == 20
    too_long = Message("长" * 340_000, "long")
    batches = [replies, [], [too_long, *nested]]
    assert publish(batches, cluster.microblog, cluster.settings, refused.append) == 40
    assert [row.line for row in refused] == [21]

    records = cluster.records(cluster.microblog)
    homes = {(record.key()[1:], record.partition()) for record in records}
    assert len(homes) == 20 and len({partition for _, partition in homes}) > 3
    assert all(abs(record.timestamp()[1] / 1000 - time.time()) < 3600 for record in records)
    assert {json.loads(record.value())["time"] for record in records} == {old.isoformat()}


def test_a_time_range_is_read_back(cluster):
    times = [datetime.fromisoformat(f"2021-03-0{day}T00:00+08:00") for day in range(1, 6)]
    messages = [Message(f"第{n}天", f"m{n}", t, parent_id="m0") for n, t in enumerate(times)]
    publish([messages], cluster.microblog, cluster.settings, print)
    produce(cluster, cluster.microblog, [b"{"])
    bad = []
    found = read_topic(cluster.settings, cluster.microblog, times[1], times[3], None, bad.append)
    assert [(m.id, m.kind, m.parent_text) for m in found] == [
        (id, "microblog", "第0天") for id in ("m1", "m2")
    ]
    assert len(bad) == 1
    with pytest.raises(FengxiangError, match="has no topic"):
        next(read_topic(cluster.settings, f"{cluster.name}-missing"))


def test_sasl_over_tls(cluster):
    login = {"username": USER, "password": PASSWORD, "ca_file": str(cluster.broker.certificate)}
    cluster.options |= login | {"broker": cluster.broker.secure_address}
    publish([[Message("你好", "1")]], cluster.microblog, cluster.settings, print)
    cluster.start(0)
    cluster.start(1, FENGXIANG_KAFKA_PASSWORD="not-the-password")
    assert cluster.exit_status(1) == 1
    assert "refused the login" in cluster.log(1)
    cluster.wait_until_counted(1)
    assert PASSWORD not in cluster.log(0) + repr(cluster.settings)
    assert "not-the-password" not in cluster.log(1)
    untrusting = msgspec.structs.replace(cluster.settings, ca_file=None, tls=True)
    with pytest.raises(FengxiangError, match="not trusted"):
        publish([], cluster.microblog, untrusting, print)


def test_without_a_broker_publish_fails_and_workers_wait(cluster):
    cluster.options["broker"] = f"127.0.0.1:{free_port()}"
    with pytest.raises(FengxiangError, match="Cannot reach Kafka"):
        publish([], "microblog", cluster.settings, print)
    for number in (0, 1):  # both on the default port
        cluster.start(number, FENGXIANG_HTTP_PORT="8400")
    for number in (0, 1):
        wait_for(lambda n=number: "Cannot reach Kafka" in cluster.log(n), "a warning")
        assert "http://127.0.0.1:84" in cluster.log(number)
        assert [cluster.get(number, path)[0] for path in ("/healthz", "/readyz")] == [200, 503]
    assert (cluster.stop(0), cluster.stop(1)) == (0, 0)


def test_in_an_outage_a_worker_says_so_and_can_still_be_stopped(cluster):
    cluster.start(0)
    wait_for(lambda: "Ready, with" in cluster.log(0), "a word in the log")
    cluster.broker.kill()
    try:
        wait_for(lambda: "no answer from Kafka" in cluster.get(0, "/readyz")[1], "/readyz to fail")
        wait_for(lambda: "WARNING Not ready" in cluster.log(0), "a warning")
        assert cluster.stop(0) == 0
    finally:
        cluster.broker.start()


def test_reading_starts_at_the_first_record_that_retention_has_left(cluster):
    cluster.create(cluster.microblog, 1)
    produce(cluster, cluster.microblog, ["一", "二", "三"])
    admin = AdminClient(cluster.client)
    [deleted] = admin.delete_records([kafka.TopicPartition(cluster.microblog, 0, 2)]).values()
    deleted.result()
    cluster.start(0)
    cluster.wait_until_counted(1)
    assert [analysis["text"] for analysis in cluster.output("analyses")] == ["三"]


def test_a_folder_that_cannot_be_used_is_refused_and_left_alone(cluster, replayed):
    def refusal(cluster, folder):
        number = len(list(cluster.folder.glob("worker-*")))
        cluster.state(number).symlink_to(folder)
        cluster.start(number)
        assert cluster.exit_status(number) == 1
        assert "Traceback" not in cluster.log(number)
        return cluster.log(number)

    publish_sample(cluster)
    cluster.start(0)
    cluster.wait_until_counted(len(lines(fengxiang_command("analyze", *SAMPLE.values()))))
    counts = stored_counts(replayed)
    assert "another replay or worker" in refusal(cluster, cluster.state(0))
    assert "counts of a replay" in refusal(cluster, replayed)
    cluster.stop(0)
    with Cluster(cluster.broker, cluster.folder) as other:
        assert "another Kafka cluster" in refusal(other, cluster.state(0))
    with pytest.raises(FengxiangError, match="worker"):
        Engine(cluster.state(0))
    assert stored_counts(replayed) == stored_counts(cluster.state(0)) == counts

    store = RocksStore(cluster.state(0))
    store.write({b"~meta": b'{"format": 2}'})
    store.close()
    assert "Upgrade Fengxiang" in refusal(cluster, cluster.state(0))
    for manifest in cluster.state(0).glob("ledger/MANIFEST*"):
        manifest.write_bytes(b"x" * 100)
    assert "is damaged" in refusal(cluster, cluster.state(0))


def test_a_newer_changelog_is_refused(cluster):
    produce(cluster, f"{cluster.name}.changelog", ['{"format": 2, "id": "x"}'], key=b"\xfforigin/x")
    cluster.start(0)
    assert cluster.exit_status(0) == 1
    assert "has format 2" in cluster.log(0)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_stops_the_worker_and_loses_nothing(cluster, replayed):
    cluster.start(0)
    wait_for(lambda: cluster.ready(0), "/readyz")
    resource.prlimit(cluster.workers[0].pid, resource.RLIMIT_FSIZE, (50_000, 50_000))
    publish_sample(cluster)
    assert cluster.exit_status(0) == 1
    assert "full disk" in cluster.log(0)
    cluster.start(0)
    cluster.wait_until_counted(stored_messages(replayed))
    assert stored_counts(cluster.state(0)) == stored_counts(replayed)
    assert len(cluster.output("analyses")) == stored_messages(replayed)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"broker": "localhost"}, "HOST:PORT"),
        ({"microblog_topics": "微博"}, "not a Kafka name"),
        ({"finance_topics": "fengxiang.analyses"}, "cannot be its input"),
        ({"password": "secret"}, "both a username and a password"),
    ],
)
def test_bad_settings_name_their_cause(options, cause):
    with pytest.raises(FengxiangError, match=cause):
        KafkaSettings.load(**options)


def example(cluster, *arguments, **environment):
    with (cluster.folder / "out").open("wb") as out:
        return subprocess.Popen(
            [sys.executable, EXAMPLES / arguments[0], *arguments[1:]],
            cwd=cluster.folder,
            env=os.environ | environment,
            stdout=out,
        )


def test_the_host_faust_example(cluster):
    environment = cluster.environment | {"SHOP_BROKER": cluster.broker.address}
    del environment["FENGXIANG_KAFKA_BROKER"]  # the host's is taken
    cluster.create("orders", 1)
    cluster.create("receipts", 1)
    producer = kafka.Producer(cluster.client | {"transactional.id": cluster.name})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce("orders", "tea")  # left open: only a host that keeps its isolation sees it
    producer.flush()
    publish([[Message("平台就没有责任吗", "1")]], cluster.microblog, cluster.settings, print)
    host = example(cluster, "host_faust_app.py", "worker", **environment)
    try:
        wait_for(lambda: stored_messages(cluster.folder / "fengxiang-state"), "our count")
        [receipt] = wait_for(lambda: cluster.records("receipts"), "the host's agent")
        host.terminate()
        assert host.wait(120) == 0
    finally:
        host.kill()
    assert receipt.value() == b"confirmed tea"
    assert [analysis["id"] for analysis in cluster.output("analyses")] == ["1"]


def test_the_confluent_consumer_example(cluster):
    texts = ["平台就没有责任吗", "出口同比增长"]
    produce(cluster, cluster.microblog, [texts[0], b"{", texts[1]])
    arguments = (cluster.broker.address, cluster.microblog, "state")
    consumer = example(cluster, "confluent_consumer.py", *arguments)
    try:
        wait_for(lambda: (cluster.folder / "out").read_bytes().count(b"\n") == 2, "two analyses")
        consumer.terminate()
        assert consumer.wait(120) == 0
    finally:
        consumer.kill()
    found = lines((cluster.folder / "out").read_text("utf-8"))
    assert [a["keywords"] for a in found] == [a.keywords for a in Analyzer.load().analyze(texts)]
    assert stored_messages(cluster.folder / "state") == 2
