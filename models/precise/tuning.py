"""Fine-tuning a pretrained encoder, on a GPU if there is one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer
from torch.nn import functional

from ..errors import FengxiangError
from ..job import Example
from ..progress import track
from ..text import Doc
from ..training import fit
from .encoder import TOKENIZER, tokenise
from .network import EncoderClassifier
from .settings import Settings


class Tuner:
    def __init__(self, task: str, name: str, classes: int, settings: Settings, seed: int) -> None:
        self.task, self.settings = task, settings
        self.random = np.random.default_rng(seed)
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.threads = torch.get_num_threads()  # before a fast model's training takes it to one
        self.seed = seed
        transformers.logging.set_verbosity_error()
        try:
            config = transformers.AutoConfig.from_pretrained(name)
            layers = config.num_hidden_layers
            config.num_hidden_layers = min(layers, settings.encoder_layers or layers)
            body = transformers.AutoModel.from_pretrained(name, config=config, use_safetensors=True)
            self.tokenizer: Tokenizer = transformers.AutoTokenizer.from_pretrained(
                name
            ).backend_tokenizer  # type: ignore[union-attr]
        except (OSError, ValueError) as error:
            raise FengxiangError(
                f"Cannot load the encoder {name!r}. Give a Hugging Face name or a folder, with "
                f"safetensors weights. {error}"
            ) from None
        self.tokenizer.no_padding()
        longest = min(settings.encoder_tokens, config.max_position_embeddings - 10)
        self.tokenizer.enable_truncation(longest)
        torch.manual_seed(seed)
        self.network = EncoderClassifier(config.to_diff_dict(), classes)
        self.network.body.load_state_dict(body.state_dict())
        # Most of the weights and little of the learning, so leaving it alone saves much time.
        self.network.body.get_input_embeddings().requires_grad_(False)
        self.network.to(self.device)

    def tune(self, examples: list[Example], truth: np.ndarray) -> None:
        torch.manual_seed(self.seed)
        torch.set_num_threads(self.threads)
        chosen = self.random.permutation(len(examples))[: self.settings.encoder_rows or None]
        self._read([examples[index] for index in chosen])
        target = torch.from_numpy(truth[chosen]).to(self.device)
        # Rare classes count for more, so that they do not vanish.
        weight = target.bincount(minlength=self.network.arguments["classes"]).clamp(min=1) ** -0.5
        fit(
            self.network,
            lambda rows: functional.cross_entropy(self._forward(rows), target[rows], weight),
            self._ids.lengths,
            epochs=self.settings.encoder_epochs or int(np.clip(6000 // len(chosen), 2, 6)),
            rate=self.settings.encoder_rate,
            batch_size=int(np.clip(len(chosen) // 100, 8, 32)),
            weight_decay=0.01,
            description="Fine-tuning",
        )

    def logits(self, examples: list[Example]) -> np.ndarray:
        self._read(examples)
        order = self._ids.lengths.argsort(kind="stable")
        batches = track(np.array_split(order, len(order) // 32 + 1), "Encoding")
        with torch.inference_mode():
            logits = torch.cat([self._forward(rows) for rows in batches])
        return logits.cpu().numpy()[order.argsort()]

    def save(self, out: Path) -> None:
        self.network.save(out, "encoder")
        self.tokenizer.save(str(out / TOKENIZER), pretty=False)

    def _read(self, examples: list[Example]) -> None:
        docs, *context = inputs_of(self.task, examples)
        self._ids, self._split = tokenise(self.tokenizer, docs, context[0] if context else ())

    def _forward(self, rows: np.ndarray) -> torch.Tensor:
        inputs = (self._ids.padded(rows), self._split[rows])
        return self.network(*(torch.from_numpy(array).to(self.device) for array in inputs))


def inputs_of(task: str, examples: Sequence[Example]) -> list[list]:
    """The arguments of the task's `probabilities`."""
    inputs: list[list] = [[Doc(example.text) for example in examples]]
    if task == "stance":
        inputs.append([Doc(example.quote or "") for example in examples])
        inputs.append([Doc(e.parent_text) if e.parent_text else None for e in examples])
    return inputs
