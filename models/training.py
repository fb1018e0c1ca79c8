"""The gradient loop that every network trains with."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from .progress import track


def seed_torch(seed: int) -> None:
    """Call before building a network. One thread gives the same sums whatever the core count."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)


def fit(
    network: nn.Module,
    loss: Callable[[np.ndarray], Tensor],
    lengths: np.ndarray,
    *,
    epochs: int,
    rate: float,
    batch_size: int = 64,
    weight_decay: float = 0.0,
    description: str = "Training",
) -> None:
    """Minimises `loss(rows)` with Adam, at a rate that warms up and then falls to zero.

    `lengths` has one entry for each row. Rows of like length share a batch, to waste no padding.
    Tables made with `nn.Embedding(sparse=True)` are updated only where a batch touches them.
    """
    random = np.random.default_rng(torch.initial_seed())
    batches = [rows for _ in range(epochs) for rows in _epoch(lengths, batch_size, random)]
    tables = [layer.weight for layer in network.modules() if getattr(layer, "sparse", False)]
    dense = [p for p in network.parameters() if all(p is not table for table in tables)]
    optimisers: list[torch.optim.Optimizer] = [
        torch.optim.AdamW(dense, rate, weight_decay=weight_decay, fused=True)
    ]
    if tables:
        optimisers.append(torch.optim.SparseAdam(tables, rate))  # type: ignore[arg-type]
    network.train()
    for step, rows in enumerate(track(batches, description)):
        progress = (step + 0.5) / len(batches)
        network.zero_grad()
        loss(rows).backward()
        nn.utils.clip_grad_norm_(dense, 5.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(progress / 0.05, (1 - progress) / 0.95)
            optimiser.step()
    network.eval()


def _epoch(lengths: np.ndarray, size: int, random: np.random.Generator) -> list[np.ndarray]:
    order = np.argsort((lengths + 1) * random.uniform(0.7, 1.3, len(lengths)), kind="stable")
    batches = np.array_split(order, -(-len(order) // size))
    return [batches[index] for index in random.permutation(len(batches))]
