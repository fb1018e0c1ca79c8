"""The `fengxiang` command."""

import io
import sys

import typer

from ..models.errors import FengxiangError
from . import analyze, bundles, dashboard, indicators, kafka, query, replay, retrain, suggest, train
from .process import tune

app = typer.Typer(
    help="Fengxiang (风向): analyse Chinese public opinion and financial text.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they print local variables, which may hold secrets
)
_IN_ORDER = analyze, replay, query, indicators, dashboard, kafka, suggest, train, bundles, retrain
for module in _IN_ORDER:
    app.add_typer(module.app)

TRAIN_EXTRA = {
    "gensim",
    "jieba",
    "numba",
    "onnx",
    "safetensors",
    "sklearn",
    "torch",
    "transformers",
}


def main() -> None:
    tune()
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack Chinese, or emoji
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except FileNotFoundError as error:
        sys.exit(f"Error: there is no such file or folder: {error.filename}")
    except (FengxiangError, OSError) as error:
        sys.exit(f"Error: {error}")
    except ModuleNotFoundError as error:
        if error.name not in TRAIN_EXTRA:
            raise
        sys.exit('Error: this needs the train extra. In the checkout, run: pip install ".[train]"')
