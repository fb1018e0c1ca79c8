"""A message's text, normalised and segmented once for every model."""

from collections.abc import Callable
from functools import cache

from ..results import Term
from .normalise import EMOTICON, has_words, normalise
from .offsets import origin

# What a spreadsheet leaves of a text that it took for a formula.
_LOST = frozenset(("#NAME?", "#VALUE!", "#REF!", "#N/A", "#DIV/0!", "#NUM!", "#NULL!"))


class Doc:
    """
    >>> doc = Doc("回复@甲:平臺就沒有責任嗎[怒]//@乙:司机无罪")
    >>> doc.words, doc.quoted
    (['平台', '就', '没有', '责任', '吗', '[怒]'], '司机无罪')
    >>> doc.term("平台")
    Term(word='平台', start=5, end=7)
    """

    __slots__ = ("_content", "_history", "_words", "blank", "quoted", "raw", "tags", "text")

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.text, self.tags, self.quoted, self._history = normalise(raw)
        self.blank = not has_words(self.text) or raw in _LOST
        self._words: list[str] | None = None
        self._content: list[str] | None = None

    @property
    def words(self) -> list[str]:
        """Tokens that join to `text` exactly, spaces and punctuation among them."""
        if self._words is None:
            self._words = segment(self.text)
        return self._words

    def content_words(self) -> list[str]:
        """The words that can carry a subject: no stop words, numbers or single characters."""
        if self._content is None:
            stop = stop_words()
            self._content = [
                w for w in self.words if len(w) > 1 and w not in stop and w[0].isalpha()
            ]
        return self._content

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]` stands in the raw text."""
        for edits in self._history:
            start, end = origin(edits, start, end)
        return start, end

    def term(self, word: str) -> Term:
        """The first occurrence of a word of `text`."""
        start = self.text.index(word)
        return Term(word, *self.span(start, start + len(word)))


def segment(text: str) -> list[str]:
    cut = _segmenter()
    if "[" not in text:
        return cut(text)
    words: list[str] = []
    for index, piece in enumerate(EMOTICON.split(text)):
        words += [piece] if index % 2 else cut(piece)
    return words


@cache
def _segmenter() -> Callable[[str], list[str]]:
    import rjieba  # it loads a dictionary, which commands that only fold text need not wait for

    return rjieba.cut


@cache
def stop_words() -> frozenset[str]:
    import stopwordsiso

    return frozenset(stopwordsiso.stopwords(["zh", "en"]))
