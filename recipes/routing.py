"""Learns models/topics/routing.npz: general statistics of text, and the network that routes.

python -m recipes.routing --data DIR
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import nn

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
KEYS = 150_000
HELD_OUT = 150  # messages of each source that count nowhere, to be routed
BUNDLE_SIZES = (1, 1, 1, 1, 2, 4, 10, 20)
EPISODES, STEPS, WIDTH = 64, 2500, 24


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


def background(cases: list[list[Doc]], others: list[list[Doc]]) -> Background:
    """A feature's commonest incident is left out, so that no known incident seems ordinary."""
    usages = [Usage.of(docs[:2500]) for docs in cases]
    elsewhere = [
        Usage.of(docs[at : at + 2500]) for docs in others for at in range(0, len(docs), 2500)
    ]
    keys, sources = np.unique(
        np.concatenate([usage.keys for usage in usages + elsewhere]), return_counts=True
    )
    keys = np.sort(keys[np.argsort(-sources, kind="stable")[:KEYS]])
    counts = np.array([np.append(usage.at(keys), 0) for usage in usages], np.float32)
    totals = np.array([usage.total for usage in usages], np.float32)[:, None]
    counted = np.arange(len(usages))[:, None] != (counts / totals).argmax(0)
    rate = ((counts * counted).sum(0) + FLOOR) / (totals * counted).sum(0)
    spread = (counted * (counts - rate * totals) ** 2 / (rate * totals)).mean(0)
    other_rate = (np.append(sum(usage.at(keys) for usage in elsewhere), 0) + FLOOR) / sum(
        usage.total for usage in elsewhere
    )
    statistics = np.log(np.column_stack([rate, other_rate, spread + 0.1]))
    return Background(keys, (np.rint(statistics * 4) / 4).astype(np.float16))  # packs smaller


def episode(judge: Judge, cases: list[list[Doc]], others: list[list[Doc]], size: int):
    """A bundle of random incidents, with messages of its own and of everything else to route."""
    order = random.sample(cases, len(cases))
    own, strangers = order[:size], order[size:]
    limits = [random.choice((150, 300, 1000, 3000, 10_000, 10_000)) for _ in own]
    usages = [Usage.of(docs[HELD_OUT:][:limit]) for docs, limit in zip(own, limits, strict=True)]
    each = min(HELD_OUT, 800 // size)
    docs = [doc for docs in own for doc in random.sample(docs[:HELD_OUT], each)]
    truth = np.repeat(np.arange(size), each).tolist()
    pool = [doc for docs in strangers + others * 3 for doc in docs[:HELD_OUT]]
    docs += random.sample(pool, 800)
    keys, rows = features(docs)
    keys, columns = np.unique(keys, return_inverse=True)
    present = csr_array((np.ones(len(rows), np.float32), (rows, columns)))
    present.resize(len(docs), len(keys))
    places, inputs = zip(*judge.inputs(keys, usages), strict=True)
    cells = np.concatenate([used * size + case for case, used in enumerate(places)])
    lengths = np.log1p(np.bincount(rows, minlength=len(docs)))[:, None].astype(np.float32)
    arrays = cells, np.concatenate(inputs), lengths, np.array(truth + [size] * 800)
    return size, present, *map(torch.from_numpy, arrays)


class Product(torch.autograd.Function):
    """scipy multiplies by a sparse matrix several times faster than torch does."""

    @staticmethod
    def forward(ctx, sparse, dense):
        ctx.sparse = sparse
        return torch.from_numpy(sparse @ dense.numpy())

    @staticmethod
    def backward(ctx, gradient):
        return None, torch.from_numpy(ctx.sparse.T @ gradient.numpy())


def learn(case_texts: list[list[str]], other_texts: list[list[str]]) -> Judge:
    random.seed(0)
    seed_torch(0)
    cases, others = (
        [[doc for doc in map(Doc, texts[:limit]) if not doc.blank] for texts in sources]
        for sources, limit in ((case_texts, 6000), (other_texts, None))
    )
    table = background(
        *([docs[HELD_OUT:] for docs in part if docs[HELD_OUT:]] for part in (cases, others))
    )
    judge = Judge(table, *np.zeros((3, 0)))
    cases = [docs for docs in cases if len(docs) > 3 * HELD_OUT]
    episodes = [
        episode(judge, cases, others, BUNDLE_SIZES[at % len(BUNDLE_SIZES)])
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
    return Judge(table, *(array.detach().numpy() for array in (*layers, length)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    arrays = learn(list(incidents(data).values()), other_text(data))._asdict()
    table = arrays.pop("background")._asdict()
    save_arrays(Path(evidence.__file__).with_name("routing.npz"), **table, **arrays)
