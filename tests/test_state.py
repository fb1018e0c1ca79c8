"""Counts, event time, duplicates, retention and the state folder."""

import random
import resource
import shutil
import signal as signals
from collections import Counter
from datetime import datetime, timedelta, timezone
from itertools import product

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from fengxiang.models.errors import FengxiangError
from fengxiang.models.results import Factor, Label, Stance, Target, Term, Topic
from fengxiang.stream import Analysis, Engine
from fengxiang.stream.records import BEIJING
from fengxiang.stream.state import (
    Ledger,
    MemoryStore,
    RocksStore,
    State,
    StateSettings,
    digest,
    read_position,
    signal,
    stories,
    table,
)
from fengxiang.stream.state.posts import PER_CELL, mask

START = datetime(2026, 5, 1, 12, tzinfo=BEIJING)
NOW = datetime(2026, 12, 1, tzinfo=BEIJING).timestamp()
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
LENGTHS = {"1m": MINUTE, "1h": HOUR, "1d": DAY}
KEYS = {
    "kind": lambda a: [a.kind],
    "case": lambda a: [a.case],
    "target": lambda a: [a.target and a.target.label],
    "topic": lambda a: [a.topic and a.topic.label],
    "stance": lambda a: [a.stance and a.stance.label],
    "domain": lambda a: [a.domain and a.domain.label],
    "factor": lambda a: {factor.word for factor in a.factors},
    "target_stance": lambda a: [a.target and a.stance and f"{a.target.label}|{a.stance.label}"],
}


def feed(count, spread=DAY, seed=0):
    rng = random.Random(seed)
    pick = rng.choice
    return [
        Analysis(
            f"{seed}-{i}",
            START + spread * rng.random(),
            "".join(chr(0x4E00 + rng.randrange(3000)) for _ in range(20)),
            kind=pick(["microblog", "finance", None]),
            case=pick(["甲案", "乙案", None]),
            target=pick([None, Target("平台", 0.9), Target("司机", 0.4)]),
            topic=pick([None, Topic("监管 录音", 0.7)]),
            stance=pick([None, Stance("support", 0.8), Stance("oppose", 0.8)]),
            domain=pick([None, Label("消费", 0.8), Label("进出口", 0.8)]),
            factors=[
                Factor(pick(["关税", "出口"]), "进出口", 0, 2, 1.0, pick([None, "up", "down"]))
                for _ in range(rng.randrange(3))
            ],
            keywords=rng.sample(["平台", "责任", "司机", "录音"], 2),
        )
        for i in range(count)
    ]


def post(time, id=None, text="文", **fields):
    return Analysis(id, time, text, **fields)


def floor(time, size, zone=BEIJING):
    epoch = datetime(1970, 1, 1, tzinfo=zone)
    return epoch + (time - epoch) // LENGTHS[size] * LENGTHS[size]


def recount(analyses, by, size, case=None):
    chosen = (a for a in analyses if case in (None, a.case))
    return Counter((floor(a.time, size), key) for a in chosen for key in KEYS[by](a) if key)


def stored(state, by, size, **query):
    return {(c.window, c.key): c.count for c in state.counts(by, size, **query)}


class Driver:
    """Builds a new ledger for every step, so that all it goes by has to be in the store."""

    def __init__(self, store=None, **settings):
        self.store = store or MemoryStore()
        self.settings = StateSettings(**settings)
        self.state = State(self.store)
        self.windows, self.written = {}, 0

    def run(self, *digests, **how):
        ledger, closed = Ledger(self.store, self.settings), []
        for data in digests:
            ledger.apply(data)
        for commit in ledger.commits(**how):
            self.store.write(commit.changes)
            self.written += sum(len(value or b"") for value in commit.changes.values())
            self.windows |= {window.id: window for window in commit.windows}
            closed += [window.window for window in commit.windows if window.size == "1m"]
        return closed

    def add(self, analyses, source="a", at=NOW, **how):
        return self.run(digest(analyses, source, at=at), **how)

    def size(self):
        return sum(len(value) for _, value in self.store.scan(b"", b"\xff"))


