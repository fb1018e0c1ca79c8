"""The figures and the chart of docs/indicators.md: python -m benchmarks.indicators --data DIR"""

import argparse
import re
import statistics
from collections import defaultdict
from datetime import date
from pathlib import Path

from fengxiang.stream import Analyzer
from fengxiang.stream.engine import Engine
from fengxiang.stream.indicators import Base, chart, indicators
from fengxiang.stream.reading import read_messages
from fengxiang.stream.records import Analysis

# Public holidays of a week or so, first and last day.
HOLIDAYS = """2023-01-21 2023-01-27 2023-04-29 2023-05-03 2023-09-29 2023-10-06
2024-02-10 2024-02-17 2024-05-01 2024-05-05 2024-10-01 2024-10-07 2025-01-28 2025-02-04
2025-05-01 2025-05-05 2025-10-01 2025-10-08 2026-02-15 2026-02-23 2026-05-01 2026-05-05"""


def messages(data, name):
    return list(read_messages([data / f"streams/{name}.jsonl.gz"], on_bad=print, timed=True))


def fed(analyses):
    engine = Engine()
    analyses = sorted(analyses, key=lambda analysis: analysis.time)
    for start in range(0, len(analyses), 1000):
        engine.add(analyses[start : start + 1000])
    engine.finish()
    return engine.state


def events(data, out):
    state = fed(Analyzer.load().analyze(messages(data, "xwlb"), kind="finance"))
    base = Base.of(state, (date(2024, 1, 1), date(2024, 12, 31)))
    print(
        "| Series | April 2025 | Its rank among months | Median month | Drivers |",
        "|---" * 5 + "|",
        sep="\n",
    )
    for words in ((), ["关税"]):
        months = [
            p
            for p in indicators(state, "month", words=words, base=base)
            if p.domain == "进出口" and p.days
        ]
        (april,) = (point for point in months if point.period == date(2025, 4, 1))
        rank = 1 + sum(point.attention > april.attention for point in months)
        usual = statistics.median(point.attention for point in months)
        cells = april.word or april.domain, april.attention, f"{rank} of {len(months)}", usual
        print("|", " | ".join(map(str, cells)), "|", " ".join(map(str, april.drivers)), "|")

    edges = list(map(date.fromisoformat, HOLIDAYS.split()))
    spans = list(zip(edges[::2], edges[1::2], strict=True))
    days = [p for p in indicators(state, base=base, explained=0) if p.domain == "消费" and p.days]
    during = [[p.attention for p in days if first <= p.period <= last] for first, last in spans]
    others = statistics.mean(
        p.attention for p in days if not any(a <= p.period <= b for a, b in spans)
    )
    means = [statistics.mean(values) for values in during if values]
    print(f"\n消费: {statistics.mean(means):.0f} in holidays, {others:.0f} on other days;", end=" ")
    print(f"higher in {sum(mean > others for mean in means)} of {len(means)} holidays")
    if out:
        span = {"start": date(2024, 1, 1), "end": date(2026, 1, 1), "base": base}
        weeks = list(indicators(state, "week", **span))
        trade, consumption = ([p for p in weeks if p.domain == name] for name in ("进出口", "消费"))
        tariffs = indicators(state, "week", words=["关税"], **span)
        out.write_text(chart([*trade, *tariffs, *consumption]), "utf-8")


def repeats(data):
    """Two messages of one day with the same headline are surely one story, whatever follows it."""
    groups = defaultdict(dict)
    everything = []
    for wire in ("flash-cls", "flash-eastmoney"):
        for message in messages(data, wire):
            analysis = Analysis(f"{wire}{message.id}", message.time, message.text, "finance")
            everything.append(analysis)
            if headline := re.match("【(.{8,}?)】", message.text):
                groups[message.time.date(), re.sub(r"\W", "", headline[1])][wire] = analysis
    pairs = [a for group in groups.values() if len(group) == 2 for a in group.values()]
    print("\n| Messages | Number | Stories |\n|---|---|---|")
    for name, analyses in (("Both wires", everything), ("Pairs with one headline", pairs)):
        stories = sum(row.stories for row in fed(analyses).stories() if not row.domain)
        print(f"| {name} | {len(analyses):,} | {stories:,} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--chart", type=Path, help="where to write the chart")
    parser.add_argument("--only", choices=("events", "repeats"))
    options = parser.parse_args()
    if options.only != "repeats":
        events(options.data, options.chart)
    if options.only != "events":
        repeats(options.data)
