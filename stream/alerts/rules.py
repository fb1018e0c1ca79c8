"""Which rules run when."""

from .bursts import bursts
from .drift import drift
from .history import Finding, History
from .settings import AlertSettings
from .shifts import shifts
from .words import new_words, watched

_EVERY_TICK = {"burst": bursts, "shift": shifts, "new_word": new_words}


def examine(history: History, settings: AlertSettings, whole_day: bool) -> list[Finding]:
    rules = []
    if history.first < history.end:
        rules += [watched, *(rule for name, rule in _EVERY_TICK.items() if name in settings.rules)]
    if whole_day and "drift" in settings.rules:
        rules.append(drift)
    return [finding for rule in rules for finding in rule(history, settings)]
