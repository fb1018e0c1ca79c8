"""How far event time has come: the point that every source with more to send has passed."""

import math

import numpy as np

from .meta import Meta, Source

LIVE_SECONDS = 300  # a source with a message this fresh has no backlog
PATIENCE_SECONDS = 600


def observe(meta: Meta, name: str, at: float, idle: bool, times: np.ndarray) -> None:
    """Takes note of a digest.

    A source in a backlog has only reached the oldest message of its last batch. That follows a
    sorted backlog, holds everything open under a shuffled or newest-first one until it ends, and
    takes no notice of a date in the future.
    """
    meta.now = max(meta.now, at)
    source = meta.sources.setdefault(name, Source())
    if idle or source.idle:
        source = meta.sources[name] = Source(idle)
    times = times[times <= at + LIVE_SECONDS]
    if not len(times):
        return
    newest = float(times.max())
    if at - source.noted > PATIENCE_SECONDS:
        # Old posts in every batch must not hold back a feed that is merely delayed for ever.
        source.floor, source.newest, source.noted = source.newest, newest, at
    if newest >= at - LIVE_SECONDS:
        source.reached = min(newest, at)
    else:
        source.reached = max(float(times.min()), source.floor or -math.inf)


def watermark(meta: Meta) -> float:
    """In seconds since 1970. With every source idle, it is the wall clock."""
    active = [source.reached for source in meta.sources.values() if not source.idle]
    return min((-math.inf if reached is None else reached for reached in active), default=meta.now)
