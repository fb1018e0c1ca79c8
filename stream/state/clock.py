"""How far event time has come: the point that every source with more to send has passed."""

import math

import numpy as np

from .meta import Meta, Source

SLACK_SECONDS = 300  # times this close are taken to be in order, or to be the present
PATIENCE_SECONDS = 600


def observe(meta: Meta, name: str, at: float, idle: bool, times: np.ndarray) -> None:
    """Takes note of a digest.

    A live source has reached its latest message, and a sorted backlog the first of its latest
    batch. A shuffled or newest-first backlog has reached nothing until it ends. A date in the
    future says nothing.
    """
    meta.now = max(meta.now, at)
    source = meta.sources.setdefault(name, Source())
    if idle or source.idle:
        source = meta.sources[name] = Source(idle)
    times = times[times <= at + SLACK_SECONDS]
    if not len(times):
        return
    if at - source.noted > PATIENCE_SECONDS:
        # Disorder must not hold back for ever a feed that is merely delayed and never pauses.
        source.floor, source.newest, source.noted = source.newest, float(times.max()), at
    if times[-1] >= at - SLACK_SECONDS:
        source.reached, source.ordered = min(float(times.max()), at), True
        return
    reached = times[0] if source.reached is None else source.reached
    latest = np.maximum(np.maximum.accumulate(times), reached)
    source.ordered &= bool((latest - times).max() <= SLACK_SECONDS)
    marks = source.floor, float(max(reached, times.min())) if source.ordered else None
    source.reached = max((mark for mark in marks if mark is not None), default=None)


def watermark(meta: Meta) -> float:
    """In seconds since 1970. With every source idle, it is the wall clock."""
    active = [source.reached for source in meta.sources.values() if not source.idle]
    return min((-math.inf if reached is None else reached for reached in active), default=meta.now)
