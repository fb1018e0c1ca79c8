"""Alerts as chat messages, in which what people wrote cannot format, link or mention."""

import re
from collections.abc import Sequence

from ..alerts import Alert

RULES = {"burst": "激增", "shift": "转向", "new_word": "新词", "watch": "关注", "drift": "模型漂移"}
STATUSES = {"open": "", "escalated": "升级", "resolved": "解除"}
POSTS = 3

# The three services do not agree on escapes, but all show a full-width sign as it is.
_FULL_WIDTH = {ord(sign): ord(sign) + 0xFEE0 for sign in '\\`*_~[]()<>{}#!|&@"/'}
_INVISIBLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2066-\u2069]+")
_DOMAIN_DOT = re.compile(r"(?<=[A-Za-z0-9])\.(?=[A-Za-z])")


def title(alerts: Sequence[Alert]) -> str:
    return f"风向 · {_heading(alerts[0]) if len(alerts) == 1 else f'{len(alerts)} 条告警汇总'}"


def paragraphs(alerts: Sequence[Alert], *, with_posts: bool) -> list[str]:
    """One alert in full, or a digest with a line for each."""
    if len(alerts) > 1:
        return [f"【{_heading(alert)}】{_when(alert)} {inert(alert.summary)}" for alert in alerts]
    alert = alerts[0]
    return [
        inert(alert.summary),
        f"{_when(alert)} · 实际 {round(alert.observed, 2):g} · 预期 {round(alert.expected, 2):g}",
        *(f"“{inert(post.text, 120)}”" for post in alert.posts[:POSTS] if with_posts),
    ]


def inert(text: str, limit: int = 300) -> str:
    """
    >>> inert("[点我](http://a.cn) @所有人")
    '［点我］（http:／／a．cn） ＠所有人'
    """
    text = _INVISIBLE.sub(" ", text).strip()
    text = text if len(text) <= limit else f"{text[:limit]}…"
    return _DOMAIN_DOT.sub("．", text).translate(_FULL_WIDTH)


def _heading(alert: Alert) -> str:
    return f"{RULES[alert.rule]}{STATUSES[alert.status]}：{inert(alert.key, 40)}"


def _when(alert: Alert) -> str:
    return f"{alert.when} {inert(alert.case, 40)}" if alert.case else alert.when
