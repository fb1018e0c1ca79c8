import json
import random
import subprocess
import sys
from importlib.resources import files

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fengxiang.models.errors import FengxiangError
from fengxiang.models.factors.model import Model
from fengxiang.models.factors.train import train
from fengxiang.models.job import Example, Job
from fengxiang.models.text import Doc
from fengxiang.models.text.normalise import fold

SEEDS = {"货币": ["货币", "利率", "信贷"], "农业": ["农业", "粮食", "种植"]}
NOUNS = {
    "货币": "货币 利率 信贷 存款 贷款 M2 准备金 流动性 逆回购 再贴现",
    "农业": "农业 粮食 种植 小麦 玉米 化肥 耕地 农机 秋粮 高标准农田",
    "其他": "足球 联赛 球队 冠军 教练 比分 决赛 球迷 主场 门将",
}
FRAMES = [
    "{}和{}的情况受到关注，{}、{}也是话题",
    "各地围绕{}与{}展开讨论，涉及{}、{}等",
    "从{}到{}，再到{}和{}，都有新的安排",
    "人们在谈{}、{}的前景，以及{}与{}",
]


def corpus(count=100, seed=0):
    rng = random.Random(seed)
    rows = [
        Example(
            "星河社1月5日电，" * (n % 2) + rng.choice(FRAMES).format(*rng.sample(nouns.split(), 4)),
            label,
        )
        for label, nouns in NOUNS.items()
        for n in range(count)
    ]
    company = "*ST丰穗公告，将向{}、{}业务投入资源"
    return rows + [
        Example(company.format(*rng.sample(NOUNS["农业"].split(), 2)), "农业") for _ in range(20)
    ]


def trained(folder, **fields):
    folder.mkdir(exist_ok=True)
    report = train(Job(**{"unlabelled": corpus(), "seeds": SEEDS} | fields), folder)
    return Model(folder), report


def listed(model, domain=None):
    return [f["word"] for f in model.describe()["factors"] if domain in (None, f["domain"])]


def read(model, text):
    return model.predict([Doc(text)])[0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("factors")


@pytest.fixture(scope="module")
def model(folder):
    return trained(folder)[0]


def test_three_seeds_find_the_rest_of_a_domain(model):
    assert {"存款", "贷款", "准备金", "流动性"} <= set(listed(model, "货币"))
    assert {"小麦", "玉米", "化肥", "耕地"} <= set(listed(model, "农业"))
    assert not set(NOUNS["其他"].split()) & set(listed(model))
    weights = [factor["weight"] for factor in model.describe()["factors"]]
    assert weights == sorted(weights, reverse=True)


def test_terms_that_the_dictionary_splits_are_found_and_keep_their_capitals(model):
    assert {"M2", "高标准农田"} <= set(listed(model))


def test_names_and_boilerplate_are_not_factors(model):
    assert not [
        word for word in listed(model) if any(part in word for part in ("丰穗", "星河", "日电"))
    ]


def test_a_theme_outside_the_domains_appears(model):
    football = set(NOUNS["其他"].split())
    assert any(len(football & set(theme["words"])) >= 4 for theme in model.describe()["themes"])


@pytest.mark.parametrize(
    ("text", "domain"),
    [
        ("存款和贷款", "货币"),
        ("玉米小麦喜获丰收", "农业"),
        ("球队赢下决赛", None),
        ("哈哈哈", None),
        ("1", None),
    ],
)
def test_domain_or_none(model, text, domain):
    label, _ = read(model, text)
    assert (label and label.label) == domain


def test_spans_point_into_the_text_as_given(model):
    text = "<p>回复@甲:Ｍ２同比增長8%，&nbsp;糧食产量下降</p>"
    found = [(f.word, text[f.start : f.end], f.direction) for f in read(model, text)[1]]
    assert found == [("M2", "Ｍ２", "up"), ("粮食", "糧食", "down")]


PIECES = [*" ".join(NOUNS.values()).split(), "，", "增长", "未", "<b>", "#", "  ", "3%", "😀", "st"]


@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), min_size=1, max_size=5)
)
def test_a_result_does_not_depend_on_its_batch(model, texts):
    docs = [Doc("今天" + text) for text in texts]
    together = model.predict(docs)
    assert together == [model.predict([doc])[0] for doc in docs]
    for doc, (_, factors) in zip(docs, together, strict=True):
        assert all(fold(doc.raw[f.start : f.end]).startswith(fold(f.word)[0]) for f in factors)


