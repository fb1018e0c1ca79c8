"""The figures of docs/factors.md: python -m benchmarks.factors --data DIR [--only PART ...]"""

import argparse
import csv
import os
import subprocess
import tempfile
import time
import tomllib
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

from fengxiang.models.factors import hdp
from fengxiang.models.factors.corpus import Corpus
from fengxiang.models.factors.direction import direction
from fengxiang.models.factors.domains import Domains
from fengxiang.models.factors.settings import DEFAULT, PAPER
from fengxiang.models.factors.topics import customers
from fengxiang.models.factors.train import place, train_on
from fengxiang.models.job import Job
from fengxiang.models.metrics import OTHER, calibration_error, classification_scores
from fengxiang.models.text import Doc, Ragged

from .data import examples, fit_and_open

STREAMS = ("flash-cls", "flash-eastmoney", "xwlb")
LABELS = Path(__file__).with_name("factor_labels")
OFF = {"membership": False, "semantics": False, "contribution": False}
LADDER = {
    "HDP": OFF,
    "P_HDP": OFF | {"membership": True},
    "PS_HDP": {"contribution": False},
    "PSP_HDP": {},
}


def toml(name):
    return tomllib.loads((LABELS / f"{name}.toml").read_text("utf-8"))


SEEDS = {"default": Domains.of(Job()).seeds} | toml("seeds")


@cache
def rows(name):
    return examples(data / f"{name}.jsonl.gz")


@cache
def corpus():
    given = [word for seeds in SEEDS.values() for words in seeds.values() for word in words]
    texts = (row.text for name in STREAMS for row in rows(f"streams/{name}"))
    return Corpus.read(texts, dict.fromkeys(given), 0)


@cache
def model(seeds, preset="default", **overrides):
    job = Job(seeds=SEEDS[seeds], preset=preset, overrides=overrides)
    return fit_and_open("factors", job, lambda _, job, out: train_on(corpus(), job, out))


def table(*header):
    print()
    line(*header)
    line(*["---"] * len(header))


def line(*cells):
    shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def word_quality(trained, seeds):
    """Precision of the top 30, and recall of the reference list at 200, both without the seeds."""
    given = {word for words in seeds.values() for word in words}
    verdicts, precisions, recalls = toml("verdicts"), [], []
    for domain, reference in toml("reference").items():
        top = [e.word for e in trained.card.factors if e.domain == domain and e.word not in given]
        right, wrong = (verdicts[kind].get(domain, "").split() for kind in ("right", "wrong"))
        if unread := [word for word in top[:30] if word not in right + wrong]:
            print(f"Not in verdicts.toml, so counted wrong in {domain}:", *unread)
        precisions.append(sum(word in right for word in top[:30]) / 30)
        wanted = set(reference.split()) - given
        recalls.append(len(wanted & set(top[:200])) / len(wanted))
    return float(np.mean(precisions)), float(np.mean(recalls))


def domains():
    dev = rows("factors/domains/dev")
    docs, truth = [Doc(row.text) for row in dev], [row.label for row in dev]
    table("Seeds", "Seed keywords", "From seeds", "Calibration error", "With labels, 5-fold")
    for name, seeds in SEEDS.items():
        counts = (
            {OTHER: 0} | {d: sum(map(x.text.count, w)) for d, w in seeds.items()} for x in dev
        )
        keywords = [max(count, key=count.get) for count in counts]
        found = [label for label, _ in model(name).predict(docs)]
        named = [
            (label.score, label.label == y) for label, y in zip(found, truth, strict=True) if label
        ]
        job = Job(seeds=seeds, labelled=dev)
        line(
            name,
            classification_scores(truth, keywords)["macro_f1"],
            classification_scores(truth, [x.label if x else OTHER for x in found])["macro_f1"],
            calibration_error(*zip(*named, strict=True)),
            place(corpus(), Domains.of(job), job, DEFAULT).scores["macro_f1"],
        )
    table("Microblog comments", "Given a domain", "With a factor word")
    for name in ("incidents", "huolala"):
        comments = [Doc(row.text) for row in rows(f"streams/{name}")[::10]]
        results = model("default").predict([doc for doc in comments if not doc.blank])
        line(name, *(sum(map(bool, part)) / len(results) for part in zip(*results, strict=True)))


def words():
    table("Seeds", "Right in the top 30", "Recall at 200")
    for name, seeds in SEEDS.items():
        line(name, *word_quality(model(name), seeds))


