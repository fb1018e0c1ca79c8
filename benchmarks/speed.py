"""The library and the commands, beside jieba alone and beside BERT."""

import argparse
import logging
import statistics
import subprocess
import tempfile
import time
import warnings
from itertools import islice
from pathlib import Path

import jieba
import onnxruntime
from onnxruntime.quantization import QuantType, quantize_dynamic

from fengxiang.export.graph import export_network
from fengxiang.models.precise.encoder import tokenise
from fengxiang.models.precise.settings import Settings
from fengxiang.models.precise.train import DEFAULT_ENCODER
from fengxiang.models.precise.tuning import Tuner
from fengxiang.models.runtime import by_length
from fengxiang.models.text import Doc
from fengxiang.stream import Analyzer
from fengxiang.stream.reading import read_messages

from .commands import COMMAND, QUIET

DEMO_CASE = "驰羚电池起火案"  # it has topics and a watched claim, so every model runs


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def command(*arguments, **options):
    return seconds(lambda: subprocess.run([COMMAND, *arguments], **QUIET, **options, check=True))


def texts_of(path, count=None):
    return [message.text for message in islice(read_messages([path]), count)]


def bert_seconds(texts, folder):
    """For each text: int8, on one core, in batches of like length."""
    tuner = Tuner("targets", DEFAULT_ENCODER, 7, Settings(), 0)
    export_network(tuner.network.eval(), folder, "bert")
    quantize_dynamic(folder / "bert.onnx", folder / "int8.onnx", weight_type=QuantType.QInt8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "int8.onnx", options)

    def classify():
        ids, split = tokenise(tuner.tokenizer, [Doc(text) for text in texts], ())
        for rows, width in by_length(ids.lengths):
            session.run(None, {"ids": ids.padded(rows, width), "split": split[rows]})

    return seconds(classify) / len(texts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    streams = parser.parse_args().data / "streams"
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    print("| Work | Ours | Peer | Ratio |\n|---|---|---|---|")
    print(f"| `--help` | {min(command('--help') for _ in range(3)):.2f} s | | |")
    first = min(command("analyze", "-", input="平台就没有责任吗".encode()) for _ in range(3))
    print(f"| `analyze` of one message, start to exit | {first:.2f} s | | |")

    analyzer = Analyzer.load()
    comments, flashes = (
        texts_of(streams / f"{s}.jsonl.gz", 8000) for s in ("huolala", "flash-cls")
    )
    for name, texts, given in (
        ("comment", comments, {"kind": "microblog"}),
        ("comment with a topic and a stance", comments, {"kind": "microblog", "case": DEMO_CASE}),
        ("flash", flashes, {"kind": "finance"}),
    ):
        times = [
            seconds(lambda t=text, g=given: analyzer.analyze([t], **g)) for text in texts[:500]
        ]
        median = statistics.median(times) * 1e3
        print(f"| One {name} through the library, median | {median:.2f} ms | | |")

    with tempfile.TemporaryDirectory() as scratch:
        jieba.initialize()
        for name in ("flash-cls", "xwlb"):
            path = streams / f"{name}.jsonl.gz"
            texts = texts_of(path)
            peer = seconds(lambda texts=texts: [jieba.lcut(text) for text in texts[::5]]) * 5
            ours = command("replay", path, "--kind", "finance", "--state", f"{scratch}/{name}")
            cells = f"{ours:.1f} s | {peer:.1f} s | {peer / ours:.1f}×"
            print(f"| `replay` of {name}; jieba alone | {cells} |")
        ours = seconds(lambda: analyzer.analyze(comments, "microblog", DEMO_CASE)) / len(comments)
        peer = bert_seconds(comments[::40], Path(scratch))
        cells = f"{ours * 1e6:.0f} µs | {peer * 1e6:,.0f} µs | {peer / ours:.0f}×"
        print(f"| `Analyzer`, all tasks, per comment; int8 BERT, one task | {cells} |")


if __name__ == "__main__":
    main()
