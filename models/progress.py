"""Progress bars, on standard error so that results can be piped."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich import progress
from rich.console import Console

Step = TypeVar("Step")


def track(steps: Sequence[Step], description: str) -> Iterable[Step]:
    return progress.track(steps, f"{description:<20}", console=Console(stderr=True))
