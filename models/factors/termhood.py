"""Which terms could be factors at all: common nouns, and not names, boilerplate or clauses.

The dictionary gives each word one part of speech, often wrongly (就业 is a verb to it, and 养老金 a
person), so most of the evidence is the company that a term keeps in the corpus.
"""

import re
from typing import NamedTuple

import numpy as np
import rjieba

from ..text.doc import stop_words
from .direction import MOVE
from .terms import Terms, dictionary

_NAME = re.compile(r"^\*?st[\u4e00-\u9fff]|..(?:集团|股份|控股|日报|时报)$|有限公司|etf.")
_REPORTING = re.compile(
    "同比|环比|月份|月末|季度|年度|半年|今年|去年|同期|累计|数据|统计|显示|表示|介绍|宣布|发布|获悉|了解|"
    "记者|负责人|部长|大臣|公司|有限|举行|日[电讯前]|[有相]关|旗下|集团|公布|情况|[前初终]值|预[期估]"
)
_OFFICE = re.compile(r".(?:[部局署厅党]|[议务]院|[^展]委|部门|委员会|协会|政府|内阁|国会)$")
_NOUN_TAGS = ("n", "vn", "an", "j", "l", "k", "s")
_PROPER_TAGS = ("nr", "ns", "nt")


class Termhood(NamedTuple):
    score: np.ndarray  # of each term, from 0 to 1
    name: np.ndarray  # whether it names a company, a speaker or a source
    company: np.ndarray


def termhood(terms: Terms) -> Termhood:
    words, before, after = terms.words, terms.before, terms.after
    ids = {word: id for id, word in enumerate(words)}
    tags = [dictionary().get(word, "") for word in words]
    counts = after.sum(1)

    # A noun stands beside 的 or in a list, and a verb after an adverb or before 了.
    nominal = terms.share(before, "[的、和与及]") + terms.share(after, "[的、和与及等]")
    verbal = terms.share(after, "[了着]") + terms.share(
        before, "[将已不要正拟并可能会也还更]|进一步|持续|继续|不断|加快|全面|正式|积极|总体|保持"
    )
    tagged = np.array([0.8 if not tag or tag.startswith(_NOUN_TAGS) else 0.4 for tag in tags])
    noun = (nominal * counts + tagged) / ((nominal + 3 * verbal) * counts + 1)
    noun *= np.where(tagged > 0.5, 1, np.clip(nominal / 0.15, 0.3, 1))

    # A name speaks, announces or has a ticker. A unit follows a figure, and a field precedes one.
    announces = terms.share(after, ":|公告|涨停|旗下")
    speaks = announces + terms.share(after, "表示|称|宣布|发布|公布|消息|显示|获悉|近日|日前|今天")
    company = np.array([bool(_NAME.search(word)) for word in words]) | (
        announces * counts > 0.15 * counts + 1
    )
    name = company | (speaks * counts > 0.25 * counts + 1)
    name |= (
        terms.share(before, ".*(?:[部局行院省市财]长|主席|总理|书记|大臣)") * counts
        > 0.3 * counts + 1
    )
    unit, field = terms.share(before, r"\d.*"), terms.share(after, r"\d.*")
    own = np.clip(terms.free / 0.6, 0, 1) * (1 - unit) ** 2 * np.clip(2 - 2.5 * field, 0.2, 1)

    proper = np.array([tag.startswith(_PROPER_TAGS) for tag in tags])
    score = own * noun * ~name * np.where(proper, 0.5, 1)
    for id, word in enumerate(words):
        if _REPORTING.search(word) or MOVE.search(word) or word in stop_words():
            score[id] = 0
        elif _OFFICE.search(word):
            score[id] *= 0.1 * (len(word) <= 4)
        elif not tags[id]:
            pieces = rjieba.cut(word)
            score[id] *= not _is_fragment(pieces)
            inner = [ids[piece] for piece in pieces if piece in ids and piece != word]
            score[id] *= 0.8 * 0.4 ** max(0, len(pieces) - 2) * 0.3 ** proper[inner].sum()
            score[id] *= np.prod(np.clip(noun[inner] / 0.6, 0, 1)) * ~name[inner].any()
    return Termhood(score, name, company)


def _is_fragment(pieces: list[str]) -> bool:
    """A lone character may open a term as 稳 or 新 does, and close one as 债 or 率 does."""
    first, last = pieces[0], pieces[-1]
    opens = len(first) > 1 or dictionary().get(first, "").startswith(tuple("vabd"))
    closes = len(last) > 1 or last in "率额量价游" or dictionary().get(last) in ("n", "k", "ng")
    return len("".join(pieces)) > 2 and len(pieces) > 1 and not (opens and closes)
