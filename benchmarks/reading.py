"""Reading each container, as a share of the whole of `analyze` on the same messages.

python -m benchmarks.reading --data DIR [--messages N]
"""

import argparse
import gzip
import json
import tempfile
import time
from itertools import islice
from pathlib import Path

from fengxiang.stream.analyzer import Analyzer
from fengxiang.stream.reading import read_messages
from fengxiang.stream.tables import json_lines, write_csv, write_xlsx

STREAMS = ("huolala", "threads", "flash-cls")
FIELDS = ("id", "time", "text", "parent_id", "case")
FILES = ("a.jsonl", "a.jsonl.gz", "a.json", "a.csv", "a.xlsx")


def save(records, folder):
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()
    (folder / "a.jsonl").write_bytes(lines)
    (folder / "a.jsonl.gz").write_bytes(gzip.compress(lines, 6))
    (folder / "a.json").write_text(json.dumps(records, ensure_ascii=False, indent=2), "utf-8")
    header = [field for field in FIELDS if field in records[-1]]
    for name, write in (("a.csv", write_csv), ("a.xlsx", write_xlsx)):
        with (folder / name).open("wb") as file:
            write(file, header, ([record.get(field) for field in header] for record in records))


def microseconds(work, count):
    """CPU time a message, the best of three."""
    times = []
    for _ in range(3):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times) / count * 1e6


def measure(stream, count, analyzer, folder):
    with gzip.open(stream, "rt", encoding="utf-8") as lines:
        records = [json.loads(line) for line in islice(lines, count)]
    save(records, folder)
    count, messages = len(records), list(read_messages([folder / "a.jsonl"]))
    rest = microseconds(lambda: json_lines(analyzer.analyze(messages)), count)
    cells = [f"{rest:.0f} µs"]
    for name in FILES:
        own = microseconds(lambda name=name: sum(1 for _ in read_messages([folder / name])), count)
        cells.append(f"{own:.1f} µs, {own / (own + rest):.0%}")
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--messages", type=int, default=10_000)
    arguments = parser.parse_args()
    analyzer = Analyzer.load()
    print("| Stream | Analysing and writing |", " | ".join(name[2:] for name in FILES), "|")
    print("|---" * (len(FILES) + 2) + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name in STREAMS:
            stream = arguments.data / "streams" / f"{name}.jsonl.gz"
            cells = measure(stream, arguments.messages, analyzer, Path(folder))
            print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
