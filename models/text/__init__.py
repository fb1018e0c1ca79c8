"""The one path from raw text to model input, for training and serving alike."""

from .bag import Bag
from .doc import Doc
from .ragged import Ragged
from .vocabulary import Vocabulary

__all__ = ["Bag", "Doc", "Ragged", "Vocabulary"]
