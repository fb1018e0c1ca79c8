"""`fengxiang train`."""

from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from ..models.errors import FengxiangError
from .inputs import Inputs, reads_files
from .options import Command, ConfigOption, Kind, with_options
from .scores import print_scores

app = typer.Typer()
train = typer.Typer(no_args_is_help=True)
app.add_typer(train, name="train", help="Train a model into a run folder.")


class Preset(StrEnum):
    default = "default"
    paper = "paper"


class Tier(StrEnum):
    fast = "fast"
    precise = "precise"


Labelled = Annotated[list[Path] | None, typer.Option(help="Messages with labels. Repeatable.")]
Unlabelled = Annotated[list[Path] | None, typer.Option(help="Messages. Repeatable.")]
Case = Annotated[str | None, typer.Option(help="The case that the model serves.")]
Claim = Annotated[
    str | None, typer.Option(help="What stance is toward, in messages that quote nothing.")
]
Previous = Annotated[Path | None, typer.Option(help="The bundle whose model this one replaces.")]


def _common(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(help="The run folder to write.")],
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same model.")] = 0,
    preset: Annotated[
        Preset, typer.Option(help="paper: the paper's model and settings.")
    ] = Preset.default,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A setting of the model. Repeatable."),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """The options of every task."""


def _tiered(
    tier: Annotated[
        Tier, typer.Option(help="precise: also fine-tune a pretrained encoder.")
    ] = Tier.fast,
    encoder: Annotated[str | None, typer.Option(help="A Hugging Face name or a folder.")] = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Do not start from the starter bundle's model.")
    ] = False,
) -> None:
    """The options of the tasks that have a precise tier."""


def _trains(*shared: Command) -> Callable[[Command], Command]:
    """Makes a command of a function that only gives a task's name, help and own options."""

    def register(task: Command) -> Command:
        @wraps(task)
        def command(**options: Any) -> None:
            _train(task.__name__, **options)

        return train.command()(reads_files(with_options(command, task, *shared, _common)))

    return register


@_trains(_tiered)
def targets(
    labelled: Labelled = None,
    unlabelled: Unlabelled = None,
    parties: Annotated[Path | None, typer.Option(help='TOML: "party" = ["word", ...].')] = None,
    case: Case = None,
    claim: Claim = None,
) -> None:
    """Whom a comment is about, from about 200 labels or from a few words for each party."""


@_trains()
def topics(
    unlabelled: Unlabelled,
    case: Case,
    elements: Annotated[
        Path | None, typer.Option(help="People, places, things and acts. Default: suggested.")
    ] = None,
    claim: Claim = None,
    previous: Previous = None,
) -> None:
    """A case's topics, and which messages belong to the case."""


@_trains()
def factors(
    unlabelled: Unlabelled,
    domains: Annotated[Path | None, typer.Option(help='TOML: "domain" = ["seed", ...].')] = None,
    labelled: Labelled = None,
    pin: Annotated[Path | None, typer.Option(help="Words to list, written like --domains.")] = None,
    ban: Annotated[Path | None, typer.Option(help="Words never to list.")] = None,
    previous: Previous = None,
) -> None:
    """Economic factor words and domains."""


@_trains(_tiered)
def category(
    labelled: Labelled,
    concepts: Annotated[Path | None, typer.Option(help="An entity and a concept a line.")] = None,
    unlabelled: Unlabelled = None,
    kind: Annotated[Kind | None, typer.Option(help="Serve only messages of this kind.")] = None,
) -> None:
    """Any classes of short text: emotion, polarity, subject."""


@_trains(_tiered)
def stance(
    labelled: Labelled,
    knowledge: Annotated[list[Path] | None, typer.Option(help="Passages. Repeatable.")] = None,
    unlabelled: Unlabelled = None,
    case: Case = None,
    claim: Claim = None,
) -> None:
    """Whether a message supports or opposes its quote."""


def _train(
    task: str,
    inputs: Inputs,
    out: Path,
    settings: list[str] | None,
    config: Path | None,
    previous: Path | None = None,
    **options: Any,
) -> None:
    from ..export.bundle import Bundle, locate
    from ..stream.offline import training
    from ..stream.offline.spec import Spec

    if any("=" not in setting for setting in settings or []):
        raise FengxiangError("Write a setting as --set NAME=VALUE.")
    overrides = dict(setting.split("=", 1) for setting in settings or [])
    given = {name: value for name, value in options.items() if value is not None}
    spec = Spec(task=task, settings=overrides, **given)
    earlier = Bundle.open(locate(previous)) if previous else None
    card, notes = training.train(spec, spec.job(inputs.read), out, earlier)
    for note in notes:
        print(note)
    print_scores(card.scores)
    print(f"Wrote {out}. Next: fengxiang export starter {out} --out BUNDLE")
