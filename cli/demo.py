"""What `fengxiang demo` prints."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..models.results import Factor, Label, Term
from ..stream.records import Analysis
from ..stream.sample import CASE
from ..stream.state import State
from ..stream.tables import factor_words


def show(analyses: list[Analysis], state: State) -> None:
    posts = [each for each in analyses if each.kind == "microblog"]
    flashes = [each for each in analyses if each.kind == "finance"]
    print(f"Replayed {len(posts)} comments and {len(flashes)} flashes, all model-written.\n")
    _table(
        f"The invented case {CASE}: the surest comment for each target",
        ("Text", "Target", "Stance", "Topic"),
        (
            (
                _marked(post.text, post.target.terms if post.target else ()),
                *map(_label, (post.target, post.stance, post.topic)),
            )
            for post in _surest(posts, "target")
        ),
    )
    _table(
        "Finance: the surest flash for each domain",
        ("Text", "Domain", "Factors"),
        (
            (
                _marked(flash.text, flash.factors),
                _label(flash.domain),
                factor_words(flash),
            )
            for flash in _surest(flashes, "domain")
        ),
    )
    targets = list(state.totals("target", case=CASE))
    blame = {(row.window, row.key): row.count for row in state.counts("target", "1d", case=CASE)}
    _table(
        "Who is blamed, by day",
        ("Day", "Comments", *targets),
        (
            (f"{day.window:%m-%d}", day.count, *(blame.get((day.window, t), "") for t in targets))
            for day in state.counts("total", "1d", case=CASE)
        ),
    )
    _table("Flashes by domain", ("Domain", "Flashes"), state.totals("domain").items())
    _table(
        "Alerts",
        ("Time", "Rule", "What happened"),
        ((alert.when, alert.rule, alert.summary) for alert in state.alerts()),
    )


def _table(title: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(str(cell)) for cell in row))
    Console().print(table)


def _surest(analyses: list[Analysis], field: str) -> list[Analysis]:
    """The analysis with the highest score for each label of a field."""
    judged = [(result, each) for each in analyses if (result := getattr(each, field))]
    judged.sort(key=lambda pair: pair[0].score)
    return list({result.label: each for result, each in judged}.values())


def _label(label: Label | None) -> str:
    return f"{label.label} {label.score:.2f}" if label else "-"


def _marked(text: str, spans: Iterable[Term | Factor]) -> Text:
    marked = Text(text)
    for span in spans:
        marked.stylize("bold yellow", span.start, span.end)
    return marked
