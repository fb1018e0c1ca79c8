"""A pretrained encoder with a classifier on the mean of its last layer."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from ..layers import masked_mean
from ..network import Network, example_ids


class EncoderClassifier(Network):
    def __init__(self, config: dict[str, Any], classes: int) -> None:
        super().__init__(config=config, classes=classes)
        self.config = AutoConfig.for_model(**config)
        self.body = AutoModel.from_config(self.config, attn_implementation="eager")
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(self.config.hidden_size, classes))

    def forward(self, ids: Tensor, split: Tensor) -> Tensor:
        mask = ids > 0
        inputs = {
            "input_ids": torch.where(mask, ids.long() - 1, self.config.pad_token_id or 0),
            # Given in its final form, since the library's own mask building cannot be traced.
            "attention_mask": (mask[:, None, None].float() - 1) * 1e4,
        }
        positions = torch.ones_like(inputs["input_ids"]).cumsum(1)
        segments = (positions > split[:, None]) & mask
        if getattr(self.config, "type_vocab_size", 0):
            inputs["token_type_ids"] = segments.long()
        else:
            mask = mask | segments  # changes nothing, but keeps `split` an input of the graph
        return self.head(masked_mean(self.body(**inputs).last_hidden_state, mask))

    def freeze_below(self, tuned: int) -> None:
        """Leaves only the head and the last `tuned` layers to learn, or with 0 every layer."""
        self.body.requires_grad_(False)
        for module in self.body.modules():
            if isinstance(module, nn.ModuleList):
                module[-tuned:].requires_grad_(True)

    def example(self, batch: int, length: int) -> dict[str, Tensor]:
        ids = example_ids(self.config.vocab_size, batch, length)
        ids[:, 0] = 1  # a row always has its opening token
        segments = getattr(self.config, "type_vocab_size", 0)
        return {
            "ids": ids,
            "split": torch.randint(1 if segments > 1 else length, length + 1, (batch,)),
        }
