"""Default alert rules on real streams with bursts of real posts injected, beside an EWMA z-score.

python -m benchmarks.alerts --data DIR [--bundle DIR]
"""

import argparse
import random
from collections import Counter, defaultdict
from datetime import timedelta
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
from msgspec.structs import replace
from scipy.signal import lfilter

from fengxiang.stream.alerts import AlertSettings
from fengxiang.stream.alerts.episodes import QUIET
from fengxiang.stream.alerts.history import CATCH_ALL, TICK
from fengxiang.stream.files import analyze_files
from fengxiang.stream.state import Ledger, MemoryStore, State, StateSettings, digest

STREAMS = {
    "flash-cls": "finance",
    "flash-eastmoney": "finance",
    "huolala": "microblog",
    "incidents": "microblog",
}
SIZES = (6, 8, 10, 20, 40)  # posts added within half an hour
BURSTS = 150  # of each size, at most
DEADLINE = 3600  # an alert any later is a miss
WIRE_BUDGET = 2  # alerts a day
QUIET_TICKS = int(QUIET.total_seconds()) // TICK


def names(analysis):
    """The series in which a post can burst."""
    if analysis.kind == "finance":
        found = {("factor", None, factor.word) for factor in analysis.factors}
        return found | ({("domain", None, analysis.domain.label)} if analysis.domain else set())
    labels = {"target": analysis.target, "topic": analysis.topic}
    found = {(by, analysis.case, label.label) for by, label in labels.items() if label}
    found = {name for name in found if name[2] not in CATCH_ALL}
    return found | {("case", analysis.case, analysis.case)}


def our_alerts(analyses, settings=None):
    store = MemoryStore()
    ledger = Ledger(store, StateSettings(max_posts=0), settings, windows=False)
    for start in range(0, len(analyses), 5000):
        ledger.apply(digest(analyses[start : start + 5000]))
    for commit in ledger.commits(finish=True):
        store.write(commit.changes)
    return State(store).alerts()


def plan(analyses, untouched, rng):
    """(series, start) at any hour of a day on which its case or wire is active, past its first
    two days. Bursts are six hours apart, a day in one series, and clear of its own alerts."""
    posts, days = defaultdict(list), defaultdict(Counter)
    for analysis in analyses:
        days[analysis.case][analysis.time.replace(hour=0, minute=0, second=0)] += 1
        for name in names(analysis):
            posts[name].append(analysis)
    active = {case: [day for day in sorted(n)[2:] if n[day] >= 20] for case, n in days.items()}
    common = sorted((n for n in posts if len(posts[n]) >= 50 and active[n[1]]), key=str)
    taken = [((s.by, a.case, s.key), s.raised, a.until) for a in untouched for s in (a, *a.related)]
    bursts = []
    for _ in range(20 * BURSTS):
        name = rng.choice(common)
        start = rng.choice(active[name[1]]) + timedelta(seconds=rng.randrange(84_000))
        apart = all(
            abs(start - time) > (4 * QUIET if other == name else QUIET)
            for other, time in bursts
            if other[1] == name[1]
        )
        clear = not any(n == name and a - QUIET < start < b + QUIET for n, a, b in taken)
        if apart and clear and len(bursts) < BURSTS:
            bursts.append((name, start))
    return bursts, posts


def inject(bursts, posts, size, rng):
    return [
        replace(post, id=None, time=start + timedelta(seconds=rng.randrange(1800)))
        for name, start in bursts
        for post in rng.sample(posts[name], size)
    ]


def delays(bursts, raised):
    """Minutes from the start of each burst that was found to its alert."""
    found = {}
    for index, (name, start) in enumerate(bursts):
        waits = [time - start.timestamp() for time in raised.get(name, ())]
        if timely := [wait for wait in waits if 0 < wait <= DEADLINE]:
            found[index] = min(timely) / 60
    return found


def by_series(alerts):
    """When each series was named: as an alert's key, or as it joined an alert's related."""
    raised = defaultdict(list)
    for alert in alerts:
        for series in (alert, *alert.related):
            raised[series.by, alert.case, series.key].append(series.raised.timestamp())
    return raised


