"""The Analyzer, with the starter bundle."""

import asyncio
import json
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fengxiang.export.bundle import STARTER
from fengxiang.models.text.normalise import fold
from fengxiang.stream import Analyzer, FengxiangError

from .made import SAMPLE, write
from .made import fengxiang_command as run

ROWS = [json.loads(line) for path in sorted(SAMPLE.glob("*.jsonl")) for line in path.open("rb")]
CASE = next(row["case"] for row in ROWS if "case" in row)

texts = st.lists(
    st.sampled_from([row["text"] for row in ROWS]) | st.text(max_size=20), min_size=1, max_size=3
).map("".join)
messages = st.fixed_dictionaries(
    {"text": texts},
    optional={
        "quote": texts,
        "case": st.just(CASE),
        "kind": st.sampled_from(["microblog", "finance"]),
    },
)


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer.load()


def test_each_kind_gets_its_own_models(analyzer):
    (post,) = analyzer.analyze([{"text": "平台就没有责任吗", "quote": "司机无罪"}], "microblog")
    assert post.target.label == "企业商家" and post.target.terms[0].word == "平台"
    assert post.stance and post.category and (post.domain, post.factors) == (None, [])
    (flash,) = analyzer.analyze(["海关总署:前四月出口同比下降3%,关税影响显现"], "finance")
    assert flash.domain.label == "进出口" and flash.category.label == "negative"
    assert {factor.word: factor.direction for factor in flash.factors}["出口"] == "down"
    assert (flash.target, flash.topic, flash.stance) == (None, None, None)


@pytest.mark.parametrize(
    "text", ["", "转发微博", "[怒][怒]", "http://t.cn/A6x", "//@甲:平台有责任"]
)
def test_nothing_to_judge_gives_nulls(analyzer, text):
    (a,) = analyzer.analyze([{"text": text, "quote": "司机无罪", "case": CASE}])
    assert (a.target, a.topic, a.stance, a.category, a.domain, a.factors) == (None,) * 5 + ([],)


def test_stance_is_toward_the_first_of_quote_chain_parent_and_claim(analyzer):
    analyzer.analyze([{"id": "parent", "text": "上一条"}])
    reply = {"text": "不同意//@甲:转发链", "quote": "引文", "parent_id": "parent", "case": CASE}
    claim = fold((SAMPLE / "claim.txt").read_text("utf-8").strip())
    for change, toward in [
        ({}, "引文"),
        ({"quote": None}, "转发链"),
        ({"text": "不同意"}, "上一条"),
        ({"parent_id": "never seen"}, claim),
        ({"case": None}, None),
    ]:
        reply |= change
        (analysis,) = analyzer.analyze([reply])
        assert analysis.quote == toward and bool(analysis.stance) == bool(toward)


@settings(max_examples=40)
@given(st.lists(messages, min_size=1, max_size=30))
def test_a_result_does_not_depend_on_its_batch(analyzer, batch):
    together = analyzer.analyze(batch)
    assert together == [analyzer.analyze([message])[0] for message in batch]
    for analysis in together:
        for term in [*(analysis.target.terms if analysis.target else []), *analysis.factors]:
            assert fold(analysis.text[term.start : term.end])[0] == fold(term.word)[0]


def test_a_result_does_not_depend_on_its_driver(tmp_path):
    expected = Analyzer.load().analyze(ROWS)
    printed = run("analyze", write(tmp_path / "rows.jsonl", ROWS))
    assert list(map(json.loads, printed.splitlines())) == json.loads(msgspec.json.encode(expected))
    assert asyncio.run(Analyzer.load().analyze_async(ROWS)) == expected
    shared = Analyzer.load()
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(shared.analyze, [ROWS] * 8)) == [expected] * 8
    with ProcessPoolExecutor(1, get_context("spawn")) as processes:
        assert processes.submit(shared.analyze, ROWS).result() == expected


def test_one_text_is_not_taken_for_a_list_of_characters(analyzer):
    with pytest.raises(FengxiangError, match="list of messages"):
        analyzer.analyze("平台就没有责任吗")


def test_the_host_is_left_alone():
    script = """
import logging, sys, jieba
jieba.add_word("就没有责")
before = dict(jieba.dt.FREQ), logging.root.handlers[:], logging.root.level
from fengxiang.stream import Analyzer
assert "责任" in Analyzer.load().analyze(["平台就没有责任吗"])[0].keywords
assert before == (jieba.dt.FREQ, logging.root.handlers, logging.root.level)
assert not {"torch", "numba", "sklearn", "gensim", "faust", "scipy"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_starter_bundle_is_small():
    assert sum(path.stat().st_size for path in STARTER.rglob("*")) < 25_000_000


def test_the_dataframe_example():
    script = Path(__file__).parents[1] / "examples/dataframe.py"
    table = subprocess.check_output([sys.executable, script, SAMPLE / "microblog.jsonl"], text=True)
    assert "oppose" in table and "企业商家" in table


def test_news_that_is_neither_good_nor_bad_is_neutral(analyzer):
    flashes = ["【两国外长通电话】双方就地区局势交换了意见。", "【某公司上半年净利润同比增长80%】"]
    found = analyzer.analyze(flashes, "finance")
    assert [analysis.category.label for analysis in found] == ["neutral", "positive"]


def test_blame_and_defence_toward_a_claim(analyzer):
    sides = {"就是车主的责任": "support", "应该吊销驾照": "support", "不能怪车主": "oppose"}
    found = analyzer.analyze([{"text": text, "quote": "这件事是车主的责任"} for text in sides])
    assert [analysis.stance.label for analysis in found] == list(sides.values())


def test_a_case_that_the_bundle_lacks_is_named(caplog):
    run("analyze", SAMPLE / "finance.jsonl", "--bundle", STARTER, "--case", CASE[:3])
    assert f"no models for the case {CASE[:3]}. Its cases: {CASE}." in caplog.text
