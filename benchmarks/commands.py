"""Wall time and peak memory of the commands that train, export and analyse."""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("fengxiang"))
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
HUOLALA = "--unlabelled {data}/streams/huolala.jsonl.gz --case 货拉拉"
TRAINING = {
    "targets": f"--labelled {{data}}/targets/huolala/train.jsonl.gz {HUOLALA}",
    "topics": HUOLALA,
    "factors": "--unlabelled {data}/streams/flash-eastmoney.jsonl.gz",
    "category": "--labelled {data}/category/thucnews/train.jsonl.gz",
    "stance": "--labelled {data}/stance/nlpcc2016/train.jsonl.gz",
}
RECIPE = """bundle = "bundle"
[[model]]
task = "category"
kind = "microblog"
labelled = "{data}/category/nlpcc2013-emotion/train.jsonl.gz"
"""
STREAMS = {"incidents": "microblog", "flash-eastmoney": "finance"}


def report(name, *arguments, statuses=(0,)):
    """The memory is that of the largest process."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([COMMAND, *arguments], **QUIET).pid, 0)
    assert os.waitstatus_to_exitcode(status) in statuses, arguments
    seconds = time.perf_counter() - start
    print(f"| {name} | {seconds:.1f} | {usage.ru_maxrss / 1024:.0f} |", flush=True)


def training(data, scratch):
    for task, options in TRAINING.items():
        arguments = [option.format(data=data) for option in options.split()]
        report(f"`train {task}`", "train", task, *arguments, "--out", scratch / task)
    runs = [scratch / task for task in TRAINING]
    report("`export` of all five", "export", *runs, "--out", scratch / "bundle")
    (recipe := scratch / "recipe.toml").write_text(RECIPE.format(data=data))
    report("`retrain` of one model", "retrain", recipe)
    report("`retrain` with nothing changed", "retrain", recipe, statuses=(4,))


def analysing(data, scratch, largest):
    """A stream that is too short is read round again, with new ids."""
    for name, kind in STREAMS.items():
        with gzip.open(data / f"streams/{name}.jsonl.gz") as file:
            texts = [json.loads(line)["text"] for line in file]
        for count in (1, 1000, largest):
            with (path := scratch / "messages.jsonl").open("w", encoding="utf-8") as file:
                for id, text in enumerate(islice(cycle(texts), count)):
                    row = {"id": str(id), "time": 1_750_000_000 + id, "text": text}
                    print(json.dumps(row, ensure_ascii=False), file=file)
            state = "--state", scratch / f"{name}-{count}"
            report(f"`analyze`, {count:,} of {name}", "analyze", path, "--kind", kind)
            report(f"`replay`, {count:,} of {name}", "replay", path, "--kind", kind, *state)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", choices=["training", "analysing"])
    parser.add_argument("--largest", type=int, default=1_000_000)
    options = parser.parse_args()
    print("| Command | Seconds | Peak MB |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "analysing":
            training(options.data.absolute(), Path(scratch))
        if options.only != "training":
            analysing(options.data, Path(scratch), options.largest)


if __name__ == "__main__":
    main()
