"""Writes the rows that the starter's stance model learns from, besides the public sets.

    python recipes/stance_rows.py --data DIR --out rows.jsonl

reply-labels.tsv has model-labelled replies of DIR/streams/threads, each toward its thread's post.
It holds a hash of the two texts, and no text. stance-claims.toml has model-written claims; comments
of DIR/streams/incidents, drawn at random, serve as neutral toward them.
"""

import argparse
import json
import random
import tomllib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from xxhash import xxh64_hexdigest

from fengxiang.stream.reading import read_messages

HERE = Path(__file__).parent

Row = tuple[str, str, str]  # text, quote, label


def key(text: str, quote: str) -> str:
    return xxh64_hexdigest(f"{quote.strip()}\n{text.strip()}".encode())


def labelled_replies(threads: Path) -> Iterator[Row]:
    lines = (HERE / "reply-labels.tsv").read_text(encoding="utf-8").splitlines()
    labels = dict(line.split("\t") for line in lines if not line.startswith("#"))
    messages = list(read_messages([threads]))
    texts = {message.id: message.text for message in messages}
    for message in messages:
        post = texts.get(message.parent_id, "")
        if label := labels.pop(key(message.text, post), None):
            yield message.text, post, label
    if labels:
        raise SystemExit(f"{len(labels)} of the labelled replies are not in {threads}.")


def written_replies(posts: list[str], strays: list[str]) -> Iterator[Row]:
    written = tomllib.loads((HERE / "stance-claims.toml").read_text(encoding="utf-8"))
    draw = random.Random(0)
    claims = [claim for pair in written["claims"] for claim in pair]
    for index, claim in enumerate(claims):
        for said, label in ((claim, "support"), (claims[index ^ 1], "oppose")):
            for frame in draw.sample(written["frames"], 3):
                yield frame.format(said), claim, label
        yield draw.choice(written["questions"]).format(claim), claim, "neutral"
    for label, replies in written["replies"].items():
        for reply in replies:
            for quote in (*draw.sample(claims, 3), draw.choice(posts)):
                yield reply, quote, label
    # Most comments on a case say nothing of its watched claim, however heated they are.
    longer = [claim for claim in claims if len(claim) > 8]
    for stray in draw.sample(strays, 600):
        yield stray, draw.choice(draw.choice((claims, longer))), "neutral"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    rows = list(labelled_replies(args.data / "streams/threads.jsonl.gz"))
    comments = islice(read_messages([args.data / "streams/incidents.jsonl.gz"]), 0, None, 50)
    strays = [comment.text for comment in comments if 10 <= len(comment.text) <= 60]
    rows += written_replies([post for _, post, _ in rows], strays)
    with args.out.open("w", encoding="utf-8") as file:
        for text, quote, label in rows:
            record = {"text": text, "quote": quote, "label": label}
            print(json.dumps(record, ensure_ascii=False), file=file)


if __name__ == "__main__":
    main()
