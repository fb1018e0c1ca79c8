"""The whole job on Kafka beside what a user could assemble, on one broker and one real stream."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from fengxiang.models.metrics import classification_scores
from tests.broker import Broker

from .kafka_rig import ROOT, WORKER, Bench, again, real_stream

PEERS = ["quixstreams==3.28.1", "fasttext-community==0.11.9", "jieba==0.42.1", "rjieba==0.2.2"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fengxiang"
PYTHON, FASTTEXT = CACHE / "peers" / "bin" / "python", CACHE / "fasttext"
# How `fengxiang evaluate` picks the model for each dev set.
TASKS = {
    "targets/huolala": ["--task", "targets", "--case", "货拉拉"],
    "stance/replies": ["--task", "stance"],
    "category/ewect-usual": ["--task", "category", "--kind", "microblog"],
    "category/fin-headlines": ["--task", "category", "--kind", "finance"],
    "factors/domains": ["--task", "factors"],
}


def run(*command):
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def prepare_peers(data):
    if not (FASTTEXT / "predictions.json").exists():
        run(sys.executable, "-m", "venv", CACHE / "peers")
        run(PYTHON, "-m", "pip", "install", *PEERS)
        run(PYTHON, "-m", "benchmarks.kafka_fasttext", data, FASTTEXT)


def speed(stream, folder, seconds):
    def peer(job):
        return [PYTHON, "-m", "benchmarks.kafka_peers", job, FASTTEXT]

    def variant(job):
        return [sys.executable, "-m", "benchmarks.kafka_variants", job]

    contests = {
        "The whole job": (
            WORKER,
            [0],
            {
                "Quix Streams, jieba, fastText": peer("quix"),
                "The same, batched by hand, rjieba": peer("batched"),
                "Stock Faust, jieba, our models": variant("faust"),
            },
        ),
        "No models": (
            variant("bare"),
            [1, 2, 3],  # added to the first, which would be over in under two seconds
            {
                "Fengxiang, records not from `publish`": variant("foreign"),
                "Quix Streams": peer("bare"),
            },
        ),
    }
    print("| Work | Job | Messages/s | CPU µs each | Peak MB | Our rate ÷ its | Its CPU ÷ ours |")
    print("|---|---|--:|--:|--:|--:|--:|")
    with Broker(folder) as broker:
        bench = Bench(broker, folder)
        for work, (command, laps, peers) in contests.items():
            for lap in laps:
                bench.send(again(stream, lap) if lap else stream)
            ours = None
            for name, each in {"Fengxiang": command, **peers}.items():
                with bench.job(each) as job:
                    is_ours = name.startswith("Fengxiang")
                    its = job.measure(ours=is_ours, seconds=600 if is_ours else seconds)
                ours = ours or its
                print(
                    f"| {work} | {name} | {its.rate:,.0f} | {its.cpu_us:,.0f} | {its.peak_mb:.0f} "
                    f"| {ours.rate / its.rate:.1f}× | {its.cpu_us / ours.cpu_us:.1f}× |",
                    flush=True,
                )


def accuracy(data, folder):
    """The starter's roles are not this case's parties, so targets are trained on its 200 rows."""
    fengxiang, case, bundle = WORKER[:-1], folder / "case", folder / "bundle"
    labelled, pool = data / "targets/huolala/train.jsonl.gz", data / "streams/huolala.jsonl.gz"
    training = ["--labelled", labelled, "--unlabelled", pool, "--case", "货拉拉", "--out", case]
    run(*fengxiang, "train", "targets", *training)
    run(*fengxiang, "export", os.environ.get("FENGXIANG_BUNDLE", "starter"), case, "--out", bundle)
    print("\n| Dev set | Our accuracy | fastText's | Our macro-F1 | fastText's |")
    print("|---|--:|--:|--:|--:|")
    predictions = json.loads((FASTTEXT / "predictions.json").read_text())
    for name, options in TASKS.items():
        dev = data / name / "dev.jsonl.gz"
        report = run(*fengxiang, "evaluate", dev, "--bundle", bundle, "--json", *options)
        both = json.loads(report)["scores"], classification_scores(*predictions[name])
        cells = [
            f"{scores[measure]:.3f}" for measure in ("accuracy", "macro_f1") for scores in both
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--messages", type=int, default=120_000)
    parser.add_argument("--seconds", type=float, default=12, help="the most that a peer is timed")
    parser.add_argument("--own-times", action="store_true", help="years of sparse windows")
    parser.add_argument("--only", choices=["speed", "accuracy"])
    options = parser.parse_args()
    data = options.data.absolute()
    prepare_peers(data)
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "accuracy":
            stream = real_stream(data, options.messages, options.own_times)
            speed(stream, Path(folder), options.seconds)
        if options.only != "speed":
            accuracy(data, Path(folder))


if __name__ == "__main__":
    main()
