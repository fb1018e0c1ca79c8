"""Reading and writing each format, from one message to a million, beside analysing them.

python -m benchmarks.reading --data DIR
"""

import argparse
import gzip
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, cycle, islice
from pathlib import Path

import msgspec

from fengxiang.stream import Analysis, tables
from fengxiang.stream.reading import read_messages
from fengxiang.stream.xlsx import write_workbook

# Comments of 20 characters, and news items of 120. A stream is repeated to reach the count.
LOADS = ("incidents", 1), ("incidents", 1000), ("incidents", 1_000_000), ("xwlb", 100_000)
FIELDS = ("id", "time", "text")
DISTINCT = 4000


def peak_megabytes():
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def batches(items, count):
    repeated = islice(cycle(items), count)
    while batch := list(islice(repeated, 500)):
        yield batch


def save(messages, count, folder):
    def rows():
        sent = [(m.time.isoformat(), m.text) for m in messages]
        return ((f"m{n}", *row) for n, row in enumerate(islice(cycle(sent), count)))

    with (
        (folder / "a.jsonl").open("wb") as lines,
        gzip.open(folder / "a.jsonl.gz", "wb", 1) as packed,
        (folder / "a.json").open("wb") as indented,
    ):
        records, opening = (dict(zip(FIELDS, row, strict=True)) for row in rows()), b"["
        while batch := list(islice(records, 500)):
            lines.write(encoded := msgspec.json.Encoder().encode_lines(batch))
            packed.write(encoded)
            indented.write(opening + msgspec.json.format(msgspec.json.encode(batch))[1:-2])
            opening = b","
        indented.write(b"\n]")
    for name, write in ("a.csv", tables.write_csv), ("a.xlsx", tables.write_xlsx):
        with (folder / name).open("wb") as file:
            write(file, FIELDS, rows())


def read(folder, suffix, count):
    began = time.process_time()
    assert sum(1 for _ in read_messages([folder / f"a.{suffix}"])) == count
    return time.process_time() - began, peak_megabytes()


def write(folder, suffix, count):
    analyses = msgspec.json.decode((folder / "analyses").read_bytes(), type=list[Analysis])
    encode = {"jsonl": tables.json_lines, "csv": tables.analysis_csv, "xlsx": tables.analysis_xlsx}
    encoded, began = map(encode[suffix], batches(analyses, count)), time.process_time()
    with (folder / "out").open("wb") as file:
        if suffix == "xlsx":
            write_workbook(file, tables.ANALYSIS_COLUMNS, chain.from_iterable(encoded))
        else:
            file.writelines(encoded)
    return time.process_time() - began, peak_megabytes()


def measure(path, count, analyzer, folder):
    """Each row's cell. Every figure comes from a new process, so it includes lazy imports."""
    messages = list(islice(read_messages([path]), min(count, DISTINCT)))
    analyzer.analyze(messages[:100])
    began = time.process_time()
    analyses = analyzer.analyze(messages)
    cells = {"Analysing": figure((time.process_time() - began) / len(messages) * count, count)}
    (folder / "analyses").write_bytes(msgspec.json.encode(analyses))
    save(messages, count, folder)
    works = [(read, suffix) for suffix in ("jsonl", "jsonl.gz", "json", "csv", "xlsx")]
    for work, suffix in [*works, (write, "jsonl"), (write, "csv"), (write, "xlsx")]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, megabytes = pool.submit(work, folder, suffix, count).result()
        memory = f", {megabytes:.0f} MB" * (count > 1000)
        cells[f"{work.__name__.title()} {suffix}"] = figure(seconds, count) + memory
    return cells


def figure(seconds, count):
    return f"{seconds / count * 1e6:.1f} µs" if count > 1000 else f"{seconds * 1000:.1f} ms"


def main():
    from fengxiang.stream import Analyzer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    streams, analyzer = parser.parse_args().data / "streams", Analyzer.load()
    with tempfile.TemporaryDirectory() as folder:
        columns = [measure(streams / f"{s}.jsonl.gz", n, analyzer, Path(folder)) for s, n in LOADS]
    print("| |", *(f"{count:,} of `{stream}` |" for stream, count in LOADS))
    print("|---" * (len(LOADS) + 1) + "|")
    for row in columns[0]:
        print(f"| {row} |", *(f"{column[row]} |" for column in columns))


if __name__ == "__main__":
    main()
