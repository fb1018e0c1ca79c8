"""A small state whose every number is known, and a real `fengxiang serve` on it."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from datetime import datetime, timedelta

import pytest

from fengxiang.models.results import Factor, Label, Stance, Target, Term, Topic
from fengxiang.stream.engine import Engine
from fengxiang.stream.records import BEIJING, Analysis

START = datetime(2026, 3, 2, 9, tzinfo=BEIJING)
CASE = "甲案"
MARKUP = '😀</script><img src=x onerror="window.hacked=1">平台 @小明 13812345678'
FORMULA = '=HYPERLINK("x","平台")'
COMMAND = [sys.executable, "-c", "from fengxiang.cli.main import main; main()"]


def comment(minutes, text, target, stance="oppose", topic="监管 责任", case=CASE):
    start = text.index(target)
    return Analysis(
        f"{case}{minutes}",
        START + timedelta(minutes=minutes),
        text,
        "microblog",
        case,
        target=Target(target, 0.9, terms=[Term(target, start, start + len(target))]),
        stance=Stance(stance, 0.8),
        topic=Topic(topic, 0.7, topic.split()),
        keywords=[target],
        quote="司机无罪",
    )


def flash(day, number, word, domain, direction):
    filler = "".join(chr(0x4E00 + (day * 50 + number) * 20 + n) for n in range(20))
    return Analysis(
        f"f{day}-{number}",
        START + timedelta(days=day, minutes=number),
        word + filler,
        "finance",
        domain=Label(domain, 0.9),
        factors=[Factor(word, domain, 0, len(word), 1.0, direction)],
    )


def fill(folder):
    """Ten comments blame the driver on the first day, and twenty the platform on the second."""
    (config := folder / "settings.toml").write_text('[alerts]\nrules = []\nwatch = ["hyperlink"]')
    analyses = [
        *(comment(n, f"司机不该偏航{n}", "司机", "support", "偏航 路线") for n in range(10)),
        *(comment(1440 + n, f"平台缺少监管{n}", "平台") for n in range(18)),
        comment(1470, FORMULA, "平台", "neutral"),
        comment(1471, MARKUP, "平台", "neutral"),
        comment(5, "媒体乱写", "媒体", case="<b>乙案</b>"),
        *(flash(day, n, "出口", "进出口", "down") for day in (0, 1, 3) for n in range(day + 1)),
        *(flash(day, 9, "零售", "消费", "up") for day in (0, 1, 3)),
    ]
    with Engine(folder, config) as engine:
        engine.add(analyses)
        engine.finish()
    return folder


@contextmanager
def serving(*arguments, **variables):
    """The address that the command prints."""
    command = [*COMMAND, *map(str, arguments), "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | variables
    ) as process:
        try:
            yield next(url[0] for line in process.stdout if (url := re.search(r"http://\S+", line)))
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="module")
def url(folder):
    with serving("serve", "--state", folder) as url:
        yield url
