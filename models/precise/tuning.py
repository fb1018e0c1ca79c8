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
from ..text import Doc, Ragged
from ..training import fit
from .encoder import TOKENIZER, tokenise
from .network import EncoderClassifier
from .settings import Settings

WIDTH_STEP = 8


class Tuner:
    def __init__(self, task: str, name: str, classes: int, settings: Settings, seed: int) -> None:
        self.task, self.settings = task, settings
        self.random = np.random.default_rng(seed)
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self._halved = _has_bfloat16(self.device)
        self.threads = torch.get_num_threads()  # before a fast model's training takes it to one
        self.seed = seed
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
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
        self.network.freeze_below(settings.encoder_tuned)
        self.network.to(self.device)

    def tune(self, examples: list[Example], truth: np.ndarray) -> None:
        chosen = self.random.permutation(len(examples))[: self.settings.encoder_rows or None]
        self._fit(
            [examples[index] for index in chosen],
            np.eye(self.network.arguments["classes"])[truth[chosen]],
            epochs=self.settings.encoder_epochs or int(np.clip(8000 // len(chosen), 2, 4)),
            batch_size=int(np.clip(len(chosen) // 100, 8, 32)),
            description="Fine-tuning",
        )

    def imitate(self, examples: list[Example], probabilities: np.ndarray) -> None:
        self._fit(examples, probabilities, epochs=1, batch_size=32, description="Imitating")

    def logits(self, examples: list[Example]) -> np.ndarray:
        ids, split = self._read(examples)
        order = ids.lengths.argsort(kind="stable")
        batches = track(np.array_split(order, len(order) // 32 + 1), "Encoding")
        torch.set_num_threads(self.threads)
        with torch.inference_mode():
            logits = torch.cat([self._forward(ids, split, rows) for rows in batches])
        return logits.cpu().numpy()[order.argsort()]

    def lengths(self, examples: list[Example]) -> np.ndarray:
        return self._read(examples)[0].lengths

    def save(self, out: Path) -> None:
        self.network.save(out, "encoder")
        self.tokenizer.save(str(out / TOKENIZER), pretty=False)

    def _fit(
        self,
        examples: list[Example],
        probabilities: np.ndarray,
        *,
        epochs: int,
        batch_size: int,
        description: str,
    ) -> None:
        torch.manual_seed(self.seed)
        torch.set_num_threads(self.threads)
        ids, split = self._read(examples)
        target = torch.tensor(probabilities, dtype=torch.float32, device=self.device)
        # Rare classes count for more, so that they do not vanish.
        weight = target.sum(0).clamp(min=1).rsqrt()
        weight /= weight.min()
        fit(
            self.network,
            lambda rows: functional.cross_entropy(
                self._forward(ids, split, rows), target[rows], weight
            ),
            ids.lengths,
            epochs=epochs,
            rate=self.settings.encoder_rate * (batch_size / 32) ** 0.5,
            batch_size=batch_size,
            weight_decay=0.01,
            description=description,
        )

    def _read(self, examples: list[Example]) -> tuple[Ragged, np.ndarray]:
        docs, *context = inputs_of(self.task, examples)
        return tokenise(self.tokenizer, docs, context[0] if context else ())

    def _forward(self, ids: Ragged, split: np.ndarray, rows: np.ndarray) -> torch.Tensor:
        # torch keeps kernels for every shape that it meets, which would come to 10 GB.
        longest = int(ids.lengths[rows].max())
        padded = ids.padded(rows, longest + -longest % WIDTH_STEP)
        inputs = (torch.from_numpy(array).to(self.device) for array in (padded, split[rows]))
        with torch.autocast(self.device, enabled=self._halved, dtype=torch.bfloat16):
            return self.network(*inputs).float()


def _has_bfloat16(device: str) -> bool:
    """In hardware, where it trains several times as fast. Emulated, it is slower than floats."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def inputs_of(task: str, examples: Sequence[Example]) -> list[list]:
    """The arguments of the task's `probabilities`."""
    inputs: list[list] = [[Doc(example.text) for example in examples]]
    if task == "stance":
        inputs.append([Doc(example.quote or "") for example in examples])
        inputs.append([Doc(e.parent_text) if e.parent_text else None for e in examples])
    return inputs
