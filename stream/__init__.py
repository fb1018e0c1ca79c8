"""Messages in, analyses, aggregates and alerts out."""

from ..models.errors import FengxiangError
from .analyzer import Analyzer
from .engine import Engine
from .records import Analysis, Message

__all__ = ["Analysis", "Analyzer", "Engine", "FengxiangError", "Message"]
