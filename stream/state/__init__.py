"""Counts over event time. `digest` summarises batches in parallel, the `Ledger` applies the
digests in order to a store, and `State` answers queries from that store."""

from .digests import digest, signal
from .ledger import Commit, Ledger
from .meta import Stats, read_position
from .series import DIMENSIONS
from .settings import StateSettings
from .store import MemoryStore, RocksStore, Store
from .stories import StoryCount
from .view import Count, State
from .windows import Window

__all__ = [
    "DIMENSIONS",
    "Commit",
    "Count",
    "Ledger",
    "MemoryStore",
    "RocksStore",
    "State",
    "StateSettings",
    "Stats",
    "Store",
    "StoryCount",
    "Window",
    "digest",
    "read_position",
    "signal",
]
