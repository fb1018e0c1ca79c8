"""Training the dual-topic network on labelled and unlabelled comments at once (17)."""

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch.nn import functional

from ..arrays import unit
from ..training import fit, seed_torch
from .corpus import Corpus
from .learner import Labels
from .network import DualTopic
from .settings import Settings

BATCH = 64


def narrow_vectors(corpus: Corpus, size: int) -> np.ndarray:
    """The corpus's vectors, in the `size` directions along which its own words differ most."""
    if corpus.vectors.shape[1] <= size:
        return corpus.vectors
    weights = np.sqrt(corpus.frequency, dtype=np.float32)[:, None]
    centred = corpus.vectors - (weights * corpus.vectors).sum(0) / weights.sum()
    return unit(centred @ np.linalg.eigh(centred.T @ (weights * centred))[1][:, -size:])


def train_network(
    corpus: Corpus, vectors: np.ndarray, labels: Labels, classes: int, settings: Settings, seed: int
) -> DualTopic:
    seed_torch(seed)
    random = np.random.default_rng(seed)
    counts = list(filter(None, (settings.auxiliary_topics, settings.core_topics)))
    network = DualTopic(len(vectors), vectors.shape[1], classes, counts, settings.dropout)
    # Unit vectors would leave the attention flat and the noise of (5) louder than the sentence.
    network.table.fill(vectors * vectors.shape[1] ** 0.25)
    own = np.unique(vectors[np.argsort(-corpus.frequency, kind="stable")[:3000]], axis=0)
    for topics in network.topics:
        if len(own) >= len(topics):
            centres = KMeans(len(topics), random_state=seed).fit(own).cluster_centers_
            topics.data = torch.tensor(unit(centres), dtype=torch.float32)
    means = torch.from_numpy(unit(corpus.ids.counts(len(vectors)) @ vectors))
    chances = labels.weights().astype(np.float64)

    def ids(rows: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(corpus.ids.padded(rows)[:, :48])

    def loss(rows: np.ndarray) -> torch.Tensor:
        others = means[random.integers(len(means), size=(len(rows), settings.negatives))]
        drawn = random.choice(len(chances), BATCH // 2, p=chances / chances.sum())
        truth = torch.from_numpy(labels.classes[drawn])
        return (
            network.hinge_loss(ids(rows), others, settings.auxiliary_weight)
            + settings.label_weight
            * functional.cross_entropy(network(ids(labels.rows[drawn])), truth)
            + settings.redundancy_weight * network.redundancy()
        )

    batches = -(-len(means) // BATCH)
    epochs = int(np.clip(round(settings.steps / batches), 1, settings.steps // 40 + 1))
    fit(network, loss, corpus.ids.lengths, epochs=epochs, rate=settings.rate, batch_size=BATCH)
    return network
