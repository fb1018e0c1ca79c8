"""Which model of a bundle judges which message."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..export.bundle import Bundle
from ..models.serving import Model
from ..models.text import Doc
from ..models.topics.routing import Router
from .parents import answered
from .records import Analysis, Message

BATCH = 1000
KEYWORDS = 24
QUOTE_SHOWN = 140


class Pipeline:
    """The loaded models of one version of a bundle. It has no state, so threads may share it."""

    def __init__(self, bundle: Bundle, earlier: "Pipeline | None" = None) -> None:
        self.bundle = bundle
        kept = earlier._by_folder if earlier else {}
        self._by_folder = {
            part.folder: kept.get(part.folder) or part.load() for part in bundle.parts
        }
        # task -> the case, or for category the kind, that a model serves -> model
        self.models: dict[str, dict[str | None, Any]] = defaultdict(dict)
        self._claims: dict[str | None, str] = {}
        for card, folder in bundle.parts:
            self.models[card.task][card.case or card.kind] = self._by_folder[folder]
            if card.claim:
                self._claims[card.case] = card.claim
        self._router = Router(self.models["topics"]) if self.models["topics"] else None  # type: ignore[arg-type]
        self._known = frozenset().union(*(model.words for model in self._by_folder.values()))

    def analyze(self, messages: Sequence[Message]) -> Iterator[Analysis]:
        for start in range(0, len(messages), BATCH):
            yield from self._analyze(messages[start : start + BATCH])

    def _analyze(self, messages: Sequence[Message]) -> list[Analysis]:
        version = self.bundle.version
        analyses = [
            Analysis(m.id, m.time, m.text, m.kind, m.case, bundle=version) for m in messages
        ]
        docs = [Doc(message.text) for message in messages]
        spoken = [row for row, doc in enumerate(docs) if not doc.blank]
        posts = [row for row in spoken if messages[row].kind != "finance"]
        flashes = [row for row in spoken if messages[row].kind != "microblog"]

        def judge(task: str, rows: list[int], key: Callable[[Analysis], str | None]) -> Iterator:
            for model, served in self._shares(task, rows, lambda row: key(analyses[row])):
                results = model.predict([docs[row] for row in served])
                yield from zip([analyses[row] for row in served], results, strict=True)

        self._route(analyses, docs, [row for row in posts if messages[row].case is None])
        for analysis, target in judge("targets", posts, _case):
            analysis.target = target
        for analysis, topic in judge("topics", posts, _case):
            analysis.topic = topic
        for analysis, (domain, factors) in judge("factors", flashes, _case):
            analysis.domain, analysis.factors = domain, factors
        for analysis, category in judge("category", spoken, self._category_kind):
            analysis.category = category
        self._stance(analyses, docs, messages, spoken)
        for row in spoken:
            keywords = list(dict.fromkeys(docs[row].content_words()))
            analyses[row].keywords = keywords[:KEYWORDS]
            analyses[row].new_words = [w for w in keywords[:KEYWORDS] if w not in self._known]
        return analyses

    def _shares(
        self, task: str, rows: list[int], key: Callable[[int], str | None]
    ) -> Iterator[tuple[Model, list[int]]]:
        """Each model with its rows. The one without a case or kind takes what no other does."""
        models = self.models.get(task)
        if not models:
            return
        shares = defaultdict(list)
        for row in rows:
            shares[own if (own := key(row)) in models else None].append(row)
        yield from ((models[own], served) for own, served in shares.items() if own in models)

    def _route(self, analyses: list[Analysis], docs: list[Doc], rows: list[int]) -> None:
        if self._router and rows:
            for row, case in zip(
                rows, self._router.route([docs[row] for row in rows]), strict=True
            ):
                analyses[row].case = case

    def _category_kind(self, analysis: Analysis) -> str | None:
        """Without a kind, the model for any kind; else the kind that the message looks like."""
        models = self.models["category"]
        if analysis.kind or None in models:
            return analysis.kind
        if len(models) == 1:
            return next(iter(models))
        return "finance" if analysis.domain or analysis.text.startswith("【") else "microblog"

    def _stance(
        self,
        analyses: list[Analysis],
        docs: list[Doc],
        messages: Sequence[Message],
        rows: list[int],
    ) -> None:
        for model, served in self._shares("stance", rows, lambda row: analyses[row].case):
            pairs = {}
            for row in served:
                claim = self._claims.get(analyses[row].case)
                quote, parent = answered(messages[row], docs[row], claim)
                if quote:
                    pairs[row] = docs[row], quote, parent
            if pairs:
                stances = model.predict(*zip(*pairs.values(), strict=True))
                for row, stance in zip(pairs, stances, strict=True):
                    analyses[row].stance = stance
                    analyses[row].quote = pairs[row][1].text[:QUOTE_SHOWN]


def _case(analysis: Analysis) -> str | None:
    return analysis.case
