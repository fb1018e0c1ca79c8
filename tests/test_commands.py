"""What commands print and load, apart from their results."""

import os
import re
import subprocess
import sys

import pytest

from fengxiang.cli.scores import MEANINGS
from fengxiang.export.bundle import STARTER, Bundle
from fengxiang.models.targets.suggest import suggest
from fengxiang.stream.delivery.wording import paragraphs
from fengxiang.stream.engine import Engine
from fengxiang.stream.tables import csv_chunks

from .made import comments, write
from .made import fengxiang_command as run
from .newsroom import COMMAND, comment

LOADED = """
import sys
from fengxiang.cli.main import app
app(standalone_mode=False)
print(*{"scipy", "onnxruntime", "rjieba", "chardet"} & sys.modules.keys(), end="", file=sys.stderr)
"""


@pytest.mark.parametrize(
    "command", ["query --by target --start 2026-03-02", "alerts", "indicators", "report"]
)
def test_reading_a_state_loads_no_model(folder, command, tmp_path):
    arguments = [sys.executable, "-c", LOADED, *command.split(), "--state", folder]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_an_alert_has_one_time_wherever_it_is_read(tmp_path):
    settings = '[state]\nutc_offset_hours = 0\n[alerts]\nwatch = ["平台"]'
    (config := tmp_path / "settings.toml").write_text(settings, "utf-8")
    with Engine(tmp_path, config) as engine:
        engine.add([comment(2, "平台", "平台")])
        [alert] = engine.finish().alerts
    time = "2026-03-02 01:00"
    assert alert.window.isoformat(" ").startswith(time)  # which the page and the report show
    assert run("alerts", "--state", tmp_path).startswith(time)
    assert time.encode() in b"".join(csv_chunks(["window"], [[alert.window]]))
    assert paragraphs([alert], with_posts=False)[1].startswith(time)


def test_an_output_that_cannot_hold_chinese_is_no_crash(folder):
    arguments = [*COMMAND, "alerts", "--state", folder]
    done = subprocess.run(
        arguments, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert done.returncode == 0 and b"hyperlink" in done.stdout


def test_every_score_is_explained(tmp_path):
    trained = {name for card, _ in Bundle.open(STARTER).parts for name in card.scores}
    assert trained and {name.partition(" on ")[0] for name in trained} <= MEANINGS.keys()
    rows = write(tmp_path / "rows.jsonl", comments(30))
    printed = run("evaluate", rows, "--task", "targets")
    assert re.search(r"^accuracy \d\.\d{3}: the share of labels", printed, re.M)


def test_rows_that_say_nothing_are_not_suggested():
    junk = ["#NAME?", "#VALUE!", "nan", "666", "哈哈哈哈哈", "[笑哭][捂脸]ok", "顶", "转发微博"]
    texts = [*junk, *(row["text"] for row in comments(20))]
    picks = suggest(texts, [], len(texts), None)
    assert {texts[index] for index, _ in picks} == set(texts[len(junk) :])
