import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fengxiang.models.errors import FengxiangError
from fengxiang.models.stance import knowledge
from fengxiang.models.stance.indexing import build_index, related_phrases
from fengxiang.models.stance.knowledge import Index, query_words
from fengxiang.models.text import Doc


def retrieve(passages, quote, limit=10):
    return build_index(passages, [], []).retrieve(Doc(quote), limit)


def test_a_query_keeps_nouns_and_verbs():
    assert query_words(Doc("这个司机竟然非常迅速地偏离了路线！")) == ["司机", "偏离", "路线"]
    assert query_words(Doc("The Vaccine is in a freezer")) == ["vaccine", "freezer"]


def test_the_best_sentence_comes_first_under_its_title():
    passages = ["【条例】司机应当休息。司机偏离路线的，应当告知乘客。今天下雨。", "苹果是水果。"]
    assert retrieve(passages, "司机偏离路线") == [
        "【条例】司机偏离路线的，应当告知乘客。",
        "【条例】司机应当休息。",
    ]


def test_a_phrase_counts_for_more_than_its_words():
    assert retrieve(["路线司机偏离。", "司机偏离路线。"], "偏离路线", 1) == ["司机偏离路线。"]


def test_traditional_passages_are_found_and_shown_as_written():
    assert retrieve(["電池會爆炸。", "苹果是水果。"], "电池") == ["電池會爆炸。"]


@pytest.mark.parametrize(("level", "joint"), [("DOCUMENTS", "\n"), ("PARAGRAPHS", "")])
def test_each_level_narrows_the_next(monkeypatch, level, joint):
    focused = joint.join(["电池起火伤人。", "电池起火赔偿。"])
    stray = joint.join(["电池起火。", "苹果香蕉葡萄西瓜。", "飞机火车轮船汽车。", "足球篮球排球。"])
    passages = [focused, stray] if level == "DOCUMENTS" else [f"{focused}\n{stray}"]
    assert retrieve(passages, "电池起火")[0] == "电池起火。"
    monkeypatch.setattr(knowledge, level, 1)
    assert sorted(retrieve(passages, "电池起火")) == ["电池起火伤人。", "电池起火赔偿。"]


def test_rare_terms_are_read_before_the_budget_runs_out(monkeypatch):
    monkeypatch.setattr(knowledge, "POSTINGS", 5)
    passages = [f"公司规定{number}。" for number in range(50)] + ["电池起火。"]
    assert retrieve(passages, "公司的电池")[0] == "电池起火。"


def test_a_recurring_quote_gains_the_phrases_of_its_responses(tmp_path):
    responses = [Doc("大家讨论出租车")] * 50 + [Doc("大家讨论食堂")] * 50
    quotes = [Doc("萝卜快跑")] * 50 + [Doc("预制菜")] * 50
    related = related_phrases(responses, quotes)
    assert ("萝卜快跑", "出租车") in related
    assert not {("萝卜快跑", "讨论"), ("萝卜快跑", "食堂")} & set(related)
    build_index(["出租车需要许可。", "食堂需要消毒。"], responses, quotes).save(tmp_path)
    assert Index.open(tmp_path).retrieve(Doc("萝卜快跑"), 4) == ["出租车需要许可。"]


def test_knowledge_without_words_is_refused():
    with pytest.raises(FengxiangError, match="no words"):
        build_index(["。。。", ""], [], [])


pieces = st.lists(
    st.sampled_from(["电池", "起火", "司机", "。", "\n", " virus. ", "【", "】", "的"])
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(pieces.map("".join), max_size=5), pieces.map("".join), st.integers(1, 10))
def test_sentences_are_distinct_and_within_the_limit(passages, quote, limit):
    found = retrieve([*passages, "平台电池" * 120], quote, limit)
    assert len(set(found)) == len(found) <= limit
    assert bool(found) or "电池" not in query_words(Doc(quote))
