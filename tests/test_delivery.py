import base64
import hashlib
import hmac
import json
import re
import sqlite3
import subprocess
import threading
import time
from contextlib import closing
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fengxiang.models.errors import FengxiangError
from fengxiang.stream.alerts import Alert
from fengxiang.stream.delivery import Courier, DeliverySettings, Endpoint, lane, services
from fengxiang.stream.delivery.outbox import Outbox
from fengxiang.stream.records import BEIJING, Analysis
from tests.newsroom import COMMAND

NOON = datetime(2026, 5, 1, 12, tzinfo=BEIJING)
OK = 200, {"errcode": 0, "code": 0}
CHATS = ("dingtalk", "wecom", "feishu")


def alert(number=0, status="open", rule="burst", case="甲案", key="关税", post="关税又涨了"):
    posts = [Analysis("1", NOON, post)] * 3
    sentence = f"第{number}号：{key}激增。"
    return Alert(
        f"a{number}",
        rule,
        NOON,
        key,
        "factor",
        case,
        status,
        20,
        1.5,
        sentence,
        "",
        posts,
        NOON,
        NOON,
    )


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.raw = self.rfile.read(int(self.headers["Content-Length"]))
        self.body, self.at = json.loads(self.raw), time.time()
        status, reply = self.server.reply(self)
        self.server.tried.append(self)
        if (status, reply) == OK:
            self.server.taken.append(self)
        self.send_response(status)
        self.send_header("Location", "/moved")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(lane, "FIRST_RETRY_S", 0.02)
    monkeypatch.setattr(lane, "POLL_S", 0.02)
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.tried, server.taken, server.reply = [], [], lambda _: OK
        server.url = f"http://127.0.0.1:{server.server_port}/hook?key=URLKEY"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def courier(server, folder, kind="webhook", **options):
    return Courier(
        DeliverySettings(endpoints=(Endpoint("desk", kind, server.url, **options),)), folder
    )


def deliver(server, folder, alerts, kind="webhook", **options):
    sender = courier(server, folder, kind, **options)
    sender.send(alerts)
    sender.close(drain_s=60)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def numbers(requests):
    return [int(n) for request in requests for n in re.findall(r"第(\d+)号", request.raw.decode())]


def test_a_webhook_gets_the_signed_record(server, tmp_path):
    deliver(server, tmp_path, [alert()], secret="s3cret")
    (request,) = server.taken
    (sent,) = request.body["alerts"]
    assert (sent["id"], sent["status"], sent["posts"][0]["text"]) == ("a0", "open", "关税又涨了")
    signed = request.headers["X-Fengxiang-Timestamp"].encode() + b"." + request.raw
    expected = hmac.new(b"s3cret", signed, hashlib.sha256).hexdigest()
    assert request.headers["X-Fengxiang-Signature"] == f"sha256={expected}"


def test_dingtalk_is_signed_in_the_query(server, tmp_path):
    deliver(server, tmp_path, [alert()], "dingtalk", secret="SECabc")
    (request,) = server.taken
    query = {name: value for name, (value,) in parse_qs(urlsplit(request.path).query).items()}
    digest = hmac.new(b"SECabc", f"{query['timestamp']}\nSECabc".encode(), hashlib.sha256).digest()
    assert (query["key"], query["sign"]) == ("URLKEY", base64.b64encode(digest).decode())
    assert int(query["timestamp"]) / 1000 == pytest.approx(request.at, abs=60)
    assert request.body["msgtype"] == "markdown"
    assert request.body["markdown"]["title"] == "风向 · 激增：关税"
    assert "关税又涨了" in request.body["markdown"]["text"]


def test_feishu_signature_is_the_published_example():
    endpoint = Endpoint("desk", "feishu", "https://example.invalid/hook", "demo")
    body = json.loads(services.feishu(endpoint, services.Letter([alert()]), 100).data)
    assert body["sign"] == "jquNHnVOwmDRfw+vqTIrY5dooJAgi5EcRtLsQE4wfXg="
    assert (body["timestamp"], body["msg_type"]) == ("100", "text")


def test_replay_delivers_each_alert_once(server, tmp_path):
    (config := tmp_path / "settings.toml").write_text(
        '[alerts]\nwatch = ["关税"]\n'
        f'[[delivery.endpoints]]\nname = "a"\nkind = "wecom"\nurl = "{server.url}"',
        encoding="utf-8",
    )
    (file := tmp_path / "posts.csv").write_text(
        "time,text\n2026-05-01 12:01,关税又涨了\n", encoding="utf-8"
    )
    for _ in range(2):
        command = [*COMMAND, "replay", file, "--state", tmp_path / "state", "--config", config]
        subprocess.run(command, check=True)
    (request,) = server.tried
    assert "2026-05-01 12:00" in (text := request.body["markdown"]["content"])
    assert "“关税又涨了”" in text


