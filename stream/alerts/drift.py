"""Drift: a day on which the models understand clearly less than when their bundle was new."""

from collections.abc import Iterator

import numpy as np

from .history import DRIFT_DAYS, Finding, History
from .settings import AlertSettings

# Each measure's whole, and the rise in its share that calls for retraining.
MEASURES = {"unknown": ("words", 0.1), "unsure": ("scored", 0.2), "unrouted": ("routable", 0.3)}
MIN_MESSAGES = 100  # in a day
REFERENCE_DAYS = 7


def drift(history: History, settings: AlertSettings) -> Iterator[Finding]:
    bundles = history.select("bundle")
    if history.days(bundles, 1).sum() < MIN_MESSAGES:
        return
    keys = np.array([history.names[number][2] for number in bundles])
    measures = history.select("drift")
    counts = history.days(np.concatenate([bundles, measures]), DRIFT_DAYS)
    served, counts = counts[: len(bundles)], counts[len(bundles) :]
    current = served[keys == max(zip(served[:, -1], keys, strict=True))[1]].sum(axis=0)
    usable = (current >= MIN_MESSAGES) & (2 * current > served.sum(axis=0))
    keys = np.array([history.names[number][2] for number in measures])
    for key, (whole_key, rise) in MEASURES.items():
        part, whole = counts[keys == key].sum(axis=0), counts[keys == whole_key].sum(axis=0)
        days = (usable & (whole >= MIN_MESSAGES)).nonzero()[0]
        if len(days) < 2 or days[-1] != DRIFT_DAYS - 1:
            continue
        shares = part[days] / whole[days]
        usual = float(np.median(shares[:-1][:REFERENCE_DAYS]))
        if (strength := float(shares[-1] - usual) / rise) >= 1:
            start = history.day * 86400
            name = "drift", None, key
            yield Finding("drift", name, start, start + 86400, float(shares[-1]), usual, strength)
