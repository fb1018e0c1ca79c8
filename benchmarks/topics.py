"""Topic quality, the sampler's speed, memory, routing, and labels that survive retraining.

python -m benchmarks.topics --data DIR [--only quality ...]    (needs bitermplus)
"""

import argparse
import random
import resource
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from fengxiang.models.job import Example, Job
from fengxiang.models.text import Doc, Vocabulary
from fengxiang.models.topics.evidence import MAX_POSTS, Usage
from fengxiang.models.topics.gibbs import biterm_counts, fit_btm
from fengxiang.models.topics.quality import coverage, topic_quality
from fengxiang.models.topics.routing import Router
from recipes import routing as recipe

from .data import examples, fit_and_open

# The defaults were chosen on huolala and on four incidents other than these.
CASES = ("果农", "山西阴阳面", "上交所道歉", "女代驾", "三只羊被立案调查")
ABLATIONS = {
    "no spare topics": {"overrides": {"spare": 0}},
    "words by S alone": {"overrides": {"candidates": 10}},
    "--preset paper": {"preset": "paper"},
}


def huolala(data):
    return [example.text for example in examples(data / "streams/huolala.jsonl.gz")]


def ours(texts, **job):
    return fit_and_open("topics", Job(unlabelled=list(map(Example, texts)), **job))


def peer(texts, sweeps):
    """bitermplus on the distinct messages' content words: its top words, and updates a second."""
    import bitermplus

    rows = [" ".join(Doc(text).content_words()) for text in dict.fromkeys(texts)]
    counts, words, _ = bitermplus.get_words_freqs(rows, min_df=3)
    biterms = bitermplus.get_biterms(bitermplus.get_vectorized_docs(rows, words))
    model = bitermplus.BTM(counts, words, seed=1, T=10, alpha=0.05, beta=0.01)
    _, seconds = timed(lambda: model.fit(biterms, iterations=sweeps, verbose=False))
    tops = [list(words[np.argsort(-phi)[:10]]) for phi in model.matrix_topics_words_]
    return tops, sum(map(len, biterms)) * sweeps / seconds


def timed(call):
    start = time.process_time()
    return call(), time.process_time() - start


def quality(data):
    incidents = recipe.incidents(data)
    yield "Case", "Messages", "bitermplus", "Fengxiang", "Coverage", "With a topic", "Training"
    for name, texts in {"huolala": huolala(data), **{c: incidents[c] for c in CASES}}.items():
        model, seconds = timed(lambda texts=texts: ours(texts))
        docs = [doc for doc in map(Doc, texts) if not doc.blank]
        given = np.mean([topic is not None for topic in model.predict(docs)])
        scores = topic_quality(peer(texts, 40)[0], texts), *model.report.scores.values(), given
        yield name, len(texts), *(f"{score:.3f}" for score in scores), f"{seconds:.0f} s"


def ablations(data):
    texts = huolala(data)
    yield "huolala", "Quality", "Coverage"
    for name, job in ABLATIONS.items():
        words = [topic.words for topic in ours(texts, **job).case.topics]
        yield name, f"{topic_quality(words, texts):.3f}", f"{coverage(words, texts):.2f}"


def sampler(data):
    texts = huolala(data)
    rows = [Doc(text).content_words() for text in dict.fromkeys(texts)]
    vocabulary = Vocabulary.count(rows, min_count=3)
    ids = vocabulary.encode(rows)

    def sample(sweeps):
        fit_btm(ids, len(vocabulary), 10, window=15, sweeps=sweeps, alpha=0.05, beta=0.01, seed=0)

    sample(1)  # compiles
    rate = biterm_counts(ids.lengths, 15).sum() * 20 / timed(lambda: sample(20))[1]
    theirs = peer(texts, 20)[1]
    yield "Million biterm updates a second", "bitermplus", "Ratio"
    yield f"{rate / 1e6:.1f}", f"{theirs / 1e6:.1f}", f"{rate / theirs:.1f}"


