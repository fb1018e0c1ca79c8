"""`replay`, `query` and `alerts`, as commands."""

import json
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from typer.testing import CliRunner

import fengxiang.stream
from fengxiang.cli.main import app
from fengxiang.models.errors import FengxiangError
from fengxiang.stream.state import State

SAMPLE = sorted((Path(fengxiang.stream.__file__).parent / "sample").glob("*.jsonl"))


def run(*arguments, status=0, input=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def records(*arguments):
    return [json.loads(line) for line in run(*arguments).stdout.splitlines()]


def counts(state, by="case", window="1m"):
    rows = records("query", "--state", state, "--by", by, "--window", window, "--json")
    return {(row["window"], row["key"]): row["count"] for row in rows}


def write(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    run("replay", *SAMPLE, "--state", folder := tmp_path_factory.mktemp("state"))
    return folder


def test_counts_equal_a_recount_of_the_analyses(state):
    analyses = records("analyze", *SAMPLE)
    cuts = {"1m": (16, ":00"), "1h": (13, ":00:00"), "1d": (10, "T00:00:00")}
    for by in ("kind", "case", "target", "topic", "stance", "category", "domain", "factor"):
        for window, (length, rest) in cuts.items():
            expected = Counter()
            for analysis in analyses:
                found = (
                    {f["word"] for f in analysis["factors"]} if by == "factor" else [analysis[by]]
                )
                for key in filter(None, found):
                    start = f"{analysis['time'][:length]}{rest}+08:00"
                    expected[start, key["label"] if isinstance(key, dict) else key] += 1
            assert counts(state, by, window) == expected
    assert sum(counts(state, "total").values()) == len(analyses)


def test_newest_first_files_in_another_order_give_the_same(state, tmp_path):
    for path in SAMPLE:
        lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
        (tmp_path / path.name).write_text("".join(lines[::-1]), encoding="utf-8")
    run("replay", *(tmp_path / path.name for path in SAMPLE[::-1]), "--state", tmp_path / "state")
    assert counts(tmp_path / "state") == counts(state)
    found = [
        [
            (a["id"], a["window"])
            for a in records("alerts", "--state", folder, "--json")
            if a["rule"] == "burst"
        ]
        for folder in (state, tmp_path / "state")
    ]
    assert found[0] == found[1] != []


def test_replaying_again_changes_nothing(state):
    before = counts(state, "total"), records("alerts", "--state", state, "--json")
    assert "Counted 0 messages" in run("replay", *SAMPLE, "--state", state).stderr
    assert "Counted 0" in run("replay", "-", "--state", state, input=SAMPLE[0].read_bytes()).stderr
    assert (counts(state, "total"), records("alerts", "--state", state, "--json")) == before


def test_a_mended_and_grown_file_without_ids_adds_only_what_is_new(tmp_path):
    row = {"text": "转发微博", "time": "2021-03-04 17:25"}
    path = write(tmp_path / "crawl.jsonl", [row, {"text": "没有时间"}, row])
    assert "Counted 2 messages" in run("replay", path, "--state", tmp_path, status=3).stderr
    write(path, [row, row | {"text": "没有时间"}, row, row])
    run("replay", path, "--state", tmp_path)
    assert counts(tmp_path, "total") == {("2021-03-04T17:25:00+08:00", "total"): 4}


def test_a_killed_replay_resumes_even_past_the_duplicate_horizon(tmp_path, monkeypatch):
    monkeypatch.setenv("FENGXIANG_STATE_DUPLICATE_HORIZON", "1")
    total, start = 24_000, datetime(2021, 3, 4)
    rows = (
        {"id": n, "text": "。", "time": str(start + timedelta(seconds=n))} for n in range(total)
    )
    path, folder = write(tmp_path / "long.jsonl", rows), tmp_path / "state"
    # The first commit is made and no other can be, so the kill always lands in the middle.
    script = (
        "import time; from fengxiang.stream.state import RocksStore; write = RocksStore.write\n"
        "RocksStore.write = lambda *a: (write(*a), time.sleep(600))\n"
        "from fengxiang.cli.main import main; main()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, "replay", path, "--state", folder]
    ) as child:
        counted = 0
        try:
            while not counted and child.poll() is None:
                time.sleep(0.1)
                with suppress(FengxiangError), State.open(folder) as view:
                    counted = view.stats().messages
        finally:
            child.kill()
    assert 0 < counted < total
    assert f"Counted {total - counted:,} messages" in run("replay", path, "--state", folder).stderr
    run("replay", path, "--state", folder)
    assert list(counts(folder, "total").values()) == [60] * (total // 60)


def test_query_takes_a_period_and_says_what_is_wrong(state, tmp_path):
    period = "--start", "2026-11-12", "--end", "2026-11-13"
    [line] = run("query", "--state", state, "--by", "case", *period).stdout.splitlines()
    assert line.startswith("2026-11-12 00:00")
    with pytest.raises(FengxiangError, match="no case '乙案'"):
        run("query", "--state", state, "--by", "target", "--case", "乙案")
    with pytest.raises(FengxiangError, match="holds no state"):
        run("alerts", "--state", tmp_path / "missing")
    assert not (tmp_path / "missing").exists()
