"""Ids that can be trusted to mean "the same message"."""

import re

import msgspec
from xxhash import xxh3_128_hexdigest

from ..records import Message

EXCEL_DIGITS = 15  # a spreadsheet turns any further digits into zeros
LONGEST = 256  # an id is a key in stores; a longer one is replaced by its hash
REMEMBERED = 100_000

_encode = msgspec.msgpack.Encoder().encode
_FLOAT = re.compile(r"\d+\.0+|\d(?:[.,]\d+)?E\+\d+|\d[.,]\d+E\d+", re.IGNORECASE)


def clean_id(text: str) -> str | None:
    """
    The id without a spreadsheet's wrapping, or None if it may have lost digits.

    >>> clean_id('="4610"'), clean_id("4610.0"), clean_id("4.75E+15")
    ('4610', '4610', None)
    """
    if len(text) > LONGEST:
        return xxh3_128_hexdigest(text.encode(errors="replace"))
    if text.isalnum():
        return text
    text = text.strip("='\"")
    if not _FLOAT.fullmatch(text):
        return text or None
    whole, _, fraction = text.partition(".")
    is_exact = fraction.isdigit() and len(whole) < 20 and int(whole) < 2**53
    return whole if is_exact and not _is_round(whole) else None


def _is_round(id: str) -> bool:
    return len(id) > EXCEL_DIGITS and not id[EXCEL_DIGITS:].strip("0")


class Ids:
    """
    Ids for the messages of one file that lack a sound one.

    An id is a hash of the message and of how many like it came before. So the same row has the
    same id in a later, longer or re-sorted export, and two people's equal words have two.
    """

    def __init__(self) -> None:
        self._copies: dict[str, int] = {}
        self._rounded: dict[str, str] = {}
        self._made = 0

    def make(self, message: Message) -> str:
        self._made += 1
        digest = _digest(message)
        if digest not in self._copies and len(self._copies) >= REMEMBERED:
            return f"{digest}-r{self._made}"  # memory stays flat: the position tells copies apart
        copy = self._copies[digest] = self._copies.get(digest, 0) + 1
        return f"{digest}-{copy}"

    def is_shared(self, message: Message) -> bool:
        """Whether rounding has left the id, as plain digits, equal to another message's."""
        id = message.id or ""
        if not id.endswith("0") or not _is_round(id):
            return False
        if len(self._rounded) >= REMEMBERED:
            self._rounded.clear()  # ids this close are neighbours in time
        digest = _digest(message)
        return self._rounded.setdefault(id, digest) != digest


def _digest(message: Message) -> str:
    content = (message.time, message.case, message.quote, message.parent_id, message.text)
    return xxh3_128_hexdigest(_encode(content))[:20]
