"""The record of one episode, and how it is put in words."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from ..records import Analysis
from .history import Finding, Rule

Status = Literal["open", "escalated", "resolved"]


class Related(Struct):
    """Another series of the same episode, which got no alert of its own."""

    by: str
    key: str
    raised: datetime


class Alert(Struct):
    """Published once for each status. `observed` and `expected` are counts for a burst, a new word
    or a watch, and shares for a shift or drift; both are of the window that set it off."""

    id: str
    rule: Rule
    window: datetime
    key: str
    by: str
    case: str | None
    status: Status
    observed: float
    expected: float
    sentence: str
    sentence_en: str
    posts: list[Analysis]
    raised: datetime  # the end of that window
    until: datetime  # the end of the last window in which the rule held
    strength: float = 1.0  # 1 at the rule's threshold
    peak: float = 1.0  # the highest strength so far
    related: list[Related] = []  # in the order in which they joined

    @property
    def when(self) -> str:
        """The one time that people are shown, wherever they read the alert."""
        return f"{self.window:%Y-%m-%d %H:%M}"

    @property
    def summary(self) -> str:
        others = "".join(f"{_SUBJECTS[other.by]}「{other.key}」" for other in self.related)
        return f"{self.sentence}同时激增：{others}。" if others else self.sentence


_SUBJECTS = {
    "case": "案件",
    "target": "评论对象",
    "topic": "话题",
    "domain": "领域",
    "factor": "因素词",
    "new_word": "新词",
    "watch": "关注词",
}
_NOUNS = {"factor": "factor word", "new_word": "new word", "watch": "watch word"}
_STANCES = {"support": "支持", "oppose": "反对", "neutral": "中立"}
_DRIFTS = {
    "unknown": ("模型不认识的词", "Words that no model knows"),
    "unsure": ("低置信度的结果", "Low-scoring results"),
    "unrouted": ("未归入任何案件的消息", "Messages of no case"),
}


def sentences(finding: Finding) -> tuple[str, str]:
    """In Chinese and in English."""
    (by, case, key), seen, usual = finding.name, finding.observed, finding.expected
    minutes = (finding.end - finding.start) // 60
    if finding.rule == "drift":
        zh = f"{_DRIFTS[key][0]}的占比从{usual:.0%}升至{seen:.0%}，模型需要重新训练。"
        en = f"{_DRIFTS[key][1]} rose from {usual:.0%} to {seen:.0%}: retraining is due."
    elif finding.rule == "shift" and by == "stance":
        zh = f"立场转变：近{minutes}分钟{_STANCES.get(key, key)}从{usual:.0%}升至{seen:.0%}。"
        en = f"Stance is turning: {key} rose from {usual:.0%} to {seen:.0%} in {minutes} minutes."
    elif finding.rule == "shift":
        zh = f"矛头从「{finding.previous}」转向「{key}」：占比从{usual:.0%}升至{seen:.0%}。"
        en = f"Blame is moving from {finding.previous} to {key}: up from {usual:.0%} to {seen:.0%}."
    else:
        zh = f"{_SUBJECTS.get(by, '')}「{key}」在{minutes}分钟内出现{seen:.0f}条，"
        en = f"The {_NOUNS.get(by, by.replace('_', ' and '))} {key} had {seen:.0f} "
        en += f"message{'s' * (seen != 1)} in {minutes} minutes; "
        if finding.rule == "watch":
            zh, en = f"{zh}达到设定的{usual:.0f}条。", f"{en}the threshold is {usual:.0f}."
        elif usual < 1:
            zh, en = f"{zh}平时不到1条。", f"{en}less than 1 is usual."
        else:
            zh, en = f"{zh}平时约{usual:.0f}条。", f"{en}about {usual:.0f} is usual."
    return (f"{case}：{zh}", f"{case}: {en}") if case and by != "case" else (zh, en)
