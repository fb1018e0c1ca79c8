"""The base of every torch network: saved without pickle, and ready for export."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import onnx
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from .errors import FengxiangError


class Network(nn.Module):
    """Subclasses take keyword arguments that fit in JSON, and pass them all to this constructor.

    `forward` is the serving path: export traces it. Losses belong in other methods.
    """

    outputs: ClassVar[tuple[str, ...]] = ("logits",)

    def __init__(self, **arguments: Any) -> None:
        super().__init__()
        self.arguments = arguments

    def example(self, batch: int, length: int) -> dict[str, Tensor]:
        """Random inputs, named and ordered as in `forward`. Axes that follow the sizes are free."""
        raise NotImplementedError

    @property
    def blueprint(self) -> dict[str, str]:
        module = type(self).__module__.removeprefix(f"{__package__}.")
        return {"network": json.dumps([module, type(self).__name__, self.arguments])}

    def run(self, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        with torch.inference_mode():
            outputs = self(**{name: torch.from_numpy(array) for name, array in inputs.items()})
        return [output.numpy() for output in (outputs if len(self.outputs) > 1 else [outputs])]

    def save(self, folder: Path, name: str) -> None:
        state = {key: value.detach().cpu().contiguous() for key, value in self.state_dict().items()}
        save_file(state, folder / f"{name}.safetensors", self.blueprint)

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        """From a run; or from a bundle, which holds only the weights that `forward` uses."""
        if (path := folder / f"{name}.safetensors").exists():
            with safe_open(path, "pt") as file:
                blueprint = file.metadata()
                state = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        else:
            graph = onnx.load(folder / f"{name}.onnx")
            blueprint = {entry.key: entry.value for entry in graph.metadata_props}
            state = {
                weight.name: torch.tensor(onnx.numpy_helper.to_array(weight))
                for weight in graph.graph.initializer
            }
        module, class_name, arguments = json.loads(blueprint["network"])
        network_class = getattr(import_module(f".{module}", __package__), class_name)
        if not (isinstance(network_class, type) and issubclass(network_class, cls)):
            raise FengxiangError(f"{folder / name} is not a {cls.__name__}. Train it again.")
        network = network_class(**arguments)
        network.load_state_dict(state, strict=False)
        return network.eval()


def example_ids(words: int, batch: int, length: int) -> Tensor:
    """Rows of word ids of every length, with the padding that serving gives them."""
    filled = torch.arange(length) < torch.randint(0, length + 1, (batch, 1))
    return (torch.randint(1, words, (batch, length)) * filled).int()
