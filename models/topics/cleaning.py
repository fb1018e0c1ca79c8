"""Leaving out what would form a topic by repetition alone: pasted posts and advertising."""

import re
from collections.abc import Sequence

import numpy as np

from ..text import Doc, Ragged

RUN = 4  # so many terms in the same order were copied, not thought of again

_CONTACT = re.compile(
    r"[加+➕].{0,3}(?:微信|威信|薇|vx|wx|v信|qq|群)|加v|(?:微信|vx|wx|qq)号?[: ]*[a-z]*\d{3}"
    r"|私信|私聊|扫码|二维码|[点戳].{0,3}(?:链接|头像|主页)|看我?主页|咨询|详询|热线|1[3-9]\d{9}"
)
_OFFER = re.compile(
    r"优惠|折扣|[一-九\d]折|包邮|特价|低价|秒杀|促销|限时|代购|正品|货源|下单|领取|免费|红包|返[现利]"
    r"|兼职|刷单|日[赚结入]|月入|招代理|贷款|放款|涨粉|荐股|牛股"
)


def is_advert(doc: Doc) -> bool:
    """An offer with a way to take it up, or a string of offers. People do discuss either alone."""
    offers = len(set(_OFFER.findall(doc.text)))
    return offers >= 4 or (offers > 0 and _CONTACT.search(doc.text) is not None)


def without_copies(ids: Ragged) -> Ragged:
    """Each message without the runs of terms that an earlier one has; empty if that is most of it.

    This also catches a pasted post with a new opening, a changed word or another hashtag.
    """
    rows = ids.rows
    starts = np.flatnonzero(rows[RUN - 1 :] == rows[: max(0, len(rows) - RUN + 1)])
    runs = np.zeros(len(starts), np.uint64)
    for step in range(RUN):
        runs = runs * np.uint64(1_000_003) + ids.values[starts + step].astype(np.uint64)
    repeats = np.delete(starts, np.unique(runs, return_index=True)[1])
    copied = np.zeros(len(rows), bool)
    copied[repeats[:, None] + np.arange(RUN)] = True
    pasted = np.bincount(rows, copied, len(ids.lengths)) > ids.lengths / 2
    kept = ~copied & ~pasted[rows]
    return Ragged(ids.values[kept], np.append(0, kept.cumsum())[ids.bounds])


def distinct(docs: Sequence[Doc]) -> list[Doc]:
    """One of the messages that differ only in punctuation, digits, emoticons or hashtags."""
    by_letters: dict[str, Doc] = {}
    for doc in docs:
        if not doc.blank:
            by_letters.setdefault("".join(filter(str.isalpha, doc.words)), doc)
    return list(by_letters.values())