def test_routing_by_rule_and_case(server, tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK", server.url + "&shifts")
    (config := tmp_path / "settings.toml").write_text(
        '[[delivery.endpoints]]\nname = "a"\nkind = "wecom"\nurl = "env:HOOK"\nrules = ["shift"]\n'
        f'[[delivery.endpoints]]\nname = "b"\nkind = "feishu"\nurl = "{server.url}"\n'
        'cases = ["乙案"]',
        encoding="utf-8",
    )
    sender = Courier(DeliverySettings.load(config), tmp_path)
    sender.send([alert(0), alert(1, rule="shift"), alert(2, case="乙案"), alert(3, case=None)])
    sender.close(drain_s=60)
    assert numbers(r for r in server.taken if "shifts" in r.path) == [1]
    assert numbers(r for r in server.taken if "shifts" not in r.path) == [2]


@pytest.mark.parametrize("kind", CHATS)
def test_a_flood_is_digested_within_the_limits(server, tmp_path, kind):
    deliver(server, tmp_path, [alert(n) for n in range(300)], kind)
    assert numbers(server.taken) == list(range(300))
    assert len(server.tried) <= 20
    assert max(len(r.raw) for r in server.tried) <= (4096 if kind == "wecom" else 20_000)


def test_the_rate_limit_holds_across_a_restart(server, tmp_path, monkeypatch):
    for number in range(20):
        deliver(server, tmp_path, [alert(number)], "dingtalk")
    sender = courier(server, tmp_path, "dingtalk")
    sender.send([alert(20), alert(21)])
    sender.close(drain_s=0.3)
    assert len(server.tried) == 20
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + 63)
    deliver(server, tmp_path, [], "dingtalk")
    assert numbers(server.taken) == list(range(22))


def test_a_reported_rate_limit_pauses_for_as_long_as_the_block(server, tmp_path, caplog):
    server.reply = lambda _: (200, {"errcode": 130101})
    sender = courier(server, tmp_path, "dingtalk")
    sender.send([alert()])
    until(lambda: "wait 600 s" in caplog.text)
    sender.close(drain_s=0.2)
    assert (len(server.tried), Outbox(tmp_path).waiting()) == (1, {"desk": 1})


@pytest.mark.parametrize(
    "reply",
    [(500, {}), (429, {}), (302, {}), (400, {}), (200, {"errcode": 310000}), (200, "URLKEY")],
)
def test_a_failure_loses_nothing_and_a_restart_repeats_nothing(server, tmp_path, caplog, reply):
    server.reply = lambda _: reply
    sender = courier(server, tmp_path, "dingtalk", secret="s3cret")
    sender.send([alert(0), alert(1)])
    until(lambda: len(server.tried) >= 2)
    sender.close(drain_s=0)
    server.reply = lambda _: OK
    deliver(server, tmp_path, [alert(1)], "dingtalk", secret="s3cret")
    deliver(server, tmp_path, [alert(0), alert(1), alert(0, "resolved")], "dingtalk")
    assert sorted(numbers(server.taken)) == [0, 0, 1]
    assert "desk" in caplog.text
    for secret in "URLKEY", "s3cret":
        assert secret not in caplog.text
        assert secret.encode() not in (tmp_path / "outbox.sqlite").read_bytes()


def test_a_refused_message_holds_up_only_its_own_episode(server, tmp_path):
    server.reply = lambda r: (200, {"errcode": 430101}) if "禁词" in r.raw.decode() else OK
    sender = courier(server, tmp_path, "dingtalk")
    sender.send([alert(0, key="禁词"), alert(0, "resolved"), alert(1, post="禁词"), alert(2)])
    until(lambda: len(server.taken) == 2)
    sender.close(drain_s=0.1)
    assert sorted(numbers(server.taken)) == [1, 2]
    assert Outbox(tmp_path).waiting() == {"desk": 2}


def test_a_hung_endpoint_holds_up_neither_the_stream_nor_other_endpoints(server, tmp_path):
    release = threading.Event()
    server.reply = lambda request: ("hung" in request.path and release.wait(60), OK)[1]
    endpoints = Endpoint("a", "webhook", server.url + "hung"), Endpoint("b", "webhook", server.url)
    sender = Courier(DeliverySettings(endpoints=endpoints), tmp_path)
    for number in range(5):
        sender.send([alert(number)])
    until(lambda: len(numbers(server.taken)) == 5)
    assert not any("hung" in request.path for request in server.taken)
    release.set()
    sender.close(drain_s=60)
    assert set(numbers(r for r in server.taken if "hung" in r.path)) == set(range(5))


HOSTILE = [
    "@所有人",
    '<at user_id="all">',
    "<@all>",
    "[a](http://b.cn)",
    "\n# ",
    "**",
    "`",
    "😀" * 400,
]


@given(st.lists(st.sampled_from(HOSTILE) | st.text()).map("".join))
def test_what_people_wrote_stays_text_and_fits(text):
    letter = services.Letter([alert(case=text, key=text, post=text)])
    assert not re.search(r"[@<>\[\]()#`_\\/]", letter.text())
    assert (letter.text().count("*"), letter.text().count("\n")) == (4, 10)
    endpoint = Endpoint("desk", "wecom", "https://example.invalid")
    assert len(services.wecom(endpoint, letter, 0).data) <= 4096


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('url = "file:///URLKEY"', "http"),
        ('url = "https://example.invalid:URLKEY/"', "http"),
        ('url = "https://example.invalid/URLKEY x"', "http"),
        ('url = "env:NO_SUCH_HOOK"', "NO_SUCH_HOOK is not set"),
        ('url = "https://example.invalid/URLKEY"\nrules = ["bursts"]', "bursts"),
    ],
)
def test_a_bad_setting_is_named_without_the_address(tmp_path, line, cause):
    (config := tmp_path / "s.toml").write_text(
        f'[[delivery.endpoints]]\nname = "a"\nkind = "webhook"\n{line}'
    )
    with pytest.raises(FengxiangError, match=cause) as error:
        DeliverySettings.load(config)
    assert "URLKEY" not in str(error.value)


def test_a_newer_or_damaged_queue_is_refused(tmp_path):
    with closing(sqlite3.connect(path := Outbox(tmp_path).path)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(FengxiangError, match="format 2"):
        Outbox(tmp_path)
    path.write_bytes(b"x" * 1000)
    with pytest.raises(FengxiangError, match="alert queue"):
        Outbox(tmp_path)
