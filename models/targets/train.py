"""Training opinion targets from a few labels and many comments."""

from pathlib import Path

import numpy as np

from ..arrays import save_arrays, save_json
from ..calibration import blend_weights, mean_sureness, scale_for
from ..errors import FengxiangError
from ..job import Example, Job, Report, folds, label_ids
from ..metrics import OTHER
from ..progress import track
from ..runtime import by_length
from ..text import Doc
from ..vectors import general, skip_gram
from .corpus import Corpus
from .joint import narrow_vectors, train_network
from .learner import EVEN_BLEND, Labels, Learner
from .network import DualTopic
from .parties import seeded_examples
from .settings import DEFAULT, PAPER, Settings
from .terms import describe, term_scores, word_evidence

POOL_LIMIT = 30_000
UNMEASURED_ACCURACY = 0.6  # what scores are scaled to where no label can tell


def train(job: Job, out: Path) -> Report:
    settings = job.settings(DEFAULT, PAPER)
    examples, docs = _rows(job)
    names, truth = label_ids(examples)
    labels = Labels(np.arange(len(truth)), truth, np.array([e.taught for e in examples]))
    fold = folds(examples, 5, job.seed)
    corpus = _corpus(docs, job, settings)
    learner = Learner(corpus, [_seeds(name, job, settings) for name in names])
    report = Report(settings)

    weights = EVEN_BLEND
    if measured := fold.max() > 0:
        weights, report.scores["cross_validated_accuracy"] = learner.blend(labels, fold)
    else:
        report.notes.append(
            "Without labels, scores are rough. `fengxiang suggest` picks rows to label."
        )
    branches = first = learner.fit(labels)
    sureness = mean_sureness(branches.logits(corpus) @ weights) if measured else UNMEASURED_ACCURACY

    guessed, pool = labels, np.arange(len(truth), len(docs))
    for _ in track(range(settings.self_training_rounds if len(pool) else 0), "Self-training"):
        guessed = learner.guess(labels, branches.logits(corpus) @ weights, pool)
        branches = learner.fit(guessed).mean(first)  # anchored, or its mistakes feed themselves

    vectors = narrow_vectors(corpus, settings.vector_size)
    network = train_network(corpus, vectors, guessed, len(names), settings, job.seed)
    network_logits = _logits(network, corpus)
    if settings.network_share == 1 and measured:  # the linear branches say nothing of its accuracy
        rival = train_network(
            corpus, vectors, labels.take(fold != 0), len(names), settings, job.seed
        )
        held_out = _logits(rival, corpus)[labels.rows[fold == 0]]
        blend = np.array([*blend_weights([held_out], truth[fold == 0]), 0, 0])
        report.scores.clear()
    else:
        # Self-training makes a model surer than it has become right: scale that back.
        logits = np.dstack([network_logits, branches.logits(corpus)])
        share = settings.network_share
        blend = np.array([share, *(1 - share) * weights / max(weights.sum(), 1e-6)])
        blend *= scale_for(logits @ blend, sureness)

    evidence = word_evidence(corpus, branches)
    summary = describe(corpus, names, blend, evidence, network, vectors)
    report.scores |= term_scores(summary.core_topics, docs)
    report.notes += [f"{name}: {' '.join(words[:10])}" for name, words in summary.terms.items()]

    network.save(out, "dual-topic")
    corpus.vocabulary.save(out / "words.json")
    save_json(out / "summary.json", summary)
    rarity, role_odds, ngrams = corpus.featurise
    tables = branches.keywords._asdict() | branches.wording._asdict()
    tables |= {"evidence": evidence, "rarity": rarity, "role_odds": role_odds}
    halved = {name: table.astype(np.float16) for name, table in tables.items()}
    save_arrays(out / "linear.npz", **halved, **ngrams._asdict())
    return report


def _rows(job: Job) -> tuple[list[Example], list[Doc]]:
    """The examples; and their docs, followed by those of the distinct unlabelled comments."""
    order = np.random.default_rng(job.seed).permutation(len(job.unlabelled))[: 2 * POOL_LIMIT]
    pool = {doc.text: doc for i in order if not (doc := Doc(job.unlabelled[i].text)).blank}
    examples = [example for example in job.labelled if not Doc(example.text).blank]
    if not (examples or job.seeds):
        raise FengxiangError("Give labelled comments with --labelled, or words with --parties.")
    unlabelled = {
        party: words
        for party, words in job.seeds.items()
        if all(e.label != party for e in examples)
    }
    if unlabelled:
        seeded = seeded_examples(list(pool.values()), job.seeds, job.seed)
        examples += [e for e in seeded if e.label in unlabelled] if examples else seeded
    docs = [Doc(example.text) for example in examples]
    for doc in docs:
        pool.pop(doc.text, None)
    return examples, docs + list(pool.values())[:POOL_LIMIT]


def _corpus(docs: list[Doc], job: Job, settings: Settings) -> Corpus:
    rows = [doc.words for doc in docs]
    if not settings.general_vectors:
        spaces = [(skip_gram(rows, settings.vector_size, seed=job.seed), 1.0)]
    else:
        # A case's own vectors are worth more the more text they have seen.
        weight = 0.7 * min(1, len(docs) / 3000)
        spaces = [(general(), 1.0), (skip_gram(rows, 100, seed=job.seed), weight)]
    return Corpus(docs, spaces, job.starter if settings.starter_roles else None)


def _seeds(name: str, job: Job, settings: Settings) -> list[str]:
    return [name] * (settings.class_names and name != OTHER) + job.seeds.get(name, [])


def _logits(network: DualTopic, corpus: Corpus) -> np.ndarray:
    logits = np.zeros((len(corpus.ids.lengths), network.arguments["classes"]), np.float32)
    for rows, width in by_length(corpus.ids.lengths):
        logits[rows] = network.run({"ids": corpus.ids.padded(rows, width)})[0]
    return logits
