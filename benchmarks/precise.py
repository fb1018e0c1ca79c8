"""The precise tier on dev rows: each model alone, both on every row, and the cascade."""

import argparse
import random
import time
from functools import partial
from pathlib import Path

import numpy as np

from fengxiang.export.bundle import STARTER, Bundle
from fengxiang.models.metrics import calibration_error, classification_scores
from fengxiang.models.precise.train import train
from fengxiang.models.precise.tuning import inputs_of
from fengxiang.models.runtime import softmax
from fengxiang.models.text import Doc
from fengxiang.stream.offline.spec import Spec
from fengxiang.stream.reading import read_messages

from .data import examples, fit_and_open

# The measure, and the unlabelled rows.
SETS = {
    "targets/huolala": ("weighted_f1_without_other", ["streams/huolala"]),
    "stance/replies": ("macro_f1", ["streams/threads"]),
    "stance/nlpcc2016": ("support_oppose_f1", ["stance/nlpcc2016/unlabelled"]),
    "stance/c-stance": ("macro_f1", []),
    "category/thucnews": ("accuracy", []),
}


def job_of(name, data, dev, seed, overrides):
    """No dev text is among its unlabelled rows, nor any reply to a dev post."""
    task = name.split("/")[0]
    labelled, *pool = (data / f"{path}.jsonl.gz" for path in (f"{name}/train", *SETS[name][1]))
    spec = Spec(task=task, labelled=[labelled], unlabelled=pool, seed=seed, settings=overrides)
    job = spec.job(partial(read_messages, on_bad=print))
    job.starter = Bundle.open(STARTER).folder("category/microblog" if task == "category" else task)
    texts = {Doc(row.text).text for row in dev}
    posts = {Doc(row.quote or "").text[:20] for row in dev if name == "stance/replies"}
    job.unlabelled = [
        row
        for row in job.unlabelled
        if Doc(row.text).text not in texts and Doc(row.quote or "").text[:20] not in posts
    ]
    return job


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def measure(name, model, dev):
    truth, inputs = [row.label for row in dev], inputs_of(name.split("/")[0], dev)

    def score(labels):
        return f"{classification_scores(truth, labels)[SETS[name][0]]:.3f}"

    logits, alone = timed(lambda: model.encoder.logits(*inputs[:2]))
    verdicts, both = timed(lambda: model.predict(*inputs))
    fast = model.judge(read := model.read(*inputs))
    rivals = fast, softmax(logits), model.encoder.gate.blend(logits, fast)
    cascade = [verdict and verdict.label for verdict in verdicts]
    error = calibration_error([v.score if v else 0 for v in verdicts], np.equal(truth, cascade))
    passed = np.mean([bool(v) and v.tier == "precise" for v in verdicts])
    scores = [score([model.labels[i] for i in model.decide(each, read)]) for each in rivals]
    return *scores, score(cascade), f"{error:.3f}", f"{passed:.0%}", f"{alone / both:.1f}×"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--encoder")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--dev-rows", type=int, help="score a random sample of so many")
    args = parser.parse_args()
    print("| Set | Fast model | Encoder | Both | Cascade | ECE | Passed on | Speed-up | CPU |")
    print("|---" * 9 + "|")
    for name in args.sets:
        dev = examples(args.data / f"{name}/dev.jsonl.gz")
        job = job_of(name, args.data, dev, args.seed, dict(item.split("=") for item in args.set))
        fit = partial(fit_and_open, name.split("/")[0], job, partial(train, name=args.encoder))
        model, seconds = timed(fit)
        dev = random.Random(0).sample(dev, min(len(dev), args.dev_rows or len(dev)))
        cells = name, *measure(name, model, dev), f"{seconds / 60:.0f} min"
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
