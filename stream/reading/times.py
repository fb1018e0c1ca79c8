"""Every spelling of a time, to Beijing time. What could be read two ways is refused."""

import re
import unicodedata
from datetime import date, datetime, timedelta, timezone
from functools import lru_cache

from ...models.errors import FengxiangError
from ..records import BEIJING

YEARS = range(1949, 2200)
EXCEL_EPOCH = datetime(1899, 12, 30, tzinfo=BEIJING)

_CLOCK = (
    r"(?P<before>上午|下午)? ?(?P<hour>\d\d?)[:时点](?P<minute>\d\d?)分?"
    r"(?::?(?P<second>\d\d?)(?P<fraction>[.,]\d+)?秒?)? ?(?P<after>AM|PM)?"
    r" ?(?P<zone>(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?)"
)
_THEN_CLOCK = rf"(?:[ T,]*{_CLOCK})?"
_DAY = r"(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)(?!\d) ?[日号]?(?: ?(?:星期|周).)?"
_DATED = re.compile(rf"(?P<year>\d{{4}}(?= ?[-/.年])|\d\d(?=[-年])) ?. ?{_DAY}{_THEN_CLOCK}")
_COMPACT = re.compile(rf"(?P<year>\d{{4}})(?P<month>\d\d)(?P<day>\d\d) {_CLOCK}")
_YEAR_LAST = re.compile(rf"\d\d?[-/.]\d\d?[-/.](?:\d\d){{1,2}}{_THEN_CLOCK}")
_YEARLESS = re.compile(_DAY + _THEN_CLOCK)
_RECENT = re.compile(rf"(?P<day>今天|昨天|前天){_THEN_CLOCK}")
_AGO = re.compile(r"刚刚|(\d{1,4}) ?(秒|分钟|小时|天)前")
_NUMBER = re.compile(r"\d{1,19}(?:\.\d+)?")
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[A-Z]*"
_ENGLISH = [
    re.compile(rf"(?:[A-Z]+,? )?{form}")
    for form in (
        rf"{_MONTH} (?P<day>\d\d?) {_CLOCK} (?P<year>\d{{4}})",  # Weibo's
        rf"{_MONTH} (?P<day>\d\d?),? (?P<year>\d{{4}}){_THEN_CLOCK}",
        rf"(?P<day>\d\d?)[ -]{_MONTH}[ -](?P<year>\d{{4}}){_THEN_CLOCK}",
    )
]
_SECONDS = {"秒": 1, "分钟": 60, "小时": 3600, "天": 86400}

CLOCK = re.compile(_CLOCK)


def parse_time(value: object, now: datetime | None = None) -> datetime | None:
    """
    `now` is the time of the crawl, which 刚刚 and 今天 count from.

    >>> parse_time("21-2-23 12:56").isoformat()
    '2021-02-23T12:56:00+08:00'
    """
    if value is None:
        return None
    text = str(value)
    try:
        if len(text) < 100:
            time = _absolute(text) or _relative(_tidy(text), now)
            if time and time.year in YEARS:
                return time
    except (ValueError, OverflowError, OSError):
        pass
    raise FengxiangError(f"{text!r:.60} is not a time; write it as 2024-05-07 14:59")


@lru_cache(maxsize=4096)  # neighbouring rows share their minute
def _absolute(text: str) -> datetime | None:
    if text[4:5] == "-" or text[8:9] == "T":
        try:
            return _in_beijing(datetime.fromisoformat(text))
        except ValueError:
            pass
    text = _tidy(text)
    if _NUMBER.fullmatch(text):
        return _from_number(text)
    if found := _DATED.fullmatch(text) or _COMPACT.fullmatch(text):
        year = int(found["year"])
        year += 2000 if len(found["year"]) == 2 else 0
        return _at_clock(date(year, int(found["month"]), int(found["day"])), found)
    if _YEAR_LAST.fullmatch(text):
        raise FengxiangError(
            f"the order of day and month in {text!r} is unclear; put the year first"
        )
    for form in _ENGLISH:
        if found := form.fullmatch(text.replace("CST", "+0800")):  # the C is for China
            month = _MONTHS.index(found["month"]) + 1
            return _at_clock(date(int(found["year"]), month, int(found["day"])), found)
    return None


def _from_number(text: str) -> datetime | None:
    digits = text.partition(".")[0]
    if len(digits) == 5:
        return EXCEL_EPOCH + timedelta(seconds=round(float(text) * 86400))
    if len(digits) in (8, 12, 14):
        return _in_beijing(datetime.fromisoformat(f"{digits[:8]}T{digits[8:]:0<6}"))
    if len(digits) in (10, 13, 16, 19):  # from seconds to nanoseconds
        return datetime.fromtimestamp(float(text) / 10 ** (len(digits) - 10), BEIJING)
    return None


def _relative(text: str, now: datetime | None) -> datetime | None:
    found = _AGO.fullmatch(text) or _RECENT.fullmatch(text) or _YEARLESS.fullmatch(text)
    if not found:
        return None
    if now is None:
        raise FengxiangError(f"{text!r} needs the time of the crawl; give --crawl-time")
    now = _in_beijing(now)
    if found.re is _AGO:
        return now - timedelta(seconds=int(found[1]) * _SECONDS[found[2]] if found[1] else 0)
    if found.re is _RECENT:
        return _at_clock(now.date() - timedelta(days="今昨前".index(text[0])), found)
    month, day = int(found["month"]), int(found["day"])
    year = now.year - ((month, day) > (now.month, now.day))
    return _at_clock(date(year, month, day), found)


def _at_clock(day: date, clock: re.Match[str]) -> datetime:
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if (half := clock["before"] or clock["after"]) and hour <= 12:
        hour = hour % 12 + (12 if half in ("下午", "PM") else 0)
    microsecond = int((clock["fraction"] or ".")[1:7].ljust(6, "0"))
    zone = BEIJING
    if clock["zone"]:
        offset = timedelta(hours=int(clock["hours"] or 0), minutes=int(clock["minutes"] or 0))
        zone = timezone(-offset if clock["sign"] == "-" else offset)
    time = datetime(day.year, day.month, day.day, hour, minute, second, microsecond, zone)
    return time.astimezone(BEIJING)


def _in_beijing(time: datetime) -> datetime:
    if time.tzinfo:
        return time if time.tzinfo == BEIJING else time.astimezone(BEIJING)
    return datetime.combine(time, time.time(), BEIJING)


def _tidy(text: str) -> str:
    # Weibo's pages put the app's name after the time.
    text = unicodedata.normalize("NFKC", text).partition("来自")[0]
    return " ".join(text.upper().split())
