"""How a response's wording relates to its quote's."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np

from ..text import Doc

CUES, COUNTS = 14, 11  # the first cues are counts, and the rest shares
LONGEST = 400  # characters that are read of either text
PHRASE = 8  # a quote of so few different symbols names a subject...
SENTENCE = 24  # ...and of so few, makes one claim
# Kinds of quote. Replies to each have their own habits, and so their own calibration.
KINDS = SUBJECT, POST, ENGLISH, CLAIM = range(4)

# An emoticon or an English word. Opening with one set of characters lets the engine skip to it.
_WORD = re.compile(r"([\[a-z](?:(?<=\[)[^][]{1,8}\]|(?<!\[)[a-z]+(?:['’][a-z]+)?))")
_ENGLISH_NEGATION = re.compile(r"not?|never|none|nothing|cannot|\w+n['’]t")
_NEGATED = re.compile("[不没无未非别¬](?=(.{0,2}))")


class Wording(NamedTuple):
    """A text in symbols: each Chinese character, English word or emoticon is one code point."""

    symbols: str
    present: frozenset[str]
    negated: frozenset[str]  # the symbols just after a negation
    negations: int
    kind: int  # as a quote

    @classmethod
    def of(cls, doc: Doc) -> Self:
        parts = _WORD.split(doc.text[:LONGEST])
        parts[1::2] = map(_symbol, parts[1::2])
        symbols = "".join(parts).replace(" ", "")
        negated = _NEGATED.findall(symbols)
        present = frozenset(symbols)
        english = len(parts) // 2 > len(symbols) / 2
        kind = ENGLISH if english else CLAIM if len(present) <= SENTENCE else POST
        if len(present) <= PHRASE:
            kind = SUBJECT
        return cls(symbols, present, frozenset("".join(negated)), len(negated), kind)

    @property
    def digest(self) -> int:
        return crc32(self.symbols.encode())


@lru_cache(maxsize=1 << 15)
def _symbol(word: str) -> str:
    negation = "¬" if _ENGLISH_NEGATION.fullmatch(word) else ""
    return negation + chr(0x30000 + crc32(word.encode()) % 0xE0000)


def cues(responses: Sequence[Wording], quotes: Sequence[Wording]) -> np.ndarray:
    """How much of each text the other repeats, and what is negated on one side only."""
    numbers: list[float] = []
    for response, quote in zip(responses, quotes, strict=True):
        shared = response.present & quote.present
        both, said, quoted = len(shared), len(response.present), len(quote.present)
        negated_by_both = len(response.negated & quote.negated)
        numbers += (
            both,
            said,
            quoted,
            quoted - both,
            len(response.symbols),
            response.negations,
            quote.negations,
            len(shared & response.negated) - negated_by_both,
            len(shared & quote.negated) - negated_by_both,
            negated_by_both,
            response.symbols.count("?"),
        )
        numbers += 2 * both / (said or 1), 2 * both / (quoted or 1), quoted <= PHRASE
    table = np.array(numbers, np.float32).reshape(-1, CUES)
    table[:, :COUNTS] = np.log1p(table[:, :COUNTS]) / 2
    return table
