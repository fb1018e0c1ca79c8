import pytest
from hypothesis import given
from hypothesis import strategies as st
from opencc import OpenCC

from fengxiang.models.text import Doc
from fengxiang.models.text.normalise import fold

CLEAN = "平台就没有责任吗[怒]"


@pytest.mark.parametrize(
    "raw",
    [
        "<p>平台就<b>没有</b>责任吗<span class='icon'><img alt='[怒]' src='x'></span></p><br />",
        "&#24179;台就没有&#8203;责任吗[怒]&amp;nbsp;",
        "#货拉拉#平台就没有责任吗[怒] #热点#",
        "回复@甲:平台就没有责任吗[怒]",
        "回覆<a href='/n/甲'>@甲</a>：平台就没有责任吗[怒]",
        "@甲 @Lily_9 平台就没有责任吗[怒]@乙",
        "平台就没有责任吗[怒]//@甲:司机无罪//@乙:转发微博",
        "轉發微博 平台就没有责任吗[怒]",
        "平台就没有责任吗[怒] ...展开全文c",
        "平台就没有责任吗[怒]收起全文d",
        "平台就O网页链接没有责任吗[怒]",
        "平台就没有责任吗[怒]LLily的微博视频",
        "平台就http://t.cn/A6x9没有责任吗[怒] https://example.com/a?b=1",
        "\ue627平\u200b台就没有责任吗[怒]\U000f0001\u200b",
        "平臺就沒有責任嗎［怒］",
    ],
)
def test_noise_changes_nothing(raw):
    doc = Doc(raw)
    assert doc.words == Doc(CLEAN).words
    term = doc.term("责任")
    assert fold(raw[term.start : term.end]) == "责任"


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        ("ＧＤＰ增长５％", "gdp增长5%"),
        ("妳看著這裡，衞生很顯著", "你看着这里,卫生很显著"),
        ("著名的著作裏寫著名字", "著名的著作里写着名字"),
        ("展开CPI调查", "展开cpi调查"),
        ("等后续…… 展开全文c", "等后续……"),
        ("Apple和LV都涨价L某人的微博视频", "apple和lv都涨价"),
        ("见http://t.cn/A6x9，平台回应", "见,平台回应"),
        ("1<2 而且 3>2 &c", "1<2 而且 3>2 &c"),
        ("说说#货拉拉#的事", "说说货拉拉的事"),
    ],
)
def test_words_are_kept_in_one_spelling(raw, text):
    assert Doc(raw).text == text


@pytest.mark.parametrize(
    "raw", ["", "#NAME?", "转发微博", "[怒][怒]", "http://t.cn/a", "//@甲:司机无罪"]
)
def test_nothing_to_judge(raw):
    assert Doc(raw).blank


def test_the_first_link_of_a_chain_that_speaks_is_the_quote():
    assert Doc("对" + "//@甲:转发微博" * 10_000 + "//@乙：司機無罪//@丙:不对").quoted == "司机无罪"


WORDS = [
    "平台",
    "司机",
    "里面",
    "看着",
    "为了",
    "卫生",
    "发现",
    "头发",
    "显著",
    "什么",
    "后来",
    "，",
]


@given(st.lists(st.sampled_from(WORDS)).map("".join), st.sampled_from(["s2t", "s2tw", "s2hk"]))
def test_traditional_text_of_any_region_reads_as_simplified(text, region):
    assert Doc(CONVERTERS[region].convert(text)).words == Doc(text).words


CONVERTERS = {region: OpenCC(region) for region in ("s2t", "s2tw", "s2hk")}
NOISE = [
    "<b>",
    "<br/>",
    "&amp;",
    "&#x1F600;",
    "\u200b",
    "#",
    "@甲 ",
    "  ",
    "转发微博",
    "[怒]",
    "😀",
]


@given(st.lists(st.sampled_from([*NOISE, "責任", "Ｍ２", "İ", "𠮷"])).map("".join))
def test_spans_point_into_the_text_as_given(raw):
    doc = Doc(raw)
    spans = [doc.span(index, index + 1) for index in range(len(doc.text))]
    assert spans == sorted(spans)
    for character, (start, end) in zip(doc.text, spans, strict=True):
        source = raw[start:end]
        assert (
            fold(source) == character
            or source in ("<br/>", "&amp;", "&#x1F600;")
            or (character == " " and source)
        )


@given(st.text())
def test_any_text_is_cut_into_words_that_join_to_it(raw):
    doc = Doc(raw)
    assert "".join(doc.words) == doc.text
    assert len(fold(raw)) == len(raw)