@settings(max_examples=15)
@given(st.sampled_from([MINUTE * 3, DAY * 2, -DAY * 365 * 60]), st.integers(1, 9), st.integers())
def test_counts_equal_a_recount_in_any_order_batching_and_partitioning(spread, batches, seed):
    analyses, rng, driver = feed(80, spread), random.Random(seed), Driver()
    arriving = rng.sample(analyses, len(analyses)) + rng.sample(analyses, 20)
    for batch in range(batches):
        driver.add(arriving[batch::batches], source=str(rng.randrange(3)))
    driver.run(finish=True)

    for size in LENGTHS:
        for by in KEYS:
            expected = recount(analyses, by, size)
            assert stored(driver.state, by, size) == expected
            windows = [window for window in driver.windows.values() if window.size == size]
            published = {(w.window, k): n for w in windows for k, n in w.counts.get(by, {}).items()}
            assert published == expected
        own = recount(analyses, "target_stance", size, "甲案")
        assert stored(driver.state, "target_stance", size, case="甲案") == own
    assert (driver.state.stats().messages, driver.state.stats().duplicates) == (80, 20)
    with Engine() as engine:
        engine.add(analyses)
        engine.finish()
        assert driver.state.stories() == engine.state.stories() != []


@pytest.fixture(scope="module")
def three_days():
    analyses, driver = feed(900, DAY * 3), Driver()
    driver.add(analyses, finish=True)
    return analyses, driver.state


@pytest.mark.parametrize("first", [-100, 7, 60, 720])
@pytest.mark.parametrize("minutes", [1, 130, 1440, 3001])
def test_totals_of_any_period(three_days, first, minutes):
    analyses, state = three_days
    start, end = START + first * MINUTE, START + (first + minutes) * MINUTE
    expected = Counter(a.case for a in analyses if a.case and start <= a.time < end)
    totals = state.totals("case", start, end)
    assert totals == expected
    assert list(totals.values()) == sorted(totals.values(), reverse=True)


def test_rolling_windows(three_days):
    analyses, state = three_days
    hours, start = recount(analyses, "target", "1h"), START + 10 * HOUR
    expected = {
        (window, key): count
        for window in (start + step * HOUR for step in range(20))
        for key in ("平台", "司机")
        if (count := sum(hours[window - back * HOUR, key] for back in range(6)))
    }
    assert stored(state, "target", "1h", start=start, end=start + 20 * HOUR, rolling=6) == expected


def test_every_number_opens_its_posts(three_days):
    analyses, state = three_days
    for by in KEYS:
        for (hour, key), count in list(recount(analyses, by, "1h", "甲案").items())[:8]:
            posts = state.posts(by, key, hour, hour + HOUR, "甲案", limit=100)
            assert recount(posts, by, "1h")[hour, key] == len(posts) == count
            assert posts == sorted(posts, key=lambda a: a.time, reverse=True)
    times = sorted(a.time for a in analyses)
    assert state.span() == (floor(times[0], "1m"), floor(times[-1], "1m") + MINUTE)


def test_an_empty_state_answers_every_query():
    state = State(MemoryStore())
    assert state.counts("case", "1m", rolling=3) == state.stories() == state.alerts() == []
    assert state.totals("case") == state.top_words() == {}
    assert (state.span(), state.posts("word", "平台")) == (None, [])
    with pytest.raises(FengxiangError, match="Choose from"):
        state.totals("author")


def test_days_are_cut_in_the_configured_zone():
    driver, zone = Driver(utc_offset_hours=5.75), timezone(timedelta(hours=5.75))
    driver.add(analyses := feed(50))
    expected = Counter((floor(a.time, "1d", zone), "total") for a in analyses)
    assert stored(driver.state, "total", "1d") == expected
    with pytest.raises(FengxiangError, match="utc_offset_hours"):
        Ledger(driver.store)


# Event time


