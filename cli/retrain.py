"""`fengxiang retrain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..models.errors import FengxiangError
from .inputs import Inputs, reads_files
from .options import ConfigOption

if TYPE_CHECKING:
    from collections.abc import Iterable

    from ..stream.offline.recipe import TopicRange
    from ..stream.records import Message

app = typer.Typer()

UNCHANGED_STATUS = 4
WORSE_STATUS = 5


@app.command()
@reads_files
def retrain(
    recipe: Annotated[Path, typer.Argument(help="A TOML file: the bundle, and its models.")],
    inputs: Inputs,
    config: ConfigOption = None,
) -> None:
    """Train what has changed, and promote what is no worse.

    Exit status: 0 promoted; 1 failed; 3 promoted, with bad rows skipped; 4 nothing had changed;
    5 a candidate was worse, and its live model stays.
    """
    from ..stream.offline import retraining
    from ..stream.offline.recipe import Recipe

    outcomes = retraining.retrain(
        Recipe.read(recipe), inputs.read, lambda topic: _read_topic(topic, inputs, config)
    )
    for name, verdict, score, live_score, notes in outcomes:
        scores = {"score": score, "live": live_score}
        figures = [f"{what} {value:.3f}" for what, value in scores.items() if value is not None]
        print(f"{name}: {', '.join([verdict, *figures])}", *notes, sep="\n  ")
    verdicts = {outcome.verdict for outcome in outcomes}
    if "worse" in verdicts:
        raise typer.Exit(WORSE_STATUS)
    if "promoted" not in verdicts:
        raise typer.Exit(UNCHANGED_STATUS)


def _read_topic(topic: "TopicRange", inputs: Inputs, config: Path | None) -> "Iterable[Message]":
    from datetime import UTC, datetime, timedelta

    from ..stream.kafka.history import read_topic
    from ..stream.kafka.settings import KafkaSettings
    from ..stream.reading.times import parse_time

    start, end = (parse_time(at) if at else None for at in (topic.start, topic.end))
    if topic.days:
        start = (end or datetime.now(UTC)) - timedelta(days=topic.days)
    settings = KafkaSettings.load(config, broker=topic.broker)
    messages = list(read_topic(settings, topic.name, start, end, inputs.settings, inputs.on_bad))
    if not messages:
        raise FengxiangError(
            f"No message of {topic.name} is dated in the recipe's period. A message's own time "
            "counts, not when it was sent: for an old crawl, give start and end."
        )
    return messages
