"""Each rule on an invented feed, and the same alerts however the feed arrives."""

import random
from datetime import datetime, timedelta

import pytest
from msgspec.structs import replace

from fengxiang.models.errors import FengxiangError
from fengxiang.models.results import Factor, Label, Stance, Target, Topic
from fengxiang.stream import Analysis, Engine
from fengxiang.stream.alerts import AlertSettings
from fengxiang.stream.records import BEIJING
from fengxiang.stream.state import Ledger, MemoryStore, State, digest, signal

START = datetime(2026, 6, 1, tzinfo=BEIJING)  # a Monday
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
BURST = START + 4 * DAY + 10 * HOUR
WORDS = ["关税", "出口", "利率", "国债", "就业", "零售", "融资", "油价"]


def flash(time, word=None, **fields):
    factors = [Factor(word, "进出口", 0, 2, 1.0)] if word else []
    return Analysis(None, time, f"{word}快讯", "finance", factors=factors, **fields)


def times(start, length, count):
    return [start + length * step / count for step in range(count)]


def wire(days=6, volume=1):
    """Busy by day, thin at night, thinner at the weekend."""
    rng, flashes = random.Random(0), []
    for hour in range(days * 24):
        rate = volume * (30 if 8 <= hour % 24 < 20 else 4) // (4 if hour // 24 % 7 > 4 else 1)
        for _ in range(rate):
            word = rng.choice(WORDS) if rng.random() < 0.4 else None
            flashes.append(flash(START + HOUR * (hour + rng.random()), word))
    return flashes


def burst(start=BURST, count=20, length=30 * MINUTE, word="关税"):
    return [flash(time, word) for time in times(start, length, count)]


def comments(start, hours, targets, oppose, per_hour=60):
    rng = random.Random(start.day)
    return [
        Analysis(
            None,
            time,
            "评论",
            "microblog",
            "甲案",
            Target(rng.choice(targets), 0.9),
            stance=Stance("oppose" if rng.random() < oppose else "support", 0.9),
        )
        for time in times(start, hours * HOUR, hours * per_hour)
    ]


def alerts(analyses, config=None):
    with Engine(config=config) as engine:
        engine.add(analyses)
        engine.finish()
        return engine.state.alerts()


def keys(found, rule):
    return [alert.key for alert in found if alert.rule == rule]


def test_a_burst_is_one_alert_with_its_figures_and_posts():
    [alert] = alerts(wire() + burst())
    assert (alert.rule, alert.by, alert.key, alert.status) == (
        "burst",
        "factor",
        "关税",
        "resolved",
    )
    assert alert.window.tzinfo == alert.posts[0].time.tzinfo == BEIJING
    assert BURST - 15 * MINUTE <= alert.window < alert.raised <= BURST + 15 * MINUTE
    within = [a for a in wire() + burst() if alert.window <= a.time < alert.raised]
    assert alert.observed == sum(a.text == "关税快讯" for a in within) > 3 * alert.expected
    assert "关税" in alert.sentence and f"{alert.observed:.0f} messages" in alert.sentence_en
    assert [post.text for post in alert.posts] == ["关税快讯"] * 3


def test_nights_weekends_gaps_and_a_busier_feed_raise_nothing():
    gap = START + 8 * DAY + 5 * HOUR, START + 10 * DAY + 11 * HOUR
    busier = [a for a in wire(12, volume=6) if a.time >= START + 11 * DAY + 9 * HOUR]
    assert alerts([a for a in wire(12) if not gap[0] < a.time < gap[1]] + busier) == []


def test_without_a_kind_a_wire_alerts_on_its_words_and_not_on_targets():
    blamed = [replace(a, target=Target("媒体", 0.9)) for a in burst() + wire()[::9]]
    assert [alert.key for alert in alerts([replace(a, kind=None) for a in wire() + blamed])] == [
        "关税"
    ]


def test_nothing_bursts_during_the_warm_up():
    assert alerts(wire(1) + burst(START + 2 * HOUR)) == []


def test_a_large_burst_does_not_hide_a_small_one_the_next_day():
    found = alerts(wire() + burst(BURST - DAY, 900, 3 * HOUR) + burst())
    assert [alert.raised.date() for alert in found] == [(BURST - DAY).date(), BURST.date()]