def test_a_lagging_source_holds_windows_open_and_an_idle_one_does_not():
    driver = Driver()
    driver.run(signal("slow", idle=False, at=NOW))
    assert driver.add([post(START)]) + driver.add([post(START + HOUR)]) == []
    assert driver.add([post(START + MINUTE)], "slow") == []  # still within the grace period
    assert driver.add([post(START + 2 * MINUTE)], "slow") == [START]
    assert driver.run(signal("slow", idle=True, at=NOW)) == [START + MINUTE, START + 2 * MINUTE]
    assert driver.run(signal("a", idle=True, at=NOW)) == [START + HOUR]


def test_a_far_future_date_is_counted_but_closes_and_expires_nothing():
    driver, at = Driver(keep_minutes_days=1), START.timestamp()
    future = datetime(9999, 12, 31, tzinfo=BEIJING)
    assert driver.add([post(START), post(future)], at=at) + driver.add([post(future)], at=at) == []
    assert driver.run(signal("a", idle=True, at=at + 120)) == [START]
    driver.add([post(START + 3 * MINUTE)], at=at + 180)
    assert len(driver.state.counts("total", "1m")) == 3
    assert driver.state.stats().late == 0


def test_a_late_message_is_counted_in_its_own_window_and_published_again():
    driver, at = Driver(), START.timestamp()
    driver.add([post(START)], at=at)
    assert driver.add([post(START + HOUR)], at=at + 3600) == [START]
    assert driver.add([post(START), post(START + HOUR)], at=at + 3620) == [START]
    assert driver.windows[f"1m/{START.isoformat()}"].counts["total"] == {"total": 2}
    assert driver.state.stats().late == 1


def test_old_posts_in_every_batch_do_not_hold_a_delayed_feed_for_ever():
    driver, closed = Driver(), []
    for step in range(8):
        time = START + 5 * step * MINUTE
        closed += driver.add([post(START - DAY), post(time)], at=time.timestamp() + 3600)
    assert START in closed


def test_a_message_with_no_time_is_counted_when_it_arrives():
    driver = Driver()
    driver.add([post(None)], at=START.timestamp())
    assert stored(driver.state, "total", "1m") == {(START, "total"): 1}
    assert [found.time for found in driver.state.posts("total", "total")] == [START]


# Duplicates and retention


