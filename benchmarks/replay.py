"""The engine without models: its cost, memory and disk over a long run, and queries on a year.

python -m benchmarks.replay [--messages 5000000]
"""

import argparse
import random
import resource
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

from fengxiang.models.results import Factor, Label, Stance, Target, Term, Topic, Verdict
from fengxiang.stream import Analysis
from fengxiang.stream.records import BEIJING
from fengxiang.stream.state import Ledger, RocksStore, State, digest

START = datetime(2025, 1, 1, tzinfo=BEIJING)
BATCH = 500


def templates(count=4001):
    """Invented analyses: three posts on ten cases to each flash, with words by Zipf's law."""
    rng = random.Random(0)
    words = [chr(0x4E00 + rng.randrange(5000)) + chr(0x4E00 + n % 5000) for n in range(20_000)]
    zipf = [1 / (rank + 5) for rank in range(len(words))]
    drawn, factors = iter(rng.choices(words, zipf, k=30 * count)), words[:1000]
    domains = ["投资", "消费", "进出口", "政府财政", "人口就业"]
    for n in range(count):
        keywords = [next(drawn) for _ in range(8 if n % 4 else 24)]
        fields = {"text": "的".join(keywords), "keywords": keywords, "new_words": keywords[-1:]}
        if n % 4:
            yield fields | {
                "kind": "microblog",
                "case": f"案件{rng.randrange(10)}",
                "target": Target(rng.choice(words[:6]), 0.8, terms=[Term(keywords[0], 0, 2)]),
                "topic": Topic(rng.choice(words[:10]), 0.6, words=words[:3]),
                "stance": Stance(rng.choice(["support", "oppose", "neutral"]), 0.7),
                "category": Verdict(rng.choice(words[:3]), 0.7),
            }
        else:
            own = rng.choices(factors, zipf[:1000], k=3)
            found = [Factor(w, domains[ord(w[0]) % 5], 0, 2, 0.5, "up") for w in own]
            yield fields | {
                "kind": "finance",
                "domain": Label(found[0].domain, 0.8),
                "factors": found,
            }


def run(folder, messages, per_second, batches_a_commit, hold):
    """Prints a row at each fifth of the way."""
    pool, step = list(templates()), timedelta(seconds=1 / per_second)
    store = RocksStore(folder)
    ledger, spent, written = Ledger(store, windows=not hold), [0.0, 0.0], 0
    for first in range(0, messages, BATCH):
        done = first + BATCH
        batch = [
            Analysis(str(n), START + n * step, **pool[n % len(pool)]) for n in range(first, done)
        ]
        began = time.process_time()
        data = digest(batch, at=None if hold else batch[-1].time.timestamp())
        digested = time.process_time()
        ledger.apply(data)
        if done // BATCH % batches_a_commit == 0 or done >= messages:
            for commit in ledger.commits(hold=hold and done < messages, finish=done >= messages):
                store.write(commit.changes)
                written += sum(len(k) + len(v or b"") for k, v in commit.changes.items())
        spent = [spent[0] + digested - began, spent[1] + time.process_time() - digested]
        if done % (messages // 5) < BATCH and (hold or done >= messages):
            memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            disk = sum(file.stat().st_size for file in Path(folder).rglob("*")) / 2**20
            print(
                f"| {'replay' if hold else 'live'}, {per_second:.3g} | {done:,} "
                f"| {spent[0] / done * 1e6:.1f} | {spent[1] / done * 1e6:.1f} "
                f"| {written / done:.0f} | {memory:.0f} | {disk:.0f} |",
                flush=True,
            )
    assert State(store).totals("total") == {"total": messages}
    store.close()


def queries(state):
    day = START + timedelta(days=200), START + timedelta(days=201)
    rare = list(state.totals("factor"))[-1]
    return {
        "Targets by day, a year": lambda: state.counts("target", "1d"),
        "Stance by hour in one case, a year": lambda: state.counts("stance", "1h", case="案件3"),
        "Topics by minute, a day": lambda: state.counts("topic", "1m", *day),
        "Totals of factor words, a year": lambda: state.totals("factor"),
        "Top words, a year": state.top_words,
        "Stories by domain, a year": lambda: state.stories(words=()),
        "Posts of the rarest factor word": lambda: state.posts("factor", rare),
        "Alerts, a year": state.alerts,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=5_000_000)
    messages = parser.parse_args().messages
    print(
        "| Rate, a second | Messages | Digest, µs | Ledger, µs | Changes, B | Peak MB | Disk MB |"
    )
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        run(f"{scratch}/live", messages // 10, 2500, 1, hold=False)
        run(f"{scratch}/long", messages, 100, 40, hold=True)
        run(f"{scratch}/year", messages // 5, messages / 5 / 365 / 86400, 40, hold=True)
        print("\n| Query | CPU ms |\n|---|---|")
        with State.open(f"{scratch}/year") as state:
            for name, query in queries(state).items():
                began = time.process_time()
                query()
                print(f"| {name} | {(time.process_time() - began) * 1000:.0f} |")


if __name__ == "__main__":
    main()
