"""Messages in, analyses, aggregates and alerts out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..models.errors import FengxiangError
from .records import Analysis, Message

if TYPE_CHECKING:
    from .analyzer import Analyzer
    from .engine import Engine

__all__ = ["Analysis", "Analyzer", "Engine", "FengxiangError", "Message"]


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that reading a state folder does not wait for the models."""
    if name not in ("Analyzer", "Engine"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{name.lower()}", __name__), name)