def test_an_id_counts_once_within_the_horizon_whatever_its_time():
    driver = Driver(duplicate_horizon=80)
    for batch in range(30):
        driver.add([post(START, f"{batch}-{i}") for i in range(10)])
    driver.add([post(START + DAY, f"{batch}-{i}") for batch in range(22, 30) for i in range(10)])
    assert driver.state.stats().duplicates == 80
    assert sum(len(ids) // 8 for _, ids in driver.store.scan(b"i", b"j")) <= 100


def test_messages_without_ids_and_ids_of_different_kinds_are_distinct():
    driver = Driver()
    kinds = [post(START, str(i), kind=kind) for kind in ("finance", None) for i in range(500)]
    driver.add([post(START), post(START), *kinds])
    assert driver.state.totals("total") == {"total": 1002}


def test_retention_is_per_resolution_and_reports_what_came_too_late():
    driver = Driver(keep_minutes_days=2, keep_hours_days=5, keep_days=8, max_posts=0)
    sizes = []
    for day in range(24):
        driver.add([replace(a, time=START + day * DAY, id=None) for a in feed(30)], finish=True)
        sizes.append(driver.size())
    assert [len(driver.state.counts("total", size)) for size in LENGTHS] == [3, 6, 9]
    assert sizes[-1] < 1.02 * sizes[11]

    late = START + 19 * DAY
    driver.add([post(late)], finish=True)
    assert driver.state.counts("total", "1m", late, late + DAY) == []
    assert driver.state.totals("total", late + MINUTE, late + 2 * MINUTE) == {"total": 31}
    assert driver.state.stats().expired == 1
    assert driver.state.kept_from("1m") == floor(START + 21 * DAY, "1d")


def test_the_oldest_minutes_make_room_and_days_stay_whole():
    driver, analyses = Driver(minutes_mb=1), feed(12_000, DAY * 20)
    driver.add(analyses, finish=True)
    kept = driver.state.kept_from("1m")
    assert START < kept < START + 19 * DAY
    recent = [a for a in analyses if a.time >= kept]
    assert stored(driver.state, "case", "1m") == recount(recent, "case", "1m")
    assert stored(driver.state, "case", "1d") == recount(analyses, "case", "1d")


def test_values_stay_within_a_kafka_message(monkeypatch):
    monkeypatch.setattr(table, "PIECE_BYTES", 400)
    driver, analyses = Driver(), feed(600, HOUR)
    for batch in range(6):
        driver.add(analyses[batch::6], finish=True)
    assert max(len(value) for _, value in driver.store.scan(b"", b"~")) == 400
    assert stored(driver.state, "factor", "1m") == recount(analyses, "factor", "1m")
    assert driver.state.posts("case", "甲案") != []


# Words, stories and posts


def test_top_words_keep_the_common_ones_in_bounded_space():
    driver = Driver(max_posts=0)
    for batch in range(20):
        rare = [post(START, keywords=[f"罕{batch}-{i}"], case="甲案") for i in range(400)]
        common = [post(START, keywords=["平台", "躺平"], new_words=["躺平"], case="甲案")] * 5
        driver.add([*rare, *common, post(START, keywords=["平台"])])
    assert driver.state.top_words(limit=2) == {"平台": 120, "躺平": 100}
    assert driver.state.top_words(case="甲案", new=True) == {"躺平": 100}
    assert len(driver.state.top_words(limit=10_000)) <= 1500
    assert driver.state.totals("drift")["unknown"] == 100


def test_a_story_on_two_wires_counts_once():
    def flash(minute, text, direction):
        factors = [Factor("出口", "进出口", 0, 2, 1.0, direction)] * 2
        return post(START + minute * MINUTE, None, text, domain=Label("进出口", 1), factors=factors)

    story = "海关总署表示，前四个月汽车出口同比增长两成，新能源车型占比继续提高。"
    driver = Driver()
    driver.add([flash(9, story, "up"), flash(5, "某国芯片出口连续第三个月下滑，库存高企", "down")])
    driver.add([flash(0, f"甲通社5月1日电，{story}", "up"), flash(1440, story, "up")], finish=True)
    day = [(c.domain, c.word, c.stories, c.up, c.down) for c in driver.state.stories(end=START)]
    assert Counter(day) == Counter(
        [(None, None, 2, 1, 1), ("进出口", None, 2, 1, 1), ("进出口", "出口", 2, 1, 1)]
    )
    assert [c.word for c in driver.state.stories(START + DAY, words=())] == [None, None]
    assert driver.state.totals("factor") == {"出口": 4}


@pytest.mark.parametrize("order", [lambda a: a.time, lambda a: START - a.time, lambda a: a.text])
def test_repeats_are_sought_among_the_earliest_of_a_crowded_day(monkeypatch, order):
    monkeypatch.setattr(stories, "COMPARED", 20)
    flashes = [replace(a, id=None, kind="finance") for a in feed(60, HOUR)] * 2
    flashes.sort(key=order)
    with Engine() as engine:
        for first in range(0, 120, 7):
            engine.add(flashes[first : first + 7])
        engine.finish()
        assert [c.stories for c in engine.state.stories() if c.domain is None] == [110]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("回复@小明_01:好//＠阿.花 对", "回复@*****:好//＠*** 对"),
        ("电话13812345678，或138-1234-5678", "电话***********，或*************"),
        ("+86 138 1234 5678或+8613812345678", "+****************或+*************"),
        ("１３８１２３４５６７８", "***********"),
        ("座机0731-88886666", "座机*************"),
        ("证件11010519491231002X", "证件******************"),
        ("<a href='/n/小明'>@小明</a>", "<a href='/n/**'>@**</a>"),
        ("成交12345678901元，2026-05-14，1.3812345678", None),
    ],
)
def test_masking(text, masked):
    assert mask(text) == (masked or text)


def test_no_name_or_number_reaches_the_store_and_spans_stay_valid():
    text = "@张三丰 打13812345678，平台要负责"
    target = Target("平台", 0.9, terms=[Term("张三", 1, 3), Term("平台", 18, 20)])
    driver = Driver()
    driver.add([post(START, text=text, target=target, quote="找13812345678")])
    everything = b"".join(value for _, value in driver.store.scan(b"", b"\xff"))
    assert "张三".encode() not in everything
    assert b"13812345678" not in everything
    [found] = driver.state.posts("target", "平台")
    assert [found.text[term.start : term.end] for term in found.target.terms] == ["平台"]


