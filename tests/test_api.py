import base64
import csv
import io
import json
import re
import socket
import subprocess
from datetime import timedelta
from itertools import pairwise
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fengxiang.stream.analyzer import Analyzer
from fengxiang.stream.engine import Engine
from fengxiang.stream.web.periods import Scope
from fengxiang.stream.web.views import case_view
from tests.newsroom import CASE, COMMAND, FORMULA, START, comment, serving

TOKEN = "0123456789abcdef"


def call(url, body=None, headers=None, **query):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    try:
        response = urlopen(Request(f"{url}?{urlencode(query)}", data, headers or {}))
    except HTTPError as error:
        response = error
    with response:
        is_json = response.headers.get_content_type() == "application/json"
        return response.status, json.load(response) if is_json else response.read().decode()


def get(url, name, **query):
    status, answer = call(f"{url}/api/{name}", **query)
    assert status == 200, answer
    return answer


def test_a_case_has_its_numbers(url):
    view = get(url, "case", case=CASE)
    assert (view["total"], view["start"]) == (30, "2026-03-02T09:00:00+08:00")
    assert [(row["key"], row["count"], row["stances"]) for row in view["targets"]] == [
        ("平台", 20, {"support": 0, "neutral": 2, "oppose": 18}),
        ("司机", 10, {"support": 10, "neutral": 0, "oppose": 0}),
    ]
    assert {row["key"]: row["change"] for row in view["topics"]} == {
        "监管 责任": 1,
        "偏航 路线": -1,
    }
    (alert,) = view["alerts"]
    assert alert["window"] == alert["posts"][0]["time"] == "2026-03-03T09:30:00+08:00"
    assert get(url, "case", case=CASE, last=12)["total"] == 20
    assert get(url, "case", case=CASE, end="2026-03-02T01:05Z")["total"] == 5
    assert get(url, "case", case="无此案")["total"] == 0


@settings(max_examples=25)
@given(
    st.lists(st.integers(0, 3000) | st.integers(0, 2_000_000), min_size=1, max_size=12, unique=True)
)
def test_each_bar_counts_the_posts_that_it_opens(minutes):
    with Engine() as engine:
        engine.add([comment(minute, "平台", "平台") for minute in minutes])
        view = case_view(engine.state, Scope(end="2031-01-01", start="2026-03-02"))
        whole = case_view(engine.state, Scope())
    times = [START + timedelta(minutes=minute) for minute in minutes]
    for edges, volume in (view["edges"], view["volume"]), (whole["edges"], whole["volume"]):
        assert len(volume) <= 102
        assert volume == [sum(a <= t < b for t in times) for a, b in pairwise(edges)]
    assert view["total"] == len(minutes)


def test_a_mistyped_year_does_not_stretch_the_period():
    with Engine() as engine:
        engine.add([comment(0, "平台", "平台"), comment(70_000_000, "平台", "平台")])
        assert case_view(engine.state, Scope())["end"] < START + timedelta(2)
        assert case_view(engine.state, Scope(last=1))["total"] == 1


def test_finance_leaves_a_gap_for_a_day_without_data(url):
    view = get(url, "finance")
    trade = next(domain for domain in view["domains"] if domain["key"] == "进出口")
    assert [point["stories"] for point in trade["points"]] == [1, 2, None, 4]
    assert (view["stories"], len(view["edges"]), trade["words"]) == (
        10,
        5,
        [{"word": "出口", "change": 13.33}],
    )
    assert [point["direction"] for point in get(url, "indicators", word="零售")] == [1, 1, None, 1]


def test_posts_are_masked_and_formulas_stay_text(url):
    query = {"by": "target_stance", "key": "平台|neutral"}
    markup, formula = get(url, "posts", **query)
    assert markup["text"].endswith("平台 @** ***********")
    assert formula["text"] == FORMULA
    table = get(url, "posts", format="csv", **query)
    assert [row["text"] for row in csv.DictReader(io.StringIO(table))][1] == f"'{FORMULA}"


def test_counts_and_alerts_as_json_and_csv(url):
    assert get(url, "counts", by="target", key="司机") == [
        {"window": "2026-03-02T00:00:00+08:00", "key": "司机", "count": 10}
    ]
    assert get(url, "counts", case=CASE, window="1h", format="csv").split() == (
        [
            "\ufeffwindow,key,count",
            "2026-03-02",
            "09:00:00,total,10",
            "2026-03-03",
            "09:00:00,total,20",
        ]
    )
    assert ",watch," in get(url, "alerts", format="csv")
    assert "进出口" in get(url, "indicators", format="csv")


