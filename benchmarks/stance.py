"""Stance on the dev rows of five sets: accuracy, ablations and cost.

python -m benchmarks.stance --data DIR [--only REGEX] [--seed N] [--set NAME=VALUE]
"""

import argparse
import random
import re
import time
from functools import cache
from pathlib import Path

import numpy as np

from fengxiang.export.bundle import STARTER, Bundle
from fengxiang.models import tasks
from fengxiang.models.job import Job
from fengxiang.models.metrics import calibration_error, classification_scores, f1_by_class
from fengxiang.models.stance.indexing import build_index
from fengxiang.models.text import Doc

from .data import examples, fit_and_open

MEASURES = {
    "nlpcc2016": "support_oppose_f1",
    "c-mtcsd": "support_oppose_f1",
    "c-stance": "macro_f1",
    "replies": "macro_f1",
    "subreddit": "macro_f1",
}
HOPS = [(1, "share"), *((hops, way) for hops in (2, 3, 4) for way in ("share", "stack"))]
# A variant's name -> whether it begins from the starter, whether it has knowledge, and its job.
VARIANTS = {
    "default": (True, False, {}),
    "from scratch": (False, False, {}),
    "network alone": (False, False, {"overrides": {"ngrams": False}}),
    "no matching": (False, False, {"overrides": {"matching": False}}),
    "default with knowledge": (True, True, {}),
    "paper, no knowledge": (False, False, {"preset": "paper"}),
    "paper with knowledge": (False, True, {"preset": "paper"}),
    **{
        f"network alone, hops {hops} {way}": (
            False,
            True,
            {"overrides": {"ngrams": False, "hops": hops, "connection": way}},
        )
        for hops, way in HOPS
    },
}


@cache
def passages(data):
    files = [data / "knowledge" / f"{name}.jsonl.gz" for name in ("wikipedia", "statutes")]
    return [row.text for path in files for row in examples(path)]


def measure(model, rows, name):
    """The set's measure, F1 of oppose, calibration error, and µs a comment with nothing cached."""
    read = cache(Doc)
    columns = (
        [Doc(row.text) for row in rows],
        [read(row.quote) for row in rows],
        [read(row.parent_text) if row.parent_text else None for row in rows],
    )
    for doc in columns[0]:
        assert doc.words is not None  # segmenting is shared by all of a bundle's models
    model.predict([Doc("预热")], [Doc("预热")], [None])
    began = time.process_time()
    verdicts = [
        verdict
        for start in range(0, len(rows), 512)
        for verdict in model.predict(*(column[start : start + 512] for column in columns))
    ]
    cost = (time.process_time() - began) / len(rows) * 1e6
    truth, said = [row.label for row in rows], [verdict.label for verdict in verdicts]
    error = calibration_error([v.score for v in verdicts], np.equal(truth, said))
    score = classification_scores(truth, said)[MEASURES[name]]
    return f"{score:.3f} | {f1_by_class(truth, said)['oppose']:.3f} | {error:.3f} | {cost:.0f}"


def retrieval(data):
    """The large index is made of the real passages' clauses, drawn at random."""
    real = passages(data)
    clauses = [
        clause for text in real for clause in re.split("[，。；】]", text) if len(clause) > 4
    ]
    draw = random.Random(0).choices
    made = ["。".join("，".join(draw(clauses, k=3)) for _ in range(2)) for _ in range(200_000)]
    quotes = list(map(Doc, {row.quote for row in examples(data / "stance/replies/train.jsonl.gz")}))
    print("\n| Passages | Indexing, s | MB | µs a quote |\n|---|---|---|---|")
    for texts in (real, made):
        began = time.process_time()
        index = build_index(texts, [], [])
        built = time.process_time()
        for quote in quotes * 5:
            index.retrieve(quote, 4)
        cost = (time.process_time() - built) / len(quotes) / 5 * 1e6
        size = sum(array.nbytes for array in index) / 1e6
        print(f"| {len(texts):,} | {built - began:.0f} | {size:.0f} | {cost:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", default=": (default|starter)$", help='over "set: variant"')
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--starter", type=Path, help="an exported model, in the starter's place")
    args = parser.parse_args()
    starter = args.starter or Bundle.open(STARTER).folder("stance")
    print("| Set | Model | Score | Oppose F1 | Calibration error | µs | Training, s | Held out |")
    print("|---|---|---|---|---|---|---|---|")
    for name in MEASURES:
        train, dev = (examples(args.data / f"stance/{name}/{s}.jsonl.gz") for s in ("train", "dev"))
        if re.search(args.only, f"{name}: starter"):
            print(f"| {name} | starter | {measure(tasks.load('stance', starter), dev, name)} | | |")
        for variant, (warm, knows, options) in VARIANTS.items():
            if re.search(args.only, f"{name}: {variant}"):
                job = Job(
                    labelled=train, seed=args.seed, starter=starter if warm else None, **options
                )
                job.overrides = job.overrides | dict(item.split("=") for item in args.set)
                job.knowledge = passages(args.data) if knows else []
                began = time.process_time()
                model = fit_and_open("stance", job)
                seconds = time.process_time() - began
                held = model.report.scores.get(MEASURES[name], "")
                row = f"{measure(model, dev, name)} | {seconds:.0f} | {held}"
                print(f"| {name} | {variant} | {row} |", flush=True)
    if re.search(args.only, "retrieval"):
        retrieval(args.data)


if __name__ == "__main__":
    main()
