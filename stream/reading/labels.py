"""The spellings of the three stances."""

import unicodedata

from ...models.errors import FengxiangError

_SPELLINGS = {
    "support": "favor favour for pro agree 支持 赞成 贊成 赞同 贊同 同意",
    "oppose": "against con disagree 反对 反對 不支持 不同意",
    "neutral": "none neither 中立 中性 无关 無關 无立场 無立場",
}
_STANCES = {word: label for label, words in _SPELLINGS.items() for word in (label, *words.split())}


def stance_label(text: str) -> str:
    """
    >>> stance_label("支持"), stance_label(" Against ")
    ('support', 'oppose')
    """
    if label := _STANCES.get(unicodedata.normalize("NFKC", text).strip().lower()):
        return label
    raise FengxiangError(
        f"{text!r} is not a stance. Use support, oppose or neutral (支持, 反对, 中立)."
    )