@pytest.mark.parametrize(
    ("name", "query", "cause"),
    [
        ("counts", {"by": "author"}, "Cannot count by"),
        ("counts", {"window": "2h"}, "window"),
        ("counts", {"window": "1m", "start": "2000-01-01"}, "50,000 windows"),
        ("case", {"start": "yesterday"}, "not a time"),
        ("case", {"start": "0001-01-01"}, "not a time"),
        ("case", {"start": "2026-03-03", "end": "2026-03-02"}, "before the end"),
        ("case", {"last": "nan"}, "last"),
        ("case", {"cse": CASE}, "cse"),
        ("posts", {"limit": 10**6}, "1000"),
        ("report", {"case": "无此案"}, CASE),
    ],
)
def test_a_bad_query_is_told_its_cause(url, name, query, cause):
    status, answer = call(f"{url}/api/{name}", **query)
    assert status == 400
    assert cause in answer["error"]


def test_analyze_gives_what_the_library_gives_and_stores_nothing(url):
    messages = ["平台就没有责任吗", {"text": "不同意", "quote": "司机无罪"}, "出口同比下降3%"]
    expected = json.loads(msgspec.json.encode(Analyzer.load().analyze(messages)))
    before = get(url, "status")
    assert call(f"{url}/analyze", messages) == (200, expected)
    assert call(f"{url}/analyze", messages[1]) == (200, expected[1])
    assert get(url, "status") == before


def test_one_callers_text_is_not_anothers_parent(url):
    parent, reply = {"id": "p", "text": "机密消息"}, {"text": "不同意", "parent_id": "p"}
    assert call(f"{url}/analyze", [parent, reply])[1][1]["quote"] == "机密消息"
    assert call(f"{url}/analyze", reply)[1]["quote"] != "机密消息"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 400, "truncated"),
        ('"平台责任"'.encode("gbk"), 400, "UTF-8"),
        (b"[" * 100_000, 400, "nested"),
        (["好", {"txt": 1}], 400, "Message 2"),
        (["好"] * 1001, 400, "1,000"),
        ("x" * (1 << 20), 413, "1048576"),
    ],
    ids=range(6),
)
def test_analyze_refuses_with_the_cause(url, body, status, cause):
    answer = call(f"{url}/analyze", body)
    assert answer[0] == status
    assert cause in answer[1]["error"]


def test_other_sites_can_neither_read_nor_post(url):
    assert call(f"{url}/api/status", headers={"Host": "rebound.invalid"})[0] == 403
    assert call(f"{url}/api/status", headers={"Host": "localhost:1"})[0] == 200
    for headers in (
        {"Origin": "http://a.invalid"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert call(f"{url}/analyze", "好", headers)[0] == 403
    assert call(f"{url}/analyze", "好", {"Origin": url})[0] == 200


def test_a_token_guards_everything(folder):
    basic = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    with serving("serve", "--state", folder, FENGXIANG_HTTP_TOKEN=TOKEN) as url:
        for path in "/", "/static/app.js", "/api/status":
            for wrong in "", "Bearer x", "Basic é", f"Basic {TOKEN}":
                assert call(url + path, headers={"Authorization": wrong})[0] == 401
            for right in f"Bearer {TOKEN}", f"Basic {basic}":
                assert call(url + path, headers={"Authorization": right, "Host": "desk"})[0] == 200
        assert call(f"{url}/analyze", "好")[0] == 401


def test_serve_says_why_it_cannot_start(folder, tmp_path):
    def error(*arguments):
        command = [*COMMAND, "serve", "--state", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert result.returncode == 1
        return result.stderr

    assert "needs a token" in error(tmp_path, "--host", "0.0.0.0")
    assert "holds no state" in error(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in error(folder, "--port", taken.getsockname()[1])


def test_the_demo_shows_results_and_serves_them(tmp_path):
    command = [*COMMAND, "demo", "--state", tmp_path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert all(word in printed for word in ("企业商家", "进出口", "burst"))
    assert re.search(r"(support|oppose|neutral) [01]\.\d\d", printed)
    with serving("demo", "--serve", "--state", tmp_path) as url:
        status, view = get(url, "status"), get(url, "case", case="驰羚电池起火案")
        assert "网民" in get(url, "labels", field="target")
    assert status["messages"] == status["duplicates"] == 403
    assert all(view[name] for name in ("targets", "stances", "topics", "alerts"))
