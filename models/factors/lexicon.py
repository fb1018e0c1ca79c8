"""Finding listed words in a text: whole, and never as an accident of a longer word."""

import re
from collections.abc import Iterator
from itertools import accumulate

import rjieba
from ahocorasick_rs import AhoCorasick

SURE = 4  # characters: so many do not meet by accident, however the segmenter cuts them

# Inside a Latin word or a number. A figure may follow a letter at once, as in "cpi3.2%".
_RUNS_ON = re.compile(r"(?<=[a-z0-9])[a-z]|(?<=[0-9])[0-9]")
_IN_ST_NAME = re.compile(r"(?<![a-z])st ?[\u4e00-\u9fff]?$")
_COMPANY_ENDING = re.compile(
    r"[\u4e00-\u9fff]{0,4}(?:股份)?有限(?:责任)?公司|[\u4e00-\u9fff]{0,2}(?:集团|\(\d{5,6}[.)])"
)


class Lexicon:
    """`hosts` are longer words: each gives the listed word that it stands for, or "" for none.

    >>> list(Lexicon(["出口"], {"扩大出口": "出口"}).find("扩大出口,突出口号"))
    [('出口', 2, 4)]
    """

    def __init__(self, words: list[str], hosts: dict[str, str]) -> None:
        meanings = hosts | {word: word for word in words}
        self._automaton = AhoCorasick(list(meanings))
        self._meanings = [(word, pattern.find(word)) for pattern, word in meanings.items()]

    def find(self, text: str) -> Iterator[tuple[str, int, int]]:
        """Each word with its start and end. The leftmost wins, and then the longest."""
        matches = self._automaton.find_matches_as_indexes(text, overlapping=True)
        reached = 0
        for start, back, pattern in sorted((start, -end, id) for id, start, end in matches):
            if start >= reached and _whole(text, start, -back):
                reached = -back
                word, offset = self._meanings[pattern]
                if word and not _in_name(text, start, reached):
                    yield word, start + offset, start + offset + len(word)


def _whole(text: str, start: int, end: int) -> bool:
    if _RUNS_ON.match(text, start) or _RUNS_ON.match(text, end):
        return False
    if end - start >= SURE or text[start:end].isascii():
        return True
    # Without its model of unknown words, the segmenter crosses a boundary only for a real word.
    first = max(0, start - 4)
    cuts = list(accumulate(map(len, rjieba.cut(text[first : end + 4], False)), initial=first))
    return start in cuts and end in cuts


def _in_name(text: str, start: int, end: int) -> bool:
    return bool(
        _COMPANY_ENDING.match(text, end) or _IN_ST_NAME.search(text, max(0, start - 4), start)
    )
