"""`fengxiang train`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from ..models.errors import FengxiangError
from .inputs import Inputs, reads_files
from .options import ConfigOption, Kind

app = typer.Typer()
train = typer.Typer(no_args_is_help=True)
app.add_typer(train, name="train", help="Train a model into a run folder.")


class Preset(StrEnum):
    default = "default"
    paper = "paper"


class Tier(StrEnum):
    fast = "fast"
    precise = "precise"


Out = Annotated[Path, typer.Option(help="The run folder to write.")]
Labelled = Annotated[list[Path] | None, typer.Option(help="Messages with labels. Repeatable.")]
Unlabelled = Annotated[list[Path] | None, typer.Option(help="Messages. Repeatable.")]
Case = Annotated[str | None, typer.Option(help="The case that the model serves.")]
Claim = Annotated[
    str | None, typer.Option(help="What stance is toward, in messages that quote nothing.")
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same model.")]
PresetOption = Annotated[Preset, typer.Option(help="paper: the paper's model and settings.")]
TierOption = Annotated[Tier, typer.Option(help="precise: also fine-tune a pretrained encoder.")]
Encoder = Annotated[str | None, typer.Option(help="A Hugging Face name or a folder.")]
FromScratch = Annotated[
    bool, typer.Option("--from-scratch", help="Do not start from the starter bundle's model.")
]
Previous = Annotated[Path | None, typer.Option(help="The bundle whose model this one replaces.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A setting of the model. Repeatable."),
]


@train.command()
@reads_files
def targets(
    inputs: Inputs,
    out: Out,
    labelled: Labelled = None,
    unlabelled: Unlabelled = None,
    parties: Annotated[Path | None, typer.Option(help='TOML: "party" = ["word", ...].')] = None,
    case: Case = None,
    claim: Claim = None,
    tier: TierOption = Tier.fast,
    encoder: Encoder = None,
    from_scratch: FromScratch = False,
    seed: Seed = 0,
    preset: PresetOption = Preset.default,
    settings: Settings = None,
    config: ConfigOption = None,
) -> None:
    """Whom a comment is about, from about 200 labels or from a few words for each party."""
    _train("targets", **locals())


@train.command()
@reads_files
def topics(
    inputs: Inputs,
    out: Out,
    unlabelled: Unlabelled,
    case: Case,
    elements: Annotated[
        Path | None, typer.Option(help="People, places, things and acts. Default: suggested.")
    ] = None,
    claim: Claim = None,
    previous: Previous = None,
    seed: Seed = 0,
    preset: PresetOption = Preset.default,
    settings: Settings = None,
    config: ConfigOption = None,
) -> None:
    """A case's topics, and which messages belong to the case."""
    _train("topics", **locals())


@train.command()
@reads_files
def factors(
    inputs: Inputs,
    out: Out,
    unlabelled: Unlabelled,
    domains: Annotated[Path | None, typer.Option(help='TOML: "domain" = ["seed", ...].')] = None,
    labelled: Labelled = None,
    pin: Annotated[Path | None, typer.Option(help="Words to list, written like --domains.")] = None,
    ban: Annotated[Path | None, typer.Option(help="Words never to list.")] = None,
    previous: Previous = None,
    seed: Seed = 0,
    preset: PresetOption = Preset.default,
    settings: Settings = None,
    config: ConfigOption = None,
) -> None:
    """Economic factor words and domains."""
    _train("factors", **locals())


@train.command()
@reads_files
def category(
    inputs: Inputs,
    out: Out,
    labelled: Labelled,
    concepts: Annotated[Path | None, typer.Option(help="An entity and a concept a line.")] = None,
    unlabelled: Unlabelled = None,
    kind: Annotated[Kind | None, typer.Option(help="Serve only messages of this kind.")] = None,
    tier: TierOption = Tier.fast,
    encoder: Encoder = None,
    from_scratch: FromScratch = False,
    seed: Seed = 0,
    preset: PresetOption = Preset.default,
    settings: Settings = None,
    config: ConfigOption = None,
) -> None:
    """Any classes of short text: emotion, polarity, subject."""
    _train("category", **locals())


@train.command()
@reads_files
def stance(
    inputs: Inputs,
    out: Out,
    labelled: Labelled,
    knowledge: Annotated[list[Path] | None, typer.Option(help="Passages. Repeatable.")] = None,
    unlabelled: Unlabelled = None,
    case: Case = None,
    claim: Claim = None,
    tier: TierOption = Tier.fast,
    encoder: Encoder = None,
    from_scratch: FromScratch = False,
    seed: Seed = 0,
    preset: PresetOption = Preset.default,
    settings: Settings = None,
    config: ConfigOption = None,
) -> None:
    """Whether a message supports or opposes its quote."""
    _train("stance", **locals())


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
    for line in (*notes, *(f"{name}: {score:.3f}" for name, score in card.scores.items())):
        print(line)
    print(f"Wrote {out}. Next: fengxiang export starter {out} --out BUNDLE")
