"""Messages in, analyses, aggregates and alerts out."""

from .records import Analysis, Message

__all__ = ["Analysis", "Message"]
