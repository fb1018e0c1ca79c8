"""Category accuracy on dev rows, with ablations and peers. Needs fasttext.

python -m benchmarks.category --data DIR [--sets thucnews ...] [--only default ...]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from fengxiang.export.bundle import STARTER, Bundle
from fengxiang.export.run import Card
from fengxiang.models.job import Job
from fengxiang.models.metrics import calibration_error, classification_scores
from fengxiang.models.text import Doc
from fengxiang.stream.offline.spec import pairs

from .data import examples, fit_and_open

SETS = (
    "nlpcc2013-emotion",
    "nlpcc2014-reviews",
    "thucnews",
    "nlpcc2017-titles",
    "ewect-usual",
    "fin-headlines",
)
# Each changes the default job. "concepts" adds the table, and "scratch" drops the starter.
VARIANTS = {
    "default": {},
    "scratch": {"starter": None},
    "concepts": {},
    "paper": {"preset": "paper", "starter": None},
    "paper-no-concepts": {"preset": "paper", "starter": None, "overrides": {"concepts": False}},
}


def svm(train, texts):
    tfidf = TfidfVectorizer(analyzer="char", ngram_range=(1, 2), sublinear_tf=True)
    model = make_pipeline(tfidf, LinearSVC(C=0.5))
    return model.fit([row.text for row in train], [row.label for row in train]).predict(texts)


def fasttext(train, texts):
    """On characters and their bigrams, as is usual for Chinese."""
    import fasttext

    def spaced(text):
        return " ".join("".join(text.split()))

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(f"__label__{row.label} {spaced(row.text)}\n" for row in train)
        file.flush()
        model = fasttext.train_supervised(
            file.name, dim=32, epoch=15, lr=0.3, wordNgrams=2, bucket=500_000, thread=1, verbose=0
        )
    labels, _ = model.predict(list(map(spaced, texts)))
    return [label.removeprefix("__label__") for (label,) in labels]


def labtm(variant, train, dev, data):
    job = {
        "labelled": train,
        "starter": Bundle.open(STARTER).folder(Card(task="category", kind="microblog").name),
    }
    if variant == "concepts" or variant.startswith("paper"):
        job["concepts"] = pairs(data / "knowledge/concepts.tsv.gz")
    start = time.process_time()
    model = fit_and_open("category", Job(**job | VARIANTS[variant]))
    return measure(model, dev, time.process_time() - start)


def measure(model, dev, training):
    docs, truth = [Doc(row.text) for row in dev], [row.label for row in dev]

    def accuracy():
        return f"{np.mean(np.take(model.labels, model.probabilities(docs).argmax(1)) == truth):.3f}"

    probabilities = model.probabilities(docs)
    guesses = np.take(model.labels, probabilities.argmax(1))
    start = time.process_time()  # the docs are segmented by now, which all models share
    for at in range(0, len(docs), 512):
        model.predict(docs[at : at + 512])
    cost = (time.process_time() - start) / len(docs) * 1e6
    error = calibration_error(probabilities.max(1), guesses == truth)
    model.topical = None
    without_btm = accuracy()
    model.linear = None
    details = f"{error:.3f}", model.card.delta, without_btm, accuracy()
    return guesses, (*details, f"{training:.0f} s", f"{cost:.0f}")


if __name__ == "__main__":
    peers = {"svm": svm, "fasttext": fasttext}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument(
        "--only", nargs="+", choices=[*peers, *VARIANTS], default=[*peers, "default"]
    )
    arguments = parser.parse_args()
    print(
        "| Set | Model | Accuracy | Macro-F1 | ECE | δ | No BTM | Network alone | Training | µs |"
    )
    print("|---" * 10 + "|")
    for name in arguments.sets:
        folder = arguments.data / "category" / name
        train, dev = examples(folder / "train.jsonl.gz"), examples(folder / "dev.jsonl.gz")
        for variant in arguments.only:
            if variant in peers:
                guesses, details = peers[variant](train, [row.text for row in dev]), [""] * 6
            else:
                guesses, details = labtm(variant, train, dev, arguments.data)
            scores = classification_scores([row.label for row in dev], np.array(guesses).tolist())
            row = name, variant, f"{scores['accuracy']:.3f}", f"{scores['macro_f1']:.3f}", *details
            print("|", " | ".join(map(str, row)), "|", flush=True)
