"""Finding listed words in a text: whole, and never as an accident of a longer word."""

import re
from operator import itemgetter

import rjieba
from ahocorasick_rs import AhoCorasick, Implementation

SURE = 4  # characters: so many do not meet by accident, however the segmenter cuts them

_START = itemgetter(1)
# Inside a Latin word or a number. A figure may follow a letter at once, as in "cpi3.2%".
_RUNS_ON = re.compile(r"(?<=[a-z0-9])[a-z]|(?<=[0-9])[0-9]")
_ST = re.compile(r"(?<![a-z])st ?[\u4e00-\u9fff]?$")
_IN_NAME = re.compile(
    r"[\u4e00-\u9fff]{0,4}(?:股份)?有限(?:责任)?公司|[\u4e00-\u9fff]{0,2}(?:集团|\(\d{5,6}[.)])"
)


class Lexicon:
    """`hosts` are longer words: each gives the listed word that it stands for, or "" for none.

    >>> Lexicon(["出口"], {"扩大出口": "出口"}).find("扩大出口,突出口号")
    [('出口', 2, 4)]
    """

    def __init__(self, words: list[str], hosts: dict[str, str]) -> None:
        meanings = hosts | {word: word for word in words}
        self._automaton = AhoCorasick(list(meanings), implementation=Implementation.DFA)
        self._meanings = [(word, pattern.find(word)) for pattern, word in meanings.items()]

    def find(self, text: str) -> list[tuple[str, int, int]]:
        """Each word with its start and end. The leftmost wins, and then the longest."""
        matches = self._automaton.find_matches_as_indexes(text, overlapping=True)
        matches.reverse()  # they come in order of their ends
        matches.sort(key=_START)
        found, reached = [], 0
        for pattern, start, end in matches:
            if start >= reached and _whole(text, start, end):
                reached = end
                word, offset = self._meanings[pattern]
                if word and not _IN_NAME.match(text, end, end + 14) and not _after_st(text, start):
                    found.append((word, start + offset, start + offset + len(word)))
        return found


def _whole(text: str, start: int, end: int) -> bool:
    if text[start] < "~" or text[end - 1] < "~":
        return not (_RUNS_ON.match(text, start) or _RUNS_ON.match(text, end))
    if end - start >= SURE:
        return True
    # Without its model of unknown words, the segmenter crosses a boundary only for a real word.
    place, opened = max(0, start - 3), start == 0
    for piece in rjieba.cut(text[place : end + 3], False):
        place += len(piece)
        if place >= end:
            break
        opened |= place == start
    return opened and place == end


def _after_st(text: str, start: int) -> bool:
    before = text[max(0, start - 5) : start]
    return "st" in before and bool(_ST.search(before))
