"""Writes the rows that the starter's stance model learns from, besides the public sets.

    python recipes/stance_rows.py --data DIR --out rows.jsonl

reply-labels.tsv has model-labelled replies of DIR/streams/threads, each toward its thread's post.
stance-claims.toml has model-written claims. Comments of DIR/streams/incidents are model-labelled
toward some of them in claim-labels.tsv; others, drawn at random, serve as neutral.
"""

import argparse
import json
import random
import tomllib
from collections.abc import Iterator
from pathlib import Path

from hashed import labelled

from fengxiang.stream import Message
from fengxiang.stream.reading import read_messages

HERE = Path(__file__).parent

Row = tuple[str, str, str]  # text, quote, label


def labelled_replies(threads: Path) -> Iterator[Row]:
    messages = list(read_messages([threads]))
    texts = {message.id: message.text for message in messages}

    def key(reply: Message) -> str:
        return f"{texts.get(reply.parent_id, '').strip()}\n{reply.text.strip()}"

    for reply, label in labelled("reply-labels.tsv", messages, key):
        yield reply.text, texts.get(reply.parent_id, ""), label


def labelled_comments(comments: list[Message], blame: dict[str, list[str]]) -> Iterator[Row]:
    reversal = {"support": "oppose", "oppose": "support", "neutral": "neutral"}
    for comment, label in labelled("claim-labels.tsv", (c for c in comments if c.case in blame)):
        *claims, denial = blame[comment.case]
        yield from ((comment.text, claim, label) for claim in claims)
        yield comment.text, denial, reversal[label]


def written_replies(written: dict, posts: list[str], strays: list[str]) -> Iterator[Row]:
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
    for stray in draw.sample(strays, 200):
        yield stray, draw.choice(draw.choice((claims, longer))), "neutral"


def written_blame(frames: dict[str, list[str]]) -> Iterator[Row]:
    roles = tomllib.loads((HERE / "roles.toml").read_text(encoding="utf-8"))
    draw = random.Random(0)
    for party in (word for words in roles.values() for word in words):
        for comments, claims, label, count in (
            ("attacks", "blames", "support", 2),
            ("defences", "blames", "oppose", 6),
            ("attacks", "clears", "oppose", 2),
            ("defences", "clears", "support", 3),
        ):
            for comment in draw.sample(frames[comments], count):
                claim = draw.choice(frames[claims])
                yield comment.replace("{}", party), claim.replace("{}", party), label


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    rows = list(labelled_replies(args.data / "streams/threads.jsonl.gz"))
    written = tomllib.loads((HERE / "stance-claims.toml").read_text(encoding="utf-8"))
    comments = list(read_messages([args.data / "streams/incidents.jsonl.gz"]))
    strays = [comment.text for comment in comments[::50] if 10 <= len(comment.text) <= 60]
    rows += written_replies(written, [post for _, post, _ in rows], strays)
    rows += labelled_comments(comments, written["blame"])
    rows += written_blame(written["party"])
    with args.out.open("w", encoding="utf-8") as file:
        for text, quote, label in rows:
            record = {"text": text, "quote": quote, "label": label}
            print(json.dumps(record, ensure_ascii=False), file=file)


if __name__ == "__main__":
    main()