def test_the_same_seed_gives_the_same_model(model, folder, tmp_path):
    again, report = trained(tmp_path, previous=folder)
    assert again.card == model.card
    assert "No factor word came or went." in report.notes


def test_pins_and_bans_are_obeyed_and_reported(model, folder, tmp_path):
    pinned, banned = {"货币": ["数字人民币", "化肥", "LPR"]}, ["玉米", "利率"]
    again, report = trained(tmp_path, pinned=pinned, banned=banned, previous=folder)
    factors = read(again, "数字人民币、化肥、玉米、利率和lpr")[1]
    assert [(f.word, f.domain) for f in factors] == [(word, "货币") for word in pinned["货币"]]
    came, went = (
        " ".join(note for note in report.notes if verb in note) for verb in ("came", "went")
    )
    assert all(word in came for word in pinned["货币"])
    assert all(word in went for word in [*banned, "化肥"])


def test_labels_teach_what_seeds_cannot(model, tmp_path):
    sport = [
        msgspec.structs.replace(row, label="货币") for row in corpus(30, 1) if row.label == "其他"
    ]
    taught, report = trained(tmp_path, labelled=sport)
    assert read(model, "球队赢下决赛")[0] is None
    assert read(taught, "球队赢下决赛")[0].label == "货币"
    assert read(taught, "玉米、小麦和耕地")[0].label == "农业"
    assert report.scores["accuracy"] > 0.9


@pytest.mark.parametrize(
    "overrides",
    [{"membership": False, "semantics": False, "contribution": False}, {}],
    ids=["HDP", "PSP_HDP"],
)
def test_the_papers_models_train(tmp_path, overrides):
    paper, report = trained(tmp_path, preset="paper", overrides=overrides)
    assert set(listed(paper)) & {"小麦", "玉米", "存款", "贷款"}
    assert 1 < report.scores["perplexity"] < 100


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"unlabelled": corpus()[:5]}, "distinct messages"),
        ({"unlabelled": [Example("同一句话")] * 100}, "1 distinct"),
        ({"unlabelled": [Example(chr(0x4E00 + n)) for n in range(100)]}, "Too few words"),
        ({"seeds": {"航天": ["火箭"]}}, "No message opens"),
        ({"seeds": {"货币": [" "]}}, "no seed words"),
        ({"seeds": {"其他": ["利率"]}}, "cannot be named"),
        ({"labelled": [Example("利率", "貨幣")]}, "not a domain"),
        ({"pinned": {"货币": ["汇率"]}, "banned": ["汇率"]}, "also banned"),
        ({"overrides": {"sweeps": "0"}}, "Bad setting"),
    ],
)
def test_unusable_input_is_explained(tmp_path, fields, message):
    with pytest.raises(FengxiangError, match=message):
        trained(tmp_path, **fields)


def test_the_default_domains_train_on_the_sample(tmp_path):
    lines = (files("fengxiang.stream") / "sample/finance.jsonl").read_text("utf-8").splitlines()
    rows = [Example(json.loads(line)["text"]) for line in lines]
    small, _ = trained(tmp_path, unlabelled=rows, seeds={})
    label, factors = read(small, "前三季度出口同比下降3%")
    assert label.label == "进出口"
    assert [(f.word, f.direction) for f in factors] == [("出口", "down")]


def test_serving_needs_no_training_library(model, folder):
    code = (
        "import sys, pathlib; from fengxiang.models.factors.model import Model, Doc;"
        "Model(pathlib.Path(sys.argv[1])).predict([Doc('利率上升')]);"
        "sys.exit(bool({'numba', 'sklearn', 'jieba', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code, folder]).returncode == 0
