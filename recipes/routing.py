"""Learns models/topics/routing.npz: general statistics of text, and the network that routes.

python -m recipes.routing --data DIR
"""

import argparse
import random
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from fengxiang.models.arrays import save_arrays
from fengxiang.models.progress import track
from fengxiang.models.text import Doc
from fengxiang.models.topics import evidence
from fengxiang.models.topics.evidence import FLOOR, Background, Judge, Usage, features
from fengxiang.models.training import seed_torch
from fengxiang.stream.reading import read_messages

OTHER_TEXT = {
    "streams/threads": 20_000,
    "category/ewect-usual/train": 12_000,
    "category/nlpcc2017-titles/train": 12_000,
    "stance/c-stance/train": 4_000,
    "streams/flash-cls": 3_000,
}
HELD_OUT = 150  # messages of each source that count nowhere, to be routed
STRANGERS = 600  # messages of a bundle's episode that belong to none of its cases
BUNDLE_SIZES = (1, 20, 1, 3, 1, 20, 8)
EPISODES, STEPS, WIDTH = 70, 2100, 24


def incidents(data: Path) -> dict[str, list[str]]:
    """The distinct texts of each incident, shuffled."""
    found = defaultdict(set)
    for message in read_messages([data / "streams/incidents.jsonl.gz"], on_bad=print):
        found[message.case].add(message.text)
    return {case: shuffled(texts) for case, texts in sorted(found.items())}


def other_text(data: Path) -> list[list[str]]:
    return [
        shuffled({m.text for m in read_messages([data / f"{name}.jsonl.gz"], on_bad=print)})[:size]
        for name, size in OTHER_TEXT.items()
    ]


def shuffled(texts: set[str]) -> list[str]:
    return random.Random(0).sample(sorted(texts), len(texts))


class Source:
    """An incident, or a kind of other text."""

    def __init__(self, texts: list[str], limit: int) -> None:
        docs = [doc for doc in map(Doc, texts[:limit]) if not doc.blank]
        held = min(HELD_OUT, len(docs) // 4)
        self.held, self.size = docs[:held], len(docs) - held
        self.usage = cache(lambda posts: Usage.of(docs[held:][:posts]))


def background(cases: list[Source], others: list[Source], keys: np.ndarray) -> Background:
    usages = [case.usage(2500) for case in cases]  # no large incident may pass for general use
    counts = np.array([np.append(usage.at(keys), 0) for usage in usages], np.float32)
    totals = np.array([usage.total for usage in usages], np.float32)[:, None]
    rate = (counts.sum(0) + FLOOR) / totals.sum()
    spread = ((counts - rate * totals) ** 2 / (rate * totals)).mean(0)
    usages = [other.usage(None) for other in others]
    elsewhere = np.append(sum(usage.at(keys) for usage in usages), 0) + FLOOR
    elsewhere /= sum(usage.total for usage in usages)
    statistics = np.log(np.column_stack([rate, elsewhere, spread + 0.1]))
    # A feature of next to no messages is left out, which is how an unknown one is judged too.
    kept = np.append(counts.sum(0)[:-1] + sum(usage.at(keys) for usage in usages) >= 3, True)
    rounded = np.rint(statistics[kept] * 4) / 4  # it packs smaller
    return Background(keys[kept[:-1]], rounded.astype(np.float16))


def episode(cases: list[Source], others: list[Source], size: int) -> tuple:
    """A bundle of random incidents, with messages of its own and of other things to route."""
    drawn = random.sample([case for case in cases if case.size > 2 * HELD_OUT], size + 8)
    own, strangers = drawn[:size], drawn[size:]
    each = min(HELD_OUT // 2, 900 // size)
    docs = [doc for case in own for doc in random.sample(case.held, each)]
    pool = [doc for source in strangers + random.sample(others, 2) for doc in source.held]
    docs += random.sample(pool, STRANGERS)
    truth = np.append(np.repeat(np.arange(size), each), np.full(STRANGERS, size))
    rows, keys, *_ = features(docs)
    keys, columns = np.unique(keys, return_inverse=True)
    present = csr_array((np.ones(len(rows), np.float32), (rows, columns)))

    # A user's case is new to the background; but now and then it is one that the background has.
    known = cases if random.random() < 0.3 else [case for case in cases if case not in drawn]
    usages = [case.usage(random.choice((200, 600, 2500, 2500, None, None))) for case in own]
    places, inputs = zip(
        *evidence.inputs(keys, usages, background(known, others, keys)), strict=True
    )
    cells = np.concatenate([used * size + case for case, used in enumerate(places)])
    lengths = np.log1p(np.bincount(rows))[:, None].astype(np.float32)
    return size, present, *map(torch.from_numpy, (cells, np.concatenate(inputs), lengths, truth))


class Product(torch.autograd.Function):
    """scipy multiplies by a sparse matrix several times faster than torch does."""

    @staticmethod
    def forward(ctx: Any, sparse: csr_array, dense: Tensor) -> Tensor:
        ctx.sparse = sparse
        return torch.from_numpy(sparse @ dense.numpy())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(ctx.sparse.T @ gradient.numpy())


def learn(case_texts: list[list[str]], other_texts: list[list[str]]) -> Judge:
    random.seed(0)
    seed_torch(0)
    cases = [Source(texts, 6000) for texts in case_texts]
    others = [Source(texts, len(texts)) for texts in other_texts]
    episodes = [
        episode(cases, others, BUNDLE_SIZES[at % len(BUNDLE_SIZES)])
        for at in track(range(EPISODES), "Drawing bundles")
    ]
    hidden, output = nn.Linear(episodes[0][3].shape[1], WIDTH), nn.Linear(WIDTH, 2)
    length = torch.tensor([0.1, 0.0, -1.0, -0.5], requires_grad=True)
    optimiser = torch.optim.Adam([*hidden.parameters(), *output.parameters(), length])
    for step in track(range(STEPS), "Training"):
        size, present, cells, inputs, lengths, truth = episodes[step % EPISODES]
        gate, shift = output(hidden(inputs).relu()).T
        weights = torch.zeros(present.shape[1] * size)
        weights = weights.index_put((cells,), inputs[:, 0] * (1 + gate.tanh()) + shift)
        odds = Product.apply(present, weights.view(-1, size)) * (-length[0] * lengths).exp()
        odds = odds + length[1] * lengths + length[2] + length[3] * np.log(size)
        loss = nn.functional.cross_entropy(nn.functional.pad(odds, (0, 1)), truth)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], 1.0)
        optimiser.param_groups[0]["lr"] = 0.02 * (1 - step / STEPS)
        optimiser.step()
    layers = [torch.vstack([layer.weight.T, layer.bias]) for layer in (hidden, output)]
    keys = [case.usage(2500).keys for case in cases] + [other.usage(None).keys for other in others]
    table = background(cases, others, np.unique(np.concatenate(keys)))
    return Judge(table, *(array.detach().numpy() for array in (*layers, length)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    arrays = learn(list(incidents(data).values()), other_text(data))._asdict()
    table = arrays.pop("background")._asdict()
    save_arrays(Path(evidence.__file__).with_name("routing.npz"), **table, **arrays)
