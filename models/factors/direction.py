"""Which way a factor is said to move, from the words around it."""

import re

from ..results import Direction

REACH = 12  # characters between a factor and its move, not counting figures and units


def _cues(pattern: str) -> re.Pattern[str]:
    """Trying each alternative at each place is slow, so the character there is tested first."""
    characters = "".join(sorted(set(re.findall("[\u4e00-\u9fff]", pattern))))
    return re.compile(f"(?=[{characters}])(?:{pattern})")


_UP = (
    "增长|增加|上涨|上升|上行|上调|上扬|上修|提高|提升|回升|攀升|飙升|跃升|拉升|抬升|反弹|"
    "走高|走强|扩大|扩张|扩容|增多|增强|增至|升至|升值|升温|回暖|复苏|改善|好转|向好|提速|"
    r"(?:加快|加速)(?!\w)|加大|高涨|旺盛|火热|火爆|翻番|翻倍|新高|最高|新纪录|纪录高|飘红|净流入|"
    r"稳中有[升增]|反[升增涨]|转[升增涨正]|[大激猛暴剧骤陡倍净劲双齐微][增涨升]|涨|"
    r"[增升](?=[近超逾约了\d])|(?<=比)[增升]"
)
_DOWN = (
    "负增长|下降|减少|下跌|下滑|下行|下调|下修|下挫|降低|回落|走低|走弱|缩小|缩减|收窄|收缩|"
    "萎缩|削减|减弱|降至|减至|贬值|降温|放缓|疲软|疲弱|低迷|恶化|承压|腰斩|减半|跳水|新低|"
    r"净流出|最低(?!工资)|稳中有降|反[降减跌]|转[降减跌负]|[大锐骤暴陡微双齐][降减跌]|跌|"
    r"[降减](?=[近超逾约了\d])|(?<=比)[降减]"
)
MOVE = _cues(f"{_UP}|{_DOWN}")

_AFTER = _cues(
    # A turn is read by its end.
    r"(?P<skip>[由从][涨跌升降增减](?=转)|不[涨跌升降增减](?=反)|止[涨跌]|冲高|"
    r"(?:涨跌|增减|升降)幅?)"
    # A change of pace is read by what it does to the factor.
    r"|(?P<down>[降跌]幅\w{0,8}?(?:扩大|加深)|(?:增速|[涨增]幅)\w{0,8}?(?:放缓|回落|收窄|下降)"
    r"|增长(?:放缓|乏力|疲软)|(?:增长|上涨|增加|[增涨]幅|增速|同比|环比)[为达]? ?-(?=\d)"
    rf"|{_DOWN}|[降跌]幅(?!\w{{0,8}}?(?:收窄|缩小)))"
    rf"|(?P<up>{_UP}|[增涨降跌]幅|增速(?=[为达超\d]))"
    # What follows one of these is about something else.
    r"|(?P<stop>持平|不变|平稳(?!增)|表示|认为|称|指出|宣布|前值|预期(?=[为\d-])|预估|推动|带动|"
    r"促进|助力|导致|支持|支撑|推进|影响|拖累|提振|有助|用于|必须|因|以[及扩提]|方面(?!,)|"
    r"[对向为使让](?=\D\D)(?!\w{0,6}[出进]口))"
)
_BEFORE = _cues(
    r"(?:(?P<up>扩大|提高|提升|增加|加大|上调|调高|加征|提振|推高|拉动|加码|抬高|增发|新增|追加|"
    r"增强|[扩增]$)|降低|下调|调低|调降|减少|削减|缩减|压降|压减|减免|减征|免征|暂停|禁止|限制|拖累|抑制)"
    r"(?:(?![和与及并等在将])[\w.%]){0,7}$"
)
# A clause goes on past a comma or a space if a figure, a comparison or a move comes next.
_CLAUSE_END = re.compile(
    r"[,;。!?】:》 ](?<!\d,(?=\d{3}))(?<! (?=[a-z\d]))"
    r"(?<![, ](?=同比|环比|较|比[上去前年2]|与[上去]|为.{0,12}[来新]|再?创|"
    r"[涨跌]|增(?!强)|[上下][涨跌升降调]|减少|分别))"
)
_NEGATED = re.compile(
    r"(?:不(?![断少仅同])|未(?!来)|没有?|无(?!人)|难以?|并非|避免|防止|否认|是否|能否)\w{0,5}$"
)
_DENIED = re.compile(
    r"(?:防止|避免|否认|并非|(?:未(?!来)|没有?|不会)(?:见|出现|导致|造成)?)\w{0,2}$"
)
# The word only owns what moves (股东的净利润), or is the unit of a figure (亿元人民币).
_ASIDE = re.compile(rf"的(?!\w{{0,2}}(?:{_UP}|{_DOWN}|[增涨降跌][幅速]|规模|[金总]额|数量|比重))")
_UNIT = re.compile(r"\d[万亿]+元?$")
_FIGURES = re.compile(r"[\W\da-z_年月日万亿元美吨人辆个点]+")


def direction(text: str, start: int, end: int) -> Direction | None:
    """Of `text[start:end]`. A move that is denied or asked about is unstated, not reversed.

    >>> direction("出口同比下降3%", 0, 2), direction("出口并未下降", 0, 2)
    ('down', None)
    """
    if _ASIDE.match(text, end) or _UNIT.search(text, max(0, start - 4), start):
        return None
    stop = _CLAUSE_END.search(text, end, end + 60)
    for cue in _AFTER.finditer(text, end, stop.start() if stop else end + 60):
        way, place = cue.lastgroup, cue.start()
        if way == "skip":
            continue
        if way == "stop" or (
            place - end > REACH and len(_FIGURES.sub("", text[end:place])) > REACH
        ):
            break
        negated = text[place] != "反" and _NEGATED.search(text, end, place)
        if negated or _DENIED.search(text, max(0, start - 6), start):
            return None
        return "up" if way == "up" else "down"
    verb = _BEFORE.search(text, max(0, start - 9), start)
    if verb and not _NEGATED.search(text, max(0, verb.start() - 7), verb.start()):
        return "up" if verb["up"] else "down"
    return None