def test_what_comes_every_day_at_one_hour_stops_being_news():
    daily = [
        a
        for day in (1, 2, 3, 4, 7, 8, 9, 10)  # weekdays, as a market's close
        for a in burst(START + day * DAY + 15 * HOUR, 18, 50 * MINUTE)
    ]
    days = [(alert.raised - START).days for alert in alerts(wire(11) + daily)]
    assert days[0] == 1 and days[-1] < 5


def test_an_episode_opens_escalates_and_resolves_once_across_restarts(tmp_path):
    midnight = START + 4 * DAY
    feed = wire() + burst(midnight - HOUR, 12) + burst(midnight + HOUR, 200)
    feed.sort(key=lambda a: a.time)
    published = []
    for start in range(0, len(feed), 40):
        with Engine(tmp_path) as engine:
            published += engine.add(feed[start : start + 40]).alerts
    assert [alert.status for alert in published] == ["open", "escalated", "resolved"]
    assert len({alert.id for alert in published}) == 1


@pytest.mark.parametrize("order", ["sorted", "newest first", "shuffled", "recent days first"])
def test_a_worker_raises_what_a_replay_does(order):
    feed = sorted(wire() + burst() + burst(BURST - 2 * DAY, word="国债"), key=lambda a: a.time)
    expected = alerts(feed)
    runs = {
        "sorted": [feed],
        "newest first": [feed[::-1]],
        "shuffled": [random.Random(0).sample(feed, len(feed))],
        "recent days first": [feed[1600:], feed[:1600]],
    }[order]
    ledger, published = Ledger(store := MemoryStore()), []
    for run in runs:
        parts = {str(partition): run[partition::3] for partition in range(3)}
        digests = [signal(source, idle=False) for source in parts]
        for source, part in parts.items():  # the last partition lags by the whole feed
            digests += [digest(part[at : at + 100], source) for at in range(0, len(part), 100)]
            digests.append(signal(source, idle=True))
        for data in digests:
            ledger.apply(data)
            for commit in ledger.commits():
                store.write(commit.changes)
                published += [(alert.id, alert.status) for alert in commit.alerts]
    assert keys(expected, "burst") == ["国债", "关税"]
    if order == "recent days first":  # one was raised before the rest of its baseline came
        assert keys(State(store).alerts(), "burst") == keys(expected, "burst")
    else:
        assert State(store).alerts() == expected
    assert len(published) == len(set(published))


def test_a_case_alone_in_its_feed_can_burst_and_its_targets_do_not_with_it():
    calm = comments(START, 48, ["司机", "平台"], 0.5, per_hour=6)
    found = alerts(calm + comments(START + 2 * DAY, 2, ["司机", "平台"], 0.5, per_hour=200))
    assert [(alert.by, alert.key) for alert in found] == [("case", "甲案")]


def test_a_surge_is_one_alert_that_names_its_targets_and_topics():
    calm = comments(START, 48, ["司机"] * 9 + ["平台"], 0.5, per_hour=6)
    surge = comments(START + 2 * DAY, 2, ["司机"] * 2 + ["交警"], 0.5, per_hour=200)
    surge[200::3] = [replace(a, topic=Topic("罚单", 0.9, [])) for a in surge[200::3]]
    later = comments(START + 2 * DAY + 7 * HOUR, 1, ["媒体"], 0.5, per_hour=12)
    feed = calm + surge + comments(START + 2 * DAY + 2 * HOUR, 5, ["司机"], 0.5, per_hour=6) + later
    first, second = (alert for alert in alerts(feed) if alert.rule == "burst")
    assert (first.by, second.key) == ("case", "媒体")
    assert [(other.by, other.key) for other in first.related] == [
        ("target", "交警"),
        ("topic", "罚单"),
    ]
    assert first.summary.endswith("同时激增：评论对象「交警」话题「罚单」。")

    with Engine() as engine:  # live, it is the same episode
        published = [
            alert
            for at in range(0, len(feed), 20)
            for alert in engine.add(feed[at : at + 20]).alerts
        ]
        assert {a.id for a in published if a.rule == "burst"} <= {first.id, second.id}
        engine.finish()
        assert first in engine.state.alerts()


