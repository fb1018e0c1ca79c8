import pytest
from hypothesis import given
from hypothesis import strategies as st

from fengxiang.models.factors.direction import direction
from fengxiang.models.factors.lexicon import Lexicon
from fengxiang.models.text.normalise import fold

WORDS = [
    "出口",
    "进口",
    "进出口",
    "就业",
    "关税",
    "专项债",
    "以旧换新",
    "首发经济",
    "m2",
    "cpi",
    "消费",
    "旅游",
]
LEXICON = Lexicon(WORDS, {"扩大出口": "出口", "消费电子": ""})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("专项债发行提速，以旧换新扩围", ["专项债", "以旧换新"]),
        ("进出口总值", ["进出口"]),
        ("首发经济带动人气", ["首发经济"]),
        ("着力扩大出口", ["出口"]),
        ("突出口号，成就业绩，放进口袋，出口成章", []),
        ("海关税务部门", []),
        ("消费电子与消费", ["消费"]),
        ("M2增速，CPI3.2%", ["m2", "cpi"]),
        ("M20步枪，100m2，BM2，CPIC", []),
        ("*ST消费涨停", []),
        ("某某旅游(600001)与某某进出口有限公司", []),
    ],
)
def test_words_are_matched_whole(text, words):
    found = LEXICON.find(fold(text))
    assert [word for word, _, _ in found] == words
    assert [fold(text)[start:end] for _, start, end in found] == words


@given(st.lists(st.sampled_from(WORDS), max_size=8), st.sampled_from(["、", "和", " ", "的"]))
def test_every_word_of_a_list_is_found(words, joint):
    assert [word for word, _, _ in LEXICON.find(joint.join(words))] == words


@pytest.mark.parametrize(
    ("text", "way"),
    [
        ("«出口»同比下降 3%", "down"),
        ("«出口» 同比增长 3%", "up"),
        ("«出口»2,204.8亿元，增长0.6%", "up"),
        ("«出口»增长5%，进口下降2%", "up"),
        ("出口增长5%，«进口»下降2%", "down"),
        ("«出口»保持稳定，进口下降2%", None),
        ("«出口»、进口双双回落", "down"),
        ("«出口»同比增长-3%", "down"),
        ("«出口»出现负增长", "down"),
        ("«出口»增速明显放缓", "down"),
        ("«出口»降幅收窄", "up"),
        ("«出口»不降反升", "up"),
        ("«出口»由升转降", "down"),
        ("«出口»止跌回升", "up"),
        ("«出口»创历史新高", "up"),
        ("«出口»不断增长", "up"),
        ("«出口»并未下降", None),
        ("«出口»没有出现明显增长", None),
        ("«出口»难以回升", None),
        ("«出口»是否会下滑", None),
        ("防止«出口»下滑", None),
        ("未见«出口»下滑", None),
        ("«出口»与上月持平", None),
        ("«出口»带动利润增长", None),
        ("将下调«关税»", "down"),
        ("对汽车加征25%的«关税»", "up"),
        ("不会上调«关税»", None),
        ("«关税»政策发布。股价上涨", None),
        ("«失业率»为5.1%", None),
    ],
)
def test_direction(text, way):
    start, end = text.index("«"), text.index("»") - 1
    assert direction(fold(text.replace("«", "").replace("»", "")), start, end) == way