def memory(data):
    """It runs first, since the peak never falls."""
    texts = [text for case in recipe.incidents(data).values() for text in case]
    yield "Messages", "Peak MB of the process"
    for size in (12_000, 120_000):
        ours(texts[:size], overrides={"sweeps": 2})
        yield size, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def continuity(data):
    rows = examples(data / "streams/huolala.jsonl.gz")
    first = ours([row.text for row in random.Random(0).sample(rows, len(rows) * 2 // 3)])
    labels = {topic.label for topic in first.case.topics}
    yield "Retrained with half as many messages again", "Labels kept of 10"
    for name, previous in {"alone": None, "with --previous": first.folder}.items():
        model = ours([row.text for row in rows], previous=previous, seed=1)
        yield name, len(labels & {topic.label for topic in model.case.topics})


def routing(data):
    """20 cases, with a third of the messages from 20 other incidents.

    The judge is learned anew without these 40, since the shipped one has seen every incident.
    """
    incidents = recipe.incidents(data)
    drawn = random.Random(0).sample([c for c, texts in incidents.items() if len(texts) >= 700], 40)
    rest = [texts for case, texts in incidents.items() if case not in drawn]
    judge = recipe.learn(rest, recipe.other_text(data))
    corpora = {c: incidents[c][: len(incidents[c]) * 4 // 5][:MAX_POSTS] for c in drawn[:20]}
    tests = [(t, c) for c in corpora for t in long(incidents[c][len(corpora[c]) :])[:300]]
    tests += [(t, None) for c in drawn[20:] for t in long(incidents[c])[: len(tests) // 40]]
    texts, truth = zip(*tests, strict=True)
    docs, truth = list(map(Doc, texts)), np.array(truth)
    models = {  # a case as the router sees it, at its weakest: with no elements
        name: SimpleNamespace(usage=Usage.of(list(map(Doc, corpus))), elements=[])
        for name, corpus in corpora.items()
    }

    tfidf = TfidfVectorizer(analyzer="char", ngram_range=(1, 2), sublinear_tf=True)
    matrix = tfidf.fit_transform([text for corpus in corpora.values() for text in corpus])
    svm = LinearSVC(C=0.5).fit(matrix, [name for name in corpora for _ in corpora[name]])
    margins = svm.decision_function(tfidf.transform(texts))
    best = svm.classes_[margins.argmax(1)].astype(object)
    cuts = [np.where(margins.max(1) > cut, best, None) for cut in np.linspace(-0.6, 0.4, 21)]
    yield "Router", "Precision", "Recall", "F1", "Strangers routed", "µs a message"
    theirs = max((routing_scores(routed, truth) for routed in cuts), key=lambda row: row[2])
    yield "SVM on all 20, at its best threshold", *(f"{score:.3f}" for score in theirs), ""
    for doc in docs:
        doc.content_words()  # segmenting is shared by all models, so it is not timed
    for name, size, used in (("20 cases", 20, judge), ("1 case", 1, judge), ("shipped", 20, None)):
        results = []
        for start in range(0, 20, size):
            own = list(models)[start : start + size]
            router = Router({case: models[case] for case in own}, used)
            routed, seconds = timed(lambda router=router: router.route(docs))
            wanted = np.array([case if case in own else None for case in truth])
            results.append((*routing_scores(np.array(routed), wanted), seconds / len(docs) * 1e6))
        *means, cost = np.mean(results, 0)
        yield name, *(f"{score:.3f}" for score in means), f"{cost:.0f}"


def routing_scores(routed, truth):
    claimed, belongs = routed.astype(bool), truth.astype(bool)
    right = np.sum((routed == truth) & belongs)
    f1 = 2 * right / (claimed.sum() + belongs.sum())
    return right / claimed.sum(), right / belongs.sum(), f1, claimed[~belongs].mean()


def long(texts):
    return [text for text in texts if len(text) >= 20]


if __name__ == "__main__":
    tables = {f.__name__: f for f in (memory, quality, ablations, sampler, continuity, routing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    arguments = parser.parse_args()
    for name in arguments.only:
        for at, row in enumerate(tables[name](arguments.data)):
            print("|", " | ".join(map(str, row)), "|", flush=True)
            if not at:
                print("|---" * len(row) + "|")
        print()