class Ewma:
    """The z-score of a series' last window against its exponentially weighted mean and variance.

    It gets our ticks, minimum count and episodes, skips days with no data, and adds to the variance
    so that a rare series does not divide by zero. Its best setting is chosen afterwards.
    """

    SETTINGS = tuple(product((3, 6), (72, 288, 2016), (0.1, 1)))  # window, span, floor

    def __init__(self, analyses):
        cells = Counter(
            (name, int(a.time.timestamp() + 8 * 3600) // TICK)
            for a in analyses
            for name in names(a)
        )
        days = sorted({tick // 288 for _, tick in cells})
        self.ticks = (np.array(days)[:, None] * 288 + np.arange(288)).ravel()
        totals = Counter()
        for (name, _), count in cells.items():
            totals[name] += count
        self.least = AlertSettings().min_count
        self.names = [name for name, total in totals.items() if total >= self.least]
        rows = {name: row for row, name in enumerate(self.names)}
        cells = np.array([(rows[n], tick, c) for (n, tick), c in cells.items() if n in rows]).T
        counts = np.zeros((len(rows), len(self.ticks)), np.float32)
        counts[cells[0], self.ticks.searchsorted(cells[1])] = cells[2]
        sums = counts.cumsum(axis=1)
        busy = (sums[:, 6:] - sums[:, :-6]).max(axis=1) >= self.least
        self.names, self.sums = [n for n, b in zip(self.names, busy, strict=True) if b], sums[busy]

    def scores(self, window, span, floor):
        """Rows, ticks and z-scores where the minimum count is reached."""
        counts = self.sums[:, window:] - self.sums[:, :-window]
        weights = np.float32([1 / span]), np.float32([1, 1 / span - 1])
        mean, square = lfilter(*weights, counts), lfilter(*weights, counts**2)
        rows, ticks = (counts[:, 288:] >= self.least).nonzero()
        before = rows, ticks + 288 - window
        weight = 1 - (1 - 1 / span) ** (before[1] + 1)  # the filter starts from zero
        mean, square = mean[before] / weight, square[before] / weight
        spread = np.sqrt(np.maximum(square - mean**2, 0) + floor)
        scores = (counts[rows, ticks + 288] - mean) / spread
        return rows, self.ticks[ticks + 288 + window], scores

    @staticmethod
    def episodes(scores, threshold):
        rows, ticks, values = scores
        rows, ticks = rows[values > threshold], ticks[values > threshold]
        opens = (np.diff(rows, prepend=-1) != 0) | (np.diff(ticks, prepend=0) >= QUIET_TICKS)
        return rows[opens], ticks[opens]

    def thresholds(self, setting, budgets):
        """The lowest that keep to each budget of alerts."""
        scores, grid = self.scores(*setting), np.geomspace(2, 500, 600)
        over = [len(self.episodes(scores, z)[0]) for z in grid]
        return [grid[np.flatnonzero(np.array(over) > b).max(initial=-1) + 1] for b in budgets]

    def raised(self, scores, threshold):
        raised = defaultdict(list)
        for row, tick in zip(*self.episodes(scores, threshold), strict=True):
            raised[self.names[row]].append((tick + 1) * TICK - 8 * 3600)
        return raised


def measure(stream, analyses, seed=0):
    rng, days = random.Random(seed), len({a.time.date() for a in analyses})
    untouched = our_alerts(analyses)
    named = sum(1 + len(alert.related) for alert in untouched if alert.rule == "burst")
    rows = {"default": (AlertSettings(), untouched, named)}
    if STREAMS[stream] == "finance":  # also with both sides spending the whole budget
        for surprise in np.arange(3, 8, 0.1):
            settings = AlertSettings(surprise=float(surprise))
            if len(alerts := our_alerts(analyses, settings)) <= WIRE_BUDGET * days:
                rows[f"surprise {surprise:.1f}"] = settings, alerts, WIRE_BUDGET * days
                break
    bursts, posts = plan(analyses, untouched, rng)
    plain = Ewma(analyses)
    budgets = [budget for _, _, budget in rows.values()]
    thresholds = {setting: plain.thresholds(setting, budgets) for setting in Ewma.SETTINGS}
    ours, theirs = defaultdict(dict), defaultdict(lambda: defaultdict(dict))
    for size in SIZES:
        touched = analyses + inject(bursts, posts, size, rng)
        for name, (settings, _, _) in rows.items():
            ours[name][size] = delays(bursts, by_series(our_alerts(touched, settings)))
        peer = Ewma(touched)
        for setting in Ewma.SETTINGS:
            scores = peer.scores(*setting)
            for name, threshold in zip(rows, thresholds[setting], strict=True):
                theirs[name][setting][size] = delays(bursts, peer.raised(scores, threshold))

    # Twenty more posts are no burst for a series that is getting a hundred anyway.
    half_hour = timedelta(minutes=30)
    calm = [
        index
        for index, (name, start) in enumerate(bursts)
        if sum(abs(post.time - start) < half_hour for post in posts[name]) <= 20
    ]
    for name, (_, alerts, budget) in rows.items():
        best = max(theirs[name].values(), key=lambda found: sum(map(len, found.values())))
        for rules, found, raised in (name, ours[name], len(alerts)), ("EWMA", best, budget):
            shares = " | ".join(f"{len(found[size]) / len(bursts):.0%}" for size in SIZES)
            missed = len(SIZES) * len(bursts) - sum(map(len, found.values()))
            tripling = sum(index in found[20] for index in calm) / len(calm)
            print(
                f"| {stream} ({len(bursts)}) | {rules} | {raised / days:.2f} | {shares} | {missed} "
                f"| {tripling:.0%} | {median(found[20].values() or [np.nan]):.0f} |",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--bundle", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    sizes = " | ".join(f"Found, +{size}" for size in SIZES)
    print(f"| Stream (bursts) | Rules | Alerts a day | {sizes} | Missed | +20, tripling | Delay |")
    print("|---" * (6 + len(SIZES)) + "|")
    for stream, kind in STREAMS.items():
        path = options.data / "streams" / f"{stream}.jsonl.gz"
        batches = analyze_files([path], bundle=options.bundle, kind=kind, then=list)
        measure(stream, [analysis for batch in batches for analysis in batch], options.seed)


if __name__ == "__main__":
    main()