def test_a_word_and_its_domain_are_one_alert_and_two_events_are_two():
    trade = [replace(a, domain=Label("进出口", 0.9)) for a in burst()]
    [alert] = alerts(wire() + trade)
    assert {alert.key, *(other.key for other in alert.related)} == {"关税", "进出口"}
    assert sorted(keys(alerts(wire() + burst() + burst(word="国债")), "burst")) == ["关税", "国债"]


def test_blame_moving_and_stance_turning():
    before = comments(START, 30, ["司机"] * 4 + ["平台", "其他"], 0.2)
    assert alerts(before) == []
    found = alerts(before + comments(START + 30 * HOUR, 5, ["平台"] * 4 + ["司机", "其他"], 0.8))
    assert sorted(keys(found, "shift")) == ["oppose", "平台"]
    blame = next(alert for alert in found if (alert.rule, alert.key) == ("shift", "平台"))
    assert "from 司机 to 平台" in blame.sentence_en
    assert blame.expected == pytest.approx(1 / 6, abs=0.03)
    assert blame.raised <= START + 31 * HOUR


def test_a_case_raises_the_same_among_others_as_alone(monkeypatch):
    monkeypatch.setattr("fengxiang.stream.alerts.shifts._GROUPS_AT_ONCE", 3)
    feed = comments(START, 8, ["司机"] * 4 + ["平台"], 0.2, per_hour=8)
    feed += comments(START + 12 * HOUR, 1, ["平台"] * 4 + ["司机"], 0.9, per_hour=40)
    cases = [f"案{number}" for number in range(5)]
    alone = {(a.key, a.raised) for a in alerts(feed) if a.rule == "shift"}
    found = alerts([replace(a, case=case) for case in cases for a in feed])
    assert len(alone) == 2
    for case in cases:
        assert {(a.key, a.raised) for a in found if (a.rule, a.case) == ("shift", case)} == alone


def test_a_new_word_alerts_and_an_unknown_but_familiar_one_does_not():
    familiar = [replace(a, new_words=["早盘"]) if i % 9 == 0 else a for i, a in enumerate(wire())]
    rising = [flash(time, new_words=["早盘", "灵巧手"]) for time in times(BURST, HOUR / 2, 25)]
    [alert] = alerts(familiar + rising)
    assert (alert.rule, alert.key, len(alert.posts)) == ("new_word", "灵巧手", 3)


def test_watch_words_and_thresholds(tmp_path):
    (config := tmp_path / "settings.toml").write_text(
        """
        [alerts]
        rules = []
        watch = ["罢工", "从未出现"]
        thresholds = [{by = "factor", key = "关税", count = 15, minutes = 30}]
        """,
        encoding="utf-8",
    )
    strike = [Analysis(None, START + step * HOUR, "港口罷工") for step in (0, 1, 20)]
    found = alerts(wire() + burst() + strike, config)
    assert keys(found, "watch") == ["罢工", "罢工", "关税"] == [alert.key for alert in found]
    assert [post.text for post in found[0].posts] == ["港口罷工"]

    config.write_text('[alerts]\nthresholds = [{key = "a", by = "author"}]')
    with pytest.raises(FengxiangError, match="thresholds"):
        AlertSettings.load(config)


def test_retraining_is_due_once_and_a_new_bundle_starts_afresh():
    def day(number, unknown, bundle):
        fields = {"keywords": WORDS, "new_words": WORDS[:unknown], "bundle": bundle}
        return [flash(time, **fields) for time in times(START + number * DAY, DAY, 120)]

    feed = [a for number in range(8) for a in day(number, 1 if number < 4 else 3, "old")]
    feed += [a for number in range(25, 28) for a in day(number, 3, "new")]
    [alert] = alerts(feed)
    assert (alert.rule, alert.key, alert.window) == ("drift", "unknown", START + 4 * DAY)
    assert (alert.observed, alert.expected) == (3 / 8, 1 / 8)
    assert "retraining is due" in alert.sentence_en
