"""The JSON API. Each method blocks, and is run on a thread."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from aiohttp import web

from ...models.errors import FengxiangError
from ..alerts import Alert
from ..corrections import FILE, Correction, Field, add_correction, latest_corrections
from ..indicators import COLUMNS, Base, Period, as_row, indicators
from ..parents import Parents
from ..reading import to_message
from ..records import FIELDS
from ..state import State
from ..state.tables import SECONDS, Size
from ..tables import ANALYSIS_COLUMNS, Row, analysis_rows, csv_chunks
from . import views
from .periods import FinanceScope, Scope
from .report import report

if TYPE_CHECKING:  # `fengxiang report` needs no models
    from ..analyzer import Analyzer

MOST_MESSAGES = 1000
MOST_WINDOWS = 50_000
ALERT_COLUMNS = (
    *("id", "rule", "status", "window", "case", "by", "key"),
    *("observed", "expected", "sentence", "sentence_en", "related"),
)

Format = Literal["json", "csv"]


class Listing(Scope, kw_only=True):
    format: Format = "json"


class CountQuery(Listing, kw_only=True):
    by: str = "total"
    window: Size = "1d"
    key: str | None = None


class PostQuery(Listing, kw_only=True):
    by: str = "total"
    key: str = "total"
    limit: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 20


class IndicatorQuery(FinanceScope, kw_only=True):
    format: Format = "json"
    period: Period = "day"
    word: str | None = None


class FinanceQuery(FinanceScope, kw_only=True):
    period: Period | None = None


class LabelQuery(Scope, kw_only=True):
    field: Field


class ReportQuery(Scope, kw_only=True):
    lang: Literal["zh", "en"] = "zh"


class Api:
    def __init__(self, state: Callable[[], State], analyzer: "Analyzer", folder: Path) -> None:
        self._state, self._analyzer, self._folder = state, analyzer, folder

    def status(self, _: Scope) -> views.Json:
        return views.status(self._state())

    def case(self, query: Scope) -> views.Json:
        return views.case_view(self._state(), query)

    def finance(self, query: FinanceQuery) -> views.Json:
        return views.finance_view(self._state(), query, query.period, Base.load(self._folder))

    def counts(self, query: CountQuery) -> object:
        state = self._state()
        start, end = query.extent(state)
        if (end - start).total_seconds() > MOST_WINDOWS * SECONDS[query.window]:
            raise FengxiangError(
                f"That is more than {MOST_WINDOWS:,} windows. Ask for a shorter period or a larger "
                "window, or use `fengxiang query`."
            )
        keys = None if query.key is None else [query.key]
        counts = state.counts(query.by, query.window, *query.limits(state), query.case, keys)
        return _listed(query.format, query.by, counts, ("window", "key", "count"))

    def posts(self, query: PostQuery) -> object:
        state = self._state()
        posts = state.posts(query.by, query.key, *query.limits(state), query.case, query.limit)
        if query.format == "csv":
            return _csv("posts", ANALYSIS_COLUMNS, analysis_rows(posts))
        path = self._folder / FILE
        corrected = _corrected(self._folder, path.stat().st_size if path.exists() else 0)
        return [
            msgspec.structs.asdict(post)
            | {"corrections": corrected.get((post.id, post.text, post.case), {})}
            for post in posts
        ]

    def alerts(self, query: Listing) -> object:
        state = self._state()
        alerts = views.case_alerts(state, *query.limits(state), query.case)
        return _listed(query.format, "alerts", alerts, ALERT_COLUMNS, _alert_row)

    def indicators(self, query: IndicatorQuery) -> object:
        state, words = self._state(), [query.word] if query.word else []
        start, end = query.extent(state)
        base = Base.load(self._folder)
        explained = None if query.format == "csv" else views.EXPLAINED[query.period]
        points = indicators(
            state, query.period, words=words, start=start, end=end, base=base, explained=explained
        )
        return _listed(query.format, "indicators", list(points), COLUMNS, as_row)

    def labels(self, query: LabelQuery) -> list[str]:
        """Those given in this case, and the others of the model that gave them."""
        given = list(self._state().totals(query.field, case=query.case))
        task = next(task for task, field in FIELDS.items() if field == query.field)
        known = max(self._analyzer.labels(task), key=lambda own: len({*own} & {*given}), default=[])
        known = known if not given or {*known} & {*given} else []
        return list(dict.fromkeys([*known, *given, *["其他"] * (query.field == "domain")]))

    def report(self, query: ReportQuery) -> web.Response:
        page = report(self._state(), query, query.lang)
        return _download("report.html", "text/html", page.encode())

    def analyze(self, body: bytes) -> object:
        asked = _decode(body, list | dict | str)
        items = asked if isinstance(asked, list) else [asked]
        if len(items) > MOST_MESSAGES:
            raise FengxiangError(f"Send at most {MOST_MESSAGES:,} messages in one request.")
        messages = []
        for number, item in enumerate(items, 1):
            try:
                messages.append(to_message(item))
            except FengxiangError as error:
                raise FengxiangError(f"Message {number}: {error}") from None
        # Parents are looked for in this request only: one caller's text must not reach another.
        analyses = self._analyzer.analyze_linked(Parents().link(messages))
        return analyses if isinstance(asked, list) else analyses[0]

    def correct(self, body: bytes) -> Correction:
        try:
            return add_correction(self._folder, _decode(body, Correction))
        except OSError as error:
            cause = f"The correction could not be stored in the state folder: {error.strerror}."
            raise web.HTTPInsufficientStorage(text=cause) from None


@lru_cache(maxsize=1)
def _corrected(folder: Path, _size: int) -> dict[tuple, dict[str, str]]:
    """The file only grows, so its size tells whether it has changed."""
    labels: dict[tuple, dict[str, str]] = {}
    for correction in latest_corrections(folder):
        labels.setdefault(correction.post, {})[correction.field] = correction.label
    return labels


def _decode(body: bytes, type: Any) -> Any:
    try:
        return msgspec.json.decode(body.decode("utf-8-sig"), type=type)
    except (UnicodeDecodeError, RecursionError):
        raise FengxiangError("The body must be JSON in UTF-8, and not deeply nested.") from None


def _listed(
    format: Format,
    name: str,
    records: list[Any],
    columns: tuple[str, ...],
    row: Callable[[Any], Row] | None = None,
) -> object:
    if format == "json":
        return records
    return _csv(name, columns, map(row or attrgetter(*columns), records))


def _alert_row(alert: Alert) -> Row:
    return *attrgetter(*ALERT_COLUMNS[:-1])(alert), "、".join(other.key for other in alert.related)


def _csv(name: str, header: Row, rows: Iterable[Row]) -> web.Response:
    return _download(f"{name}.csv", "text/csv", b"".join(csv_chunks(header, rows)))


def _download(name: str, content_type: str, body: bytes) -> web.Response:
    headers = {"Content-Disposition": f'attachment; filename="fengxiang-{name}"'}
    return web.Response(body=body, content_type=content_type, charset="utf-8", headers=headers)
