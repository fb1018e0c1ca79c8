import csv
from datetime import date, datetime, timedelta
from xml.etree import ElementTree

import openpyxl
import pytest
from typer.testing import CliRunner

from fengxiang.cli.main import app
from fengxiang.models.errors import FengxiangError
from fengxiang.models.results import Factor, Label
from fengxiang.stream import indicators as series
from fengxiang.stream.engine import Engine
from fengxiang.stream.indicators import Base, Driver, Point, chart
from fengxiang.stream.records import BEIJING, Analysis

from .made import fengxiang_command

MONDAY = date(2026, 3, 2)


def indicators(*arguments, **options):
    return list(series.indicators(*arguments, **options))


def day(offset, words, total=10, copies=1):
    """`total` stories, of which one for each (word, direction) is about trade."""
    time = datetime.combine(MONDAY + timedelta(offset), datetime.min.time(), BEIJING)
    for n in range(total):
        text = "".join(chr(0x4E00 + 40 * n + place) for place in range(30))
        about = [Factor(words[n][0], "进出口", 0, 2, 1.0, words[n][1])] if n < len(words) else []
        domain = Label("进出口", 0.9) if about else None
        for copy in range(copies):
            sent = time + timedelta(hours=9, minutes=n + 20 * copy)
            yield Analysis(
                f"{offset}-{n}-{copy}", sent, text, "finance", domain=domain, factors=about
            )


CALM = [("出口", "up"), ("出口", None)]
ROW = [("出口", "down"), *[("关税", "up")] * 3, ("M2", None)]


def feed(folder, *days):
    with Engine(folder) as engine:
        engine.add([analysis for analyses in days for analysis in analyses])
        engine.finish()


@pytest.fixture(scope="module")
def state():
    with Engine() as engine:
        days = [day(0, CALM), day(1, CALM), day(2, ROW, copies=3), day(4, []), day(35, CALM, 40)]
        engine.add([analysis for analyses in days for analysis in analyses])
        engine.finish()
        yield engine.state


@pytest.fixture(scope="module")
def base(state):
    return Base.of(state, (MONDAY, MONDAY + timedelta(1)))


def test_attention_is_a_share_of_stories_and_a_gap_is_not_zero(state, base):
    points = indicators(state, base=base)
    assert [point.attention for point in points[:6]] == [100, 100, 250, None, 0, None]
    assert [point.direction for point in points[:5]] == [0.5, 0.5, 0.4, None, None]
    assert (points[2].stories, points[2].total) == (5, 10)
    assert (len(points), points[-1].attention) == (36, 25)
    assert [point.period for point in points if point.provisional] == [points[-1].period]


def test_drivers_moved_the_way_that_attention_did(state, base):
    points = indicators(state, base=base)
    rising = [Driver("关税", 30), Driver("M2", 10)]
    assert [point.drivers for point in points[:3]] == [[], [], rising]
    assert (points[4].stories, points[4].drivers) == (0, [])
    latest = indicators(state, base=base, explained=1)
    assert [point.drivers for point in latest if point.drivers] == [[Driver("出口", 5)]]


@pytest.mark.parametrize("period", ["day", "week", "month"])
def test_a_point_does_not_depend_on_the_range_asked_for(state, base, period):
    whole = indicators(state, period, base=base)
    for offset in (1, 3, 4, 20):
        start = MONDAY + timedelta(offset)
        part = indicators(state, period, start=start, end=start + timedelta(1), base=base)
        assert len(part) == 1 and part[0] in whole


def test_weeks_and_months_pool_their_days(state, base):
    weeks, months = (indicators(state, period, base=base) for period in ("week", "month"))
    assert [(week.attention, week.days) for week in weeks[:2]] == [(112.5, 4), (None, 0)]
    assert [(str(month.period), month.stories) for month in months] == [
        ("2026-03-01", 9),
        ("2026-04-01", 2),
    ]


def test_a_word_that_the_base_lacks_counts_as_one_story_there(state, base):
    point = indicators(state, words=["关税"], base=base)[2]
    assert (point.word, point.attention, point.direction) == ("关税", 600, 1)


def run(folder, *options):
    out = folder / "out" / "series.csv"
    arguments = ["indicators", "--state", str(folder), "--out", str(out), *options]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    with out.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_old_points_stay_as_data_arrives_until_the_base_is_set_anew(tmp_path):
    feed(tmp_path, day(1, CALM), day(3, ROW))
    before = run(tmp_path)
    assert [row["attention"] for row in before] == ["57.1", "", "142.9"]
    assert before[0]["drivers"] == "关税(-15) M2(-5)"  # against the base
    assert before[2]["drivers"] == "关税(+30) M2(+10)"
    ElementTree.parse(tmp_path / "out" / "series.svg")
    feed(tmp_path, day(0, ROW), day(4, ROW))
    assert [row["attention"] for row in run(tmp_path)][1:4] == ["57.1", "", "142.9"]
    run(tmp_path, "--base", "2026-03-03", "2026-03-03")
    assert run(tmp_path)[1]["attention"] == "100.0"
    assert {row["word"] for row in run(tmp_path, "--word", "m2")} == {"M2"}
    assert {row["word"] for row in run(tmp_path, "--all-words")} == {"", "出口", "关税", "M2"}


def test_a_mistyped_year_changes_no_point(tmp_path):
    feed(tmp_path / "clean", day(0, CALM), day(1, ROW))
    feed(tmp_path / "typo", day(0, CALM), day(1, ROW), day(36_500, ROW, total=1))
    assert run(tmp_path / "typo") == run(tmp_path / "clean")


def test_the_table_can_be_a_workbook(tmp_path):
    feed(tmp_path, day(0, CALM), day(1, ROW))
    fengxiang_command("indicators", "--state", tmp_path, "--out", tmp_path / "series.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "series.xlsx").active.values
    assert [(row[0].date(), row[header.index("attention")]) for row in rows] == [
        (MONDAY, 57.1),
        (MONDAY + timedelta(1), 142.9),
    ]


def test_what_cannot_be_done_is_explained(tmp_path):
    feed(tmp_path, day(0, []))
    with pytest.raises(FengxiangError, match="no finance story"):
        run(tmp_path)
    feed(tmp_path, day(1, CALM))
    for options, message in [
        (["--word", "大豆"], "No story has"),
        (["--start", "2027-01-01"], "stories run from"),
        (["--base", "2020-01-01", "2020-02-01"], "No day of the base"),
    ]:
        with pytest.raises(FengxiangError, match=message):
            run(tmp_path, *options)
    for stored, message in [('{"format": 2}', "newer"), ("{", "damaged")]:
        (tmp_path / "indicator-base.json").write_text(stored)
        with pytest.raises(FengxiangError, match=message):
            run(tmp_path)


def test_the_chart_breaks_its_line_at_gaps(state, base):
    svg = ElementTree.fromstring(chart(indicators(state, base=base)))
    classes = [element.get("class") for element in svg.iter()]
    assert (classes.count("line"), classes.count("dot")) == (1, 2)


def test_the_chart_keeps_words_as_text():
    name = '<script>alert("&")</script>'
    drivers = [Driver(name, 1), Driver("\0", 1)]
    svg = ElementTree.fromstring(chart([Point(MONDAY, name, None, 100.0, drivers=drivers)]))
    assert name in [element.text for element in svg.iter()]
    assert not [element for element in svg.iter() if element.tag.endswith("script")]
