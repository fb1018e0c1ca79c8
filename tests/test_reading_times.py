from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fengxiang.models.errors import FengxiangError
from fengxiang.stream.reading.times import parse_time
from fengxiang.stream.records import BEIJING

CRAWLED = datetime(2024, 1, 7, 17, 0, tzinfo=UTC)  # already the 8th in Beijing


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        ("Wed Oct 19 23:44:36 +0800 2022", "2022-10-19T23:44:36"),
        ("Wed Oct 19 23:44:36 CST 2022", "2022-10-19T23:44:36"),
        ("Wed, 19 Oct 2022 15:44:36 GMT", "2022-10-19T23:44:36"),
        ("May 7, 2024 2:59 PM", "2024-05-07T14:59:00"),
        ("2020-01-07T06:59:00Z", "2020-01-07T14:59:00"),
        ("20200107T145900", "2020-01-07T14:59:00"),
        ("2024/7/6 0:05\u00a0", "2024-07-06T00:05:00"),
        ("2024/7/6 下午 12:05", "2024-07-06T12:05:00"),
        ("２０２４．７．６", "2024-07-06T00:00:00"),
        ("21-2-23 12:56", "2021-02-23T12:56:00"),
        (20240424, "2024-04-24T00:00:00"),
        ("2020年01月07日 14:59 来自iPhone", "2020-01-07T14:59:00"),
        (45419.5, "2024-05-07T12:00:00"),
        (date(2024, 5, 7), "2024-05-07T00:00:00"),
        ("刚刚", "2024-01-08T01:00:00"),
        ("5分钟前", "2024-01-08T00:55:00"),
        ("今天 00:59", "2024-01-08T00:59:00"),
        ("昨天14:59", "2024-01-07T14:59:00"),
        ("01月07日 14:59", "2024-01-07T14:59:00"),
        ("12月31日 14:59", "2023-12-31T14:59:00"),
    ],
)
def test_spellings(spelling, expected):
    assert parse_time(spelling, CRAWLED).isoformat() == expected + "+08:00"


@pytest.mark.parametrize(
    ("spelling", "cause"),
    [
        ("07/05/2024", "year first"),
        ("11/12/24 9:00", "year first"),
        ("刚刚", "crawl"),
        ("01月07日 14:59", "crawl"),
        ("2024-02-30", "not a time"),
        ("9999-12-31", "not a time"),
        ("1.71507E+12", "not a time"),
        ("14:59", "not a time"),
        (0, "not a time"),
    ],
)
def test_what_is_unclear_is_refused(spelling, cause):
    with pytest.raises(FengxiangError, match=cause):
        parse_time(spelling)


@given(st.integers(1_000_000_000, 4_000_000_000), st.integers(-48, 48))
def test_every_spelling_of_an_instant_agrees(seconds, quarters):
    t = datetime.fromtimestamp(seconds, BEIJING)
    abroad = t.astimezone(timezone(timedelta(minutes=15 * quarters)))
    for spelling in (
        seconds,
        str(seconds * 1000),
        abroad,
        abroad.isoformat(),
        f"{abroad:%a %b %d %H:%M:%S %z %Y}",
        f"{abroad:%Y/%m/%d %I:%M:%S %p %z}",
        f"{t:%Y-%m-%d %H:%M:%S}",
        f"{t:%y}-{t.month}-{t.day} {t.hour}:{t:%M:%S}",
        f"{t.year}年{t.month}月{t.day}日{t.hour}时{t.minute}分{t.second}秒",
        f"{t:%Y%m%d%H%M%S}",
        25569 + (seconds + 8 * 3600) / 86400,
    ):
        assert parse_time(spelling).isoformat() == t.isoformat()


@given(st.text("0129-/:. 年月日TZ+前分钟", max_size=25))
def test_any_text_is_a_beijing_time_or_a_clear_error(text):
    try:
        assert parse_time(text, CRAWLED).utcoffset() == timedelta(hours=8)
    except FengxiangError as error:
        assert repr(text) in str(error) or "year first" in str(error)
