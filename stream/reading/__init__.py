"""The one reader: messages as crawlers, feeds and spreadsheets write them."""

from .labels import stance_label
from .reader import BadRow, parse_payload, read_messages, to_message
from .settings import InputSettings

__all__ = [
    "BadRow",
    "InputSettings",
    "parse_payload",
    "read_messages",
    "stance_label",
    "to_message",
]
