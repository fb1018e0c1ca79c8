"""What this release stores, every later one must open. Never write these fixtures again."""

import json
import shutil
from pathlib import Path

import pytest

from fengxiang.stream import Analyzer

from .made import fengxiang_command as run

FORMAT_1 = Path(__file__).parent / "formats" / "1"


def lines(text):
    return list(map(json.loads, text.splitlines()))


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "1")


def test_a_bundle_of_format_1_gives_the_same_labels(stored):
    expected = lines((stored / "analyses.jsonl").read_text("utf-8"))
    messages = lines((stored / "messages.jsonl").read_text("utf-8"))
    analyses = Analyzer.load(stored / "bundle").analyze(messages)
    for field in ("target", "topic", "stance", "category", "domain"):
        wanted = [
            row[field] and (row[field]["label"], pytest.approx(row[field]["score"], abs=0.01))
            for row in expected
        ]
        found = [(result := getattr(a, field)) and (result.label, result.score) for a in analyses]
        assert found == wanted and any(found)


def test_a_state_of_format_1_is_read_and_goes_on(stored):
    state = ("--state", stored / "state")
    query = ("query", *state, "--by", "target", "--window", "1h", "--json")
    counts = lines((stored / "counts.jsonl").read_text("utf-8"))
    assert lines(run(*query)) == counts
    alerts = lines((stored / "alerts.jsonl").read_text("utf-8"))
    assert (
        [a["id"] for a in lines(run("alerts", *state, "--json"))] == [a["id"] for a in alerts] != []
    )

    # Its ids are still known, and new messages are added to its counts.
    new = {"id": "new", "time": "2026-12-01 09:00", "text": "保安太不负责了"}
    with (stored / "messages.jsonl").open("a") as file:
        print(json.dumps(new), file=file)
    run("replay", stored / "messages.jsonl", *state, "--bundle", stored / "bundle")
    assert lines(run(*query)) == [
        *counts,
        {"window": "2026-12-01T09:00:00+08:00", "key": "物业", "count": 1},
    ]
