"""The dashboard, its JSON API and the report."""

from .app import create_app, listening
from .settings import HttpSettings

__all__ = ["HttpSettings", "create_app", "listening"]
