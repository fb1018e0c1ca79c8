"""Trains the peers' fastText models, in their own environment, and saves their dev predictions.

Each starts from skip-gram vectors of the streams. The best of a small grid is chosen on the dev
rows themselves, which favours fastText.
"""

import gzip
import json
import sys
import tomllib
from collections import Counter
from itertools import islice
from pathlib import Path

import fasttext
import rjieba

DIMENSIONS = 50
SUBWORDS = {"minn": 1, "maxn": 1, "bucket": 200_000, "thread": 1, "verbose": 0}
SETS = {
    "targets": "targets/huolala",
    "stance": "stance/replies",
    "emotion": "category/ewect-usual",
    "polarity": "category/fin-headlines",
    "domains": "factors/domains",
}
SEEDS = Path(__file__).parent.parent / "models" / "factors" / "domains.toml"


def rows(path, limit=None):
    with gzip.open(f"{path}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in islice(file, limit)]


def line(row):
    """rjieba cuts as jieba does."""
    text = f"{row['text']}|{row['quote']}" if row.get("quote") else row["text"]
    return " ".join(rjieba.cut(" ".join(text.split())))


def by_seed_words(flashes, seeds):
    """The domains have no training labels; this is the usual way to make some."""
    for row in flashes:
        hits = {domain: sum(map(row["text"].count, words)) for domain, words in seeds.items()}
        best = max(hits, key=hits.get)
        yield row | {"label": best if hits[best] else "其他"}


def fit(folder, name, train, dev):
    path = folder / "train.txt"
    path.write_text("".join(f"__label__{row['label']} {line(row)}\n" for row in train), "utf-8")
    best = -1
    passes = (5, 15) if len(train) > 5000 else (25, 100)
    for epoch, rate, ngrams in [(e, r, n) for e in passes for r, n in ((0.1, 1), (0.5, 2))]:
        model = fasttext.train_supervised(
            str(path),
            dim=DIMENSIONS,
            pretrainedVectors=str(folder / "vectors.vec"),
            epoch=epoch,
            lr=rate,
            wordNgrams=ngrams,
            **SUBWORDS,
        )
        predicted = [labels[0][9:] for labels in model.predict([line(row) for row in dev])[0]]
        if (right := sum(p == row["label"] for p, row in zip(predicted, dev, strict=True))) > best:
            best, chosen = right, predicted
            model.save_model(str(folder / f"{name}.bin"))
    return chosen


def main(data, folder):
    folder.mkdir(parents=True, exist_ok=True)
    posts, flashes = (
        rows(data / "streams/incidents", 40_000),
        rows(data / "streams/flash-cls", 12_000),
    )
    corpus = folder / "corpus.txt"
    texts = (*rows(data / "streams/huolala"), *posts, *flashes)
    corpus.write_text("\n".join(map(line, texts)), "utf-8")
    vectors = fasttext.train_unsupervised(str(corpus), dim=DIMENSIONS, **SUBWORDS)
    table = [" ".join([word, *map(str, vectors[word])]) for word in vectors.words]
    (folder / "vectors.vec").write_text("\n".join([f"{len(table)} {DIMENSIONS}", *table]), "utf-8")

    seeds = tomllib.loads(SEEDS.read_text("utf-8"))
    factors = {word: domain for domain, words in seeds.items() for word in words}
    (folder / "factors.json").write_text(json.dumps(factors))
    # No set labels topics. Ten incidents stand in for them, for the cost of a model alone.
    cases = [case for case, _ in Counter(row["case"] for row in posts).most_common(10)]
    topics = [row | {"label": cases.index(row["case"])} for row in posts if row["case"] in cases]
    fit(folder, "topics", topics[:: len(topics) // 1000], topics[:1])

    predictions = {}
    for name, path in SETS.items():
        dev = rows(data / path / "dev")
        if name == "domains":
            held_out = {row["text"] for row in dev}
            train = [row for row in by_seed_words(flashes, seeds) if row["text"] not in held_out]
        else:
            train = rows(data / path / "train")
        predictions[path] = [[row["label"] for row in dev], fit(folder, name, train, dev)]
    (folder / "predictions.json").write_text(json.dumps(predictions))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
