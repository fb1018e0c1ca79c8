"""Fine-tuning an encoder, letting it teach the fast model, and setting the gate between them."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import numpy as np
import torch
import transformers
from msgspec import Struct, structs, to_builtins
from tokenizers import Tokenizer
from torch.nn import functional

from .. import tasks
from ..arrays import save_json
from ..calibration import blend_weights
from ..errors import FengxiangError
from ..job import Example, Job, Report, folds, label_ids
from ..progress import track
from ..runtime import softmax
from ..serving import Classifier
from ..text import Doc
from ..training import fit
from .encoder import GATE, TOKENIZER, Gate, logits_of, tokenise
from .network import EncoderClassifier

DEFAULT_ENCODER = "google-bert/bert-base-chinese"
HELD_OUT_ROWS = 1000


class Settings(Struct, frozen=True):
    encoder_layers: int = 0  # only the first so many; 0 is all
    encoder_rows: int = 0  # only so many labelled rows; 0 is all
    encoder_epochs: int = 0  # 0: more for a smaller set
    encoder_tokens: int = 160
    encoder_rate: float = 5e-5
    encoder_teaches: int = 2000  # unlabelled rows that it labels for the fast model
    encoder_share: float = 0.3  # of messages passed on, unless held-out accuracy needs more


def train(task: str, job: Job, out: Path, name: str | None) -> Report:
    own = {key: value for key, value in job.overrides.items() if key.startswith("encoder_")}
    settings = structs.replace(job, overrides=own).settings(Settings(), Settings())
    job = structs.replace(job, overrides={k: v for k, v in job.overrides.items() if k not in own})
    examples = [example for example in job.labelled if _usable(task, example)]
    labels, truth = label_ids(examples)
    tuner = Tuner(task, name or DEFAULT_ENCODER, len(labels), settings, job.seed)

    # The rows of a class too small to spare any are all trained on.
    fold = folds(examples, max(5, len(examples) // HELD_OUT_ROWS), job.seed)
    is_held = (fold == 0) & (np.bincount(truth[fold != 0], minlength=len(labels)) > 1)[truth]
    held, rest = _pick(examples, is_held), _pick(examples, ~is_held)
    with TemporaryDirectory() as scratch:
        tasks.train(task, structs.replace(job, labelled=rest), Path(scratch))
        fast = _fast_probabilities(task, Path(scratch), held, labels)
    tuner.tune(rest, truth[~is_held])
    logits = tuner.logits(held)
    gate, scores = choose_gate(logits, fast, truth[is_held], settings.encoder_share)

    pool = [example for example in job.unlabelled if _usable(task, example)]
    taught = _teach(tuner, pool, {example.text for example in examples}, labels)
    report = tasks.train(task, structs.replace(job, labelled=examples + taught), out)
    if cast(Classifier, tasks.load(task, out)).labels != labels:
        raise FengxiangError("The fast model's classes differ from the labels. Label every class.")
    tuner.save(out)
    save_json(out / GATE, gate)
    report.settings = to_builtins(report.settings) | structs.asdict(settings)
    report.settings["encoder"] = name or DEFAULT_ENCODER
    report.scores |= scores
    return report


def choose_gate(
    logits: np.ndarray, fast: np.ndarray, truth: np.ndarray, share: float
) -> tuple[Gate, dict[str, float]]:
    """The lowest threshold that passes on `share`, and loses next to nothing against the encoder."""
    gate = Gate(0.0, *blend_weights([logits, logits_of(fast)], truth).tolist())
    sureness, blended = fast.max(1), gate.blend(logits, fast).argmax(1)
    alone = accuracy = float(np.mean(logits.argmax(1) == truth))
    for threshold in (*np.quantile(sureness, np.linspace(share, 1, 15)).tolist(), 1.01):
        gate.threshold = threshold
        accuracy = float(np.mean(np.where(sureness < threshold, blended, fast.argmax(1)) == truth))
        if accuracy >= alone - 0.005:
            break
    passed = float(np.mean(sureness < gate.threshold))
    return gate, {"encoder_accuracy": alone, "cascade_accuracy": accuracy, "passed_on": passed}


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
        docs, *context = _inputs(self.task, examples)
        self._ids, self._split = tokenise(self.tokenizer, docs, context[0] if context else ())

    def _forward(self, rows: np.ndarray) -> torch.Tensor:
        inputs = (self._ids.padded(rows), self._split[rows])
        return self.network(*(torch.from_numpy(array).to(self.device) for array in inputs))


def _teach(tuner: Tuner, pool: list[Example], seen: set[str], labels: list[str]) -> list[Example]:
    """The surer half of what the encoder makes of each class."""
    pool = [example for example in pool if example.text not in seen]
    pool = [pool[i] for i in tuner.random.permutation(len(pool))[: tuner.settings.encoder_teaches]]
    if not pool:
        return []
    probabilities = softmax(tuner.logits(pool))
    taught = []
    for id, label in enumerate(labels):
        rows = np.flatnonzero(probabilities.argmax(1) == id)
        surest = rows[np.argsort(-probabilities[rows, id])[: len(rows) // 2]]
        taught += [structs.replace(pool[row], label=label, taught=True) for row in surest]
    return taught


def _fast_probabilities(
    task: str, folder: Path, examples: list[Example], labels: list[str]
) -> np.ndarray:
    model = cast(Classifier, tasks.load(task, folder))
    columns = [model.labels.index(label) for label in labels]
    return model.probabilities(*_inputs(task, examples))[:, columns]


def _inputs(task: str, examples: Sequence[Example]) -> list[list]:
    """The arguments of the task's `probabilities`."""
    inputs: list[list] = [[Doc(example.text) for example in examples]]
    if task == "stance":
        inputs.append([Doc(example.quote or "") for example in examples])
        inputs.append([Doc(e.parent_text) if e.parent_text else None for e in examples])
    return inputs


def _usable(task: str, example: Example) -> bool:
    return not Doc(example.text).blank and (task != "stance" or bool(example.quote))


def _pick(examples: list[Example], mask: np.ndarray) -> list[Example]:
    return [examples[row] for row in np.flatnonzero(mask)]