def test_posts_are_bounded_in_number_and_age():
    driver = Driver(max_posts=100, keep_posts_days=30)
    for _ in range(3):
        driver.add([post(START, case="甲案")] * 50)
    assert driver.state.stats().posts == PER_CELL
    driver.add(feed(300, DAY * 2))
    assert 50 < len(driver.state.posts("total", "total", limit=1000)) <= 100
    driver.run(signal("a", idle=True, at=NOW + 31 * 86400))
    assert list(driver.store.scan(b"p", b"r")) == []
    assert driver.state.stats().posts == 0


# The state folder


def test_a_folder_can_be_read_while_it_is_written_but_has_one_writer(tmp_path):
    with Engine(tmp_path) as engine, State.open(tmp_path) as reader:
        for seed in range(3):
            engine.add([replace(a, case=f"案{seed}") for a in feed(50, seed=seed)])
            engine._store.compact()
            assert reader.totals("case") == {f"案{i}": 50 for i in range(seed + 1)}
        with pytest.raises(FengxiangError, match="being written by another"):
            Engine(tmp_path)
        for seed in (3, 4):  # the reader sees the first in the log, the second only in a table
            assert reader.totals("total") == {"total": seed * 50}
            engine.add(feed(50, seed=seed))
        engine._store.compact()
        assert reader.totals("total") == {"total": 250}
    with pytest.raises(FengxiangError, match="holds no state"):
        State.open(tmp_path / "elsewhere")


def test_the_position_is_committed_with_the_counts():
    ledger = Ledger(store := MemoryStore())
    ledger.apply(digest(feed(5)), position=7)
    assert (ledger.position, read_position(store)) == (7, 0)
    store.write(next(ledger.commits()).changes)
    assert (Ledger(store).position, State(store).stats().messages) == (7, 5)


def test_a_newer_format_is_refused(tmp_path):
    store = RocksStore(tmp_path)
    store.write({b"~meta": b'{"format": 2, "stats": "changed"}'})
    store.close()
    for opening in Engine, State.open, Engine:
        with pytest.raises(FengxiangError, match="has format 2"):
            opening(tmp_path)
    with pytest.raises(FengxiangError, match="upgrade"):
        Ledger(MemoryStore()).apply(msgspec.msgpack.encode([2, "source", 0.0]))


@pytest.mark.parametrize(
    ("victim", "removed"),
    [*product(["CURRENT", "MANIFEST-*", "*.sst"], [False, True]), ("*.log", False)],
)
def test_a_damaged_folder_is_an_error_and_never_a_smaller_count(tmp_path, victim, removed):
    with Engine(tmp_path) as engine:
        engine.add(feed(300))
        engine._store.compact()
        engine.add(feed(300, seed=1))
        shutil.copytree(tmp_path / "ledger", tmp_path / "crashed")
    folder = tmp_path / "copy"
    folder.mkdir()
    [path] = (tmp_path / "crashed").rename(folder / "ledger").glob(victim)
    data = path.read_bytes()
    path.unlink()
    if not removed:
        path.write_bytes(data[: len(data) // 2] + b"\xaa" * 8 + data[len(data) // 2 + 8 :])
    with pytest.raises(FengxiangError, match="is damaged"), Engine(folder) as engine:
        list(engine._store.scan(b"", b"\xff"))


def test_a_full_disk_is_an_error_and_loses_nothing(tmp_path):
    handler = signals.signal(signals.SIGXFSZ, signals.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    engine = Engine(tmp_path)
    engine.add(feed(100))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        with pytest.raises(FengxiangError, match="full disk"), engine:
            engine.add(feed(9000, seed=1))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signals.signal(signals.SIGXFSZ, handler)
    with Engine(tmp_path) as engine:
        assert engine.state.totals("total") == {"total": 100}
        engine.add(feed(9000, seed=1))
        assert engine.state.totals("total") == {"total": 9100}
