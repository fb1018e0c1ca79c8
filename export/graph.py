"""A torch network to an ONNX file that is known to agree with it."""

import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from ..models.errors import FengxiangError
from ..models.network import Network
from ..models.runtime import Session

TRACED = (2, 5)
CHECKED = ((1, 4), (3, 13), (17, 40))  # batch sizes and lengths
TOLERANCE = 1e-3


def export_network(network: Network, folder: Path, name: str) -> None:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        _trace(network, folder / f"{name}.onnx")
        check_parity(network, Session(folder, name))


def check_parity(network: Network, session: Session) -> None:
    for batch, length in CHECKED:
        inputs = {name: value.numpy() for name, value in network.example(batch, length).items()}
        where = f"{type(network).__name__} at batch size {batch} and length {length}"
        try:
            outputs = session.run(**inputs)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise FengxiangError(f"ONNX cannot run {where}: {error}") from error
        for got, wanted in zip(outputs, network.run(inputs), strict=True):
            if got.shape != wanted.shape or not np.allclose(got, wanted, TOLERANCE, TOLERANCE):
                raise FengxiangError(f"ONNX disagrees with the trained {where}.")


def _trace(network: Network, path: Path) -> None:
    inputs = network.example(*TRACED)
    others = network.example(*CHECKED[-1])
    free_axes = {
        name: {
            axis: f"{name}_{axis}"
            for axis, size in enumerate(value.shape)
            if size != others[name].shape[axis]
        }
        for name, value in inputs.items()
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they guess at the faults that the parity check tests for
        torch.onnx.export(
            network,
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            output_names=list(network.outputs),
            dynamic_axes=free_axes,
            do_constant_folding=False,  # weights keep their names, for training to start from
            opset_version=17,
            dynamo=False,
        )
    graph = onnx.load(path)
    onnx.helper.set_model_props(graph, network.blueprint)
    onnx.save(graph, path)