def ladder():
    table("Model", "Topics", "KL", "Perplexity", "Complexity", "Right in top 30", "Recall at 200")
    models = [(name, "paper", overrides) for name, overrides in LADDER.items()]
    models += [("Default", "default", {})]
    models += [(f"Default, no {part}", "default", {part: False}) for part in (*OFF, "rerank")]
    for name, preset, overrides in models:
        trained = model("default", preset, **overrides) if name != "Default" else model("default")
        scores = trained.report.scores
        measures = (round(scores[key]) for key in ("perplexity", "complexity"))
        quality = word_quality(trained, SEEDS["default"])
        line(name, round(scores["topics"]), scores["topic_kl"], *measures, *quality)


def directions():
    outcomes = Counter()
    with (LABELS / "directions.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            text, start = Doc(rows(f"streams/{row['stream']}")[int(row["row"])].text).text, -1
            for _ in range(int(row["occurrence"])):
                start = text.index(row["word"], start + 1)
            found = direction(text, start, start + len(row["word"])) or "unstated"
            outcomes[row["label"], found] += 1
    ways = ("up", "down", "unstated")
    table("Labelled", *(f"Read as {way}" for way in ways))
    for label in ways:
        line(label, *(outcomes[label, way] for way in ways))
    print(f"\nAccuracy {sum(outcomes[way, way] for way in ways) / outcomes.total():.3f}")


def sampler():
    """Plain HDP on the same tokens and settings, after each has settled. Needs tomotopy."""
    import tomotopy

    messages = len(corpus().docs)
    nouns, seated = customers(corpus(), np.zeros((1, 1)), np.zeros(messages), PAPER)
    documents = [row for row in np.split(seated.values, seated.bounds[1:-1])[::4] if len(row)]
    tokens = Ragged.of(documents)
    table("Sampler", "Topics", "Million tokens a second")
    alpha, beta = PAPER.alpha, PAPER.beta
    # Speed depends on the number of topics, so the peer starts with as many as ours has found.
    for gamma in (PAPER.gamma, 0.3, 10.0):
        state, seeds = hdp.franchise(tokens, len(nouns)), iter(range(100))
        for _ in range(5):
            hdp.sweep(state, alpha, beta, gamma, next(seeds))
        found = int(np.count_nonzero(state.m_k))
        peer = tomotopy.HDPModel(alpha=alpha, eta=beta, gamma=gamma, initial_k=found, seed=0)
        peer.optim_interval = 0
        for row in documents:
            peer.add_doc(list(map(str, row)))
        spent = np.zeros((16, 2))
        for turn in spent:
            turn[0] = cpu(hdp.sweep, state, alpha, beta, gamma, next(seeds))
            turn[1] = cpu(peer.train, 1, 1)
        ours, theirs = len(tokens.values) / np.median(spent[8:], 0) / 1e6
        line("Fengxiang", np.count_nonzero(state.m_k), f"{ours:.1f}")
        line("tomotopy", peer.live_k, f"{theirs:.1f}")


def serving():
    docs = [Doc(row.text) for row in rows("streams/flash-cls")[::8]]
    table(f"Flashes of {np.mean([len(doc.raw) for doc in docs]):.0f} characters", "µs each")
    line(
        "Segmenting, which all models share",
        round(cpu(lambda: [d.words for d in docs]) / len(docs) * 1e6),
    )
    predict = model("default").predict
    for size in (256, 1):
        batches = [docs[start : start + size] for start in range(0, len(docs), size)]
        spent = min(cpu(list, map(predict, batches)) for _ in range(3))
        line(f"Domain, factors and directions, batches of {size}", round(spent / len(docs) * 1e6))


def training():
    files = [f"--unlabelled={data}/streams/{name}.jsonl.gz" for name in STREAMS]
    with tempfile.TemporaryDirectory() as folder:
        child = subprocess.Popen(["fengxiang", "train", "factors", *files, f"--out={folder}/run"])
        usage = os.wait4(child.pid, 0)[2]
    table("CPU seconds", "Peak MB")
    line(round(usage.ru_utime + usage.ru_stime), usage.ru_maxrss // 1024)


def cpu(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


PARTS = {f.__name__: f for f in (training, domains, words, ladder, directions, sampler, serving)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    data = options.data
    for part in options.only:
        PARTS[part]()
