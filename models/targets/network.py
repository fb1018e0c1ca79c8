"""The variational dual-topic network of Xiang et al. (2023). Equation numbers are the paper's."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..layers import WordTable, masked_mean, masked_softmax
from ..network import Network, example_ids


class Variational(nn.Module):
    """z = μ + σ ⊙ ε (5, 8). At inference z = μ."""

    def __init__(self, size: int, topics: int) -> None:
        super().__init__()
        self.mean, self.log_spread = nn.Linear(size, topics), nn.Linear(size, topics)

    def forward(self, sentence: Tensor) -> Tensor:
        mean = self.mean(sentence)
        if not self.training:
            return mean
        return mean + self.log_spread(sentence).clamp(max=2).exp() * torch.randn_like(mean)


class DualTopic(Network):
    """`topics` holds the auxiliary and the core topic counts, or just one for the ablation."""

    def __init__(
        self, words: int, size: int, classes: int, topics: list[int], dropout: float
    ) -> None:
        super().__init__(words=words, size=size, classes=classes, topics=topics, dropout=dropout)
        self.table = WordTable(words, size)
        self.attention = nn.Linear(size, size)
        self.topics = nn.ParameterList(torch.randn(count, size) for count in topics)
        self.encoders = nn.ModuleList(Variational(size, count) for count in topics)
        self.labelled_encoders = nn.ModuleList(Variational(size, count) for count in topics)
        self.classifier = nn.Linear(sum(topics), classes)
        self.dropout = nn.Dropout(dropout)

    def forward(self, ids: Tensor) -> Tensor:
        """Class logits from both topic vectors (12)."""
        distributions, _ = self.reconstruct(self.sentence(ids), self.labelled_encoders)
        return self.classifier(torch.cat(distributions, 1))

    def sentence(self, ids: Tensor) -> Tensor:
        """r (1-4). A row mean of (EM + b)Eᵀ needs only the mean word, and b cancels in (3)."""
        vectors, mask = self.table(ids), ids > 0
        theta = vectors @ self.attention(masked_mean(vectors, mask))[:, :, None]
        return (masked_softmax(theta[:, :, 0], mask)[:, None] @ vectors)[:, 0]

    def reconstruct(
        self, sentence: Tensor, encoders: nn.ModuleList
    ) -> tuple[list[Tensor], list[Tensor]]:
        """z and z′, then r′ and r″ (5-10)."""
        distributions, rebuilt = [], []
        for encode, topics in zip(encoders, self.topics, strict=True):
            distributions.append(encode(self.dropout(sentence)))
            rebuilt.append(sentence := distributions[-1].softmax(1) @ topics)
        return distributions, rebuilt

    def hinge_loss(self, ids: Tensor, negatives: Tensor, auxiliary_weight: float) -> Tensor:
        """J (11). `negatives` holds, for each row, the mean word vectors of other sentences."""
        sentence = self.sentence(ids)
        *auxiliary, core = (
            functional.normalize(r) for r in self.reconstruct(sentence, self.encoders)[1]
        )
        rebuilt = core + auxiliary_weight * sum(auxiliary)
        gaps = (functional.normalize(sentence)[:, None] - negatives) @ rebuilt[:, :, None]
        return (1 - gaps).relu().sum(1).mean()

    def redundancy(self) -> Tensor:
        """V′ + V″ (15, 16)."""
        units = [functional.normalize(topics) for topics in self.topics]
        return torch.stack([(t @ t.T - torch.eye(len(t))).norm() for t in units]).sum()

    def example(self, batch: int, length: int) -> dict[str, Tensor]:
        return {"ids": example_ids(self.arguments["words"], batch, length)}
