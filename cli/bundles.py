"""Commands on bundles."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .inputs import Inputs, reads_files
from .options import BundleOption, ConfigOption, Files, JsonOption, Kind
from .scores import print_scores

app = typer.Typer()


@app.command()
def export(
    runs: Annotated[
        list[Path],
        typer.Argument(help="Runs, bundles, or the word starter. Later models replace earlier."),
    ],
    out: Annotated[Path, typer.Option(help="The bundle to make, or to give a new version.")],
) -> None:
    """Export trained runs to ONNX, as one bundle."""
    from ..export import build

    bundle = build.export(runs, out)
    names = ", ".join(card.name for card, _ in bundle.parts)
    print(f"{out} is at version {bundle.version}: {names}")


@app.command()
def inspect(
    bundle: Annotated[Path | None, typer.Argument(help="Default: the starter bundle.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show a bundle's models, topics and factor words."""
    from ..export.bundle import Bundle
    from ..export.card import model_card
    from ..stream import Analyzer

    analyzer = Analyzer.load(bundle)
    found = analyzer.describe()
    if as_json:
        return _print_json(found)
    print(model_card(Bundle.open(analyzer.path)))
    for heading in ("targets", "topics"):
        for item in found.get(heading, []):
            owner = "/".join(filter(None, (heading, item.get("case"))))
            print(f"{owner}  {item['label']}: {' '.join(item['words'][:10])}")
    for domain in dict.fromkeys(factor["domain"] for factor in found["factors"]):
        words = [factor["word"] for factor in found["factors"] if factor["domain"] == domain]
        print(f"factors  {domain}: {' '.join(words[:30])}")


@app.command()
@reads_files
def evaluate(
    files: Files,
    inputs: Inputs,
    task: Annotated[str, typer.Option(help="targets, stance, category or factors.")],
    bundle: BundleOption = None,
    case: Annotated[str | None, typer.Option(help="Use this case's model.")] = None,
    kind: Annotated[Kind | None, typer.Option(help="Use this kind's category model.")] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Score a bundle on labelled messages."""
    from ..export.bundle import Bundle, locate
    from ..stream.offline import evaluation
    from ..stream.pipeline import Pipeline

    pipeline = Pipeline(Bundle.open(locate(bundle)))
    chosen = kind.value if kind else None
    result = evaluation.evaluate(pipeline, task, inputs.read(files), case, chosen)
    if as_json:
        return _print_json(result)
    print(f"{result.rows} rows, {result.unanswered} with a null result")
    print_scores(result.scores | {f"f1 of {label}": f1 for label, f1 in result.f1.items()})


@app.command()
def rollback(
    bundle: Annotated[Path, typer.Argument(envvar="FENGXIANG_BUNDLE", help="The bundle folder.")],
) -> None:
    """Take a bundle back to its previous version. Running workers follow."""
    from ..export import promotion

    print(f"{bundle} is back at version {promotion.rollback(bundle).version}")


def _print_json(record: Any) -> None:
    import msgspec

    typer.echo(msgspec.json.encode(record))
