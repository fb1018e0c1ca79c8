"""Rules that read counts and find bursts, shifts, new words, watched words and drift."""

from .alert import Alert, Related
from .settings import AlertSettings, Threshold

__all__ = ["Alert", "AlertSettings", "Related", "Threshold"]
