"""The one path from raw text to model input, for training and serving alike."""

from .doc import Doc
from .vocabulary import Ragged, Vocabulary

__all__ = ["Doc", "Ragged", "Vocabulary"]
