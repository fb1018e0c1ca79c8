import json
import random
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fengxiang import stream
from fengxiang.models.errors import FengxiangError
from fengxiang.models.job import Example, Job
from fengxiang.models.text import Doc, Ragged
from fengxiang.models.topics import refine
from fengxiang.models.topics.btm import Btm
from fengxiang.models.topics.cleaning import is_advert, without_copies
from fengxiang.models.topics.gibbs import biterm_counts, fit_btm
from fengxiang.models.topics.labels import label
from fengxiang.models.topics.model import Model
from fengxiang.models.topics.quality import coverage, topic_quality
from fengxiang.models.topics.routing import Router
from fengxiang.models.topics.terms import LIMIT, Terms, find_names
from fengxiang.models.topics.train import train

SAMPLE = Path(stream.__file__).parent / "sample"
THEMES = {
    "route": "司机 路线 导航 偏航 绕路 路灯 地图 公路 红绿灯 车速 刹车 方向盘",
    "platform": "平台 监管 录音 整改 企业 漏洞 客服 投诉 审核 设备 运营 罚款",
    "law": "法院 律师 判决 证据 刑法 起诉 辩护 过失 量刑 法官 检察院 上诉",
    "media": "媒体 记者 报道 舆论 谣言 标题 流量 新闻 采访 热搜 造谣 真相",
    "football": "足球 教练 球员 进球 门将 球迷 联赛 后卫 前锋 裁判 点球 主场",
    "fruit": "苹果 果农 收购 果园 丰收 水果 批发 产地 采摘 冷库 化肥 农药",
}
rows_of_ids = st.lists(st.lists(st.integers(1, 9), max_size=12), min_size=1, max_size=8)


def posts(*themes, each=80, seed=0):
    draw = random.Random(seed)
    return [
        "，".join(draw.sample(THEMES[theme].split(), draw.randint(3, 5)))
        for theme in themes
        for _ in range(each)
    ]


def fit(folder, texts, **job):
    folder.mkdir(exist_ok=True)
    report = train(Job(unlabelled=[Example(text) for text in texts], **job), folder)
    return Model(folder), report


def theme_labels(model, themes):
    return [topic.label for topic in model.predict([Doc(THEMES[theme]) for theme in themes])]


def exactly(topics):
    return {"topics": topics, "spare": 0}


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    texts = posts("route", "platform", "law")
    return fit(tmp_path_factory.mktemp("case"), texts, elements=["司机"], overrides=exactly(3))[0]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    lines = (SAMPLE / "microblog.jsonl").read_text(encoding="utf-8").splitlines()
    texts = [json.loads(line)["text"] for line in lines]
    elements = (SAMPLE / "elements.txt").read_text(encoding="utf-8").split()
    return fit(tmp_path_factory.mktemp("sample"), texts, elements=elements)[0]


def biterms(row, window):
    return [(row[i], row[j]) for i, j in combinations(range(len(row)), 2) if j - i < window]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(rows_of_ids, st.integers(2, 6))
def test_the_posterior_is_the_mean_over_biterms(rows, window):
    counts = np.random.default_rng(0).integers(0, 30, (10, 3))
    counts[0] = 0
    btm = Btm(counts, window, 0.1, 0.1)
    for row, got in zip(rows, btm.posterior(Ragged.of(rows)), strict=True):
        groups = biterms(row, window) or [row]
        joint = np.array([btm.theta * btm.phi[list(group)].prod(0) for group in groups])
        assert np.allclose(got, (joint / joint.sum(1, keepdims=True)).mean(0), atol=1e-5)
        assert np.array_equal(got, btm.posterior(Ragged.of([row]))[0])


@settings(derandomize=True, deadline=None, max_examples=20)
@given(rows_of_ids, st.integers(2, 6))
def test_sampling_keeps_every_biterm_once(rows, window):
    ids = Ragged.of(rows)
    btm = fit_btm(ids, 10, 3, window=window, sweeps=2, alpha=0.1, beta=0.1, seed=0)
    pairs = [pair for row in rows for pair in biterms(row, window)]
    assert biterm_counts(ids.lengths, window).sum() == len(pairs)
    assert np.array_equal(btm.counts.sum(1), np.bincount(np.ravel(pairs).astype(int), minlength=10))
    assert btm.counts.min() >= 0


def test_the_sampler_draws_from_the_models_posterior():
    """Two biterms, (1, 2) and (1, 3), share a topic as often as the joint probability says."""
    alpha, beta, total = 0.5, 0.3, 0.9
    together = (1 + alpha) * (1 + beta) * beta / ((2 + total) * (3 + total))
    apart = alpha * beta * beta / (total * (1 + total))
    ids = Ragged.of([[1, 2], [1, 3]])
    shared = [
        fit_btm(ids, 4, 2, window=2, sweeps=1, alpha=alpha, beta=beta, seed=seed).counts.max() == 2
        for seed in range(600)
    ]
    assert np.mean(shared) == pytest.approx(together / (together + apart), abs=0.05)


def test_planted_topics_are_found(case):
    topics = case.describe()["topics"]
    assert len(set(theme_labels(case, ["route", "platform", "law"]))) == 3
    for topic in topics:
        assert len(topic["words"]) == 10
        assert any(set(topic["words"]) <= set(words.split()) for words in THEMES.values())
        assert set(topic["label"].split()) <= set(topic["words"])
        assert {found.label for found in case.predict(list(map(Doc, topic["posts"])))} == {
            topic["label"]
        }


def test_one_word_is_enough_and_no_known_word_is_not(case):
    lone, unknown = case.predict([Doc("律师呢"), Doc("天气不错")])
    assert lone.label == theme_labels(case, ["law"])[0]
    assert unknown is None


def test_an_element_leads_its_topics_label(case):
    assert theme_labels(case, ["route"])[0].startswith("司机")


def test_the_same_seed_gives_the_same_model(tmp_path):
    texts = posts("route", "law")
    first, second = (fit(tmp_path / name, texts)[0] for name in "ab")
    assert first.describe() == second.describe()
    assert np.array_equal(first.btm.counts, second.btm.counts)


def test_the_papers_preset_trains(tmp_path):
    draw = random.Random(0)
    themes = [THEMES[theme].split() for theme in ("route", "law")]
    texts = ["，".join(draw.sample(words, 6)) for words in themes * 60]
    model, _ = fit(tmp_path, texts, elements=["司机"], preset="paper", overrides={"topics": 2})
    assert len(set(theme_labels(model, ["route", "law"]))) == 2


def test_surviving_topics_keep_their_labels_and_a_new_one_takes_none(tmp_path):
    before, _ = fit(tmp_path / "before", posts("route", "platform", "law"), overrides=exactly(3))
    later = posts("law", "media", "route", each=120, seed=1)
    job = {"previous": tmp_path / "before", "elements": ["刹车", "量刑"], "seed": 5}
    after, _ = fit(tmp_path / "after", later, overrides=exactly(3), **job)
    assert theme_labels(after, ["route", "law"]) == theme_labels(before, ["route", "law"])
    old_labels = {topic["label"] for topic in before.describe()["topics"]}
    assert theme_labels(after, ["media"])[0] not in old_labels


def test_a_label_is_never_given_twice():
    assert label(["司机", "路线", "导航"], ["路线 司机"]) == "司机 导航"
    assert label(["女孩", "女生", "搬家"], []) == "女孩 搬家"


def test_pasted_posts_and_advertising_form_no_topic(tmp_path):
    draw = random.Random(0)
    pasted = THEMES["football"].replace(" ", "，")
    copies = [f"{opening}！{pasted} #话题{n}#" for n, opening in enumerate(posts("law", each=100))]
    adverts = [f"{text}，{draw.choice(['包邮', '特价'])}，加微信" for text in posts("fruit")]
    model, _ = fit(tmp_path, posts("route", "platform") + copies + adverts)
    shown = {word for topic in model.describe()["topics"] for word in topic["words"]}
    assert not shown & {*THEMES["football"].split(), *THEMES["fruit"].split()}


@pytest.mark.parametrize("text", ["景区停车应该免费", "他私信骂我", "下单以后司机加价，还让我加钱"])
def test_talk_of_prices_or_messages_is_not_advertising(text):
    assert not is_advert(Doc(text))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 500), min_size=4, max_size=20, unique=True))
def test_only_the_first_of_two_copies_stays(row):
    kept = without_copies(Ragged.of([row, [], [501, *row], [1, 2]]))
    assert kept.lengths.tolist() == [len(row), 0, 0, 2]


def test_a_long_post_gives_few_terms():
    assert len(Terms([])(Doc("，".join(THEMES.values()) * 100))) == LIMIT


def test_names_that_the_segmenter_cuts_are_kept_whole():
    docs = [Doc(f"{text}，货拉拉") for text in posts("route", each=10)]
    names = find_names(docs, min_count=4)
    assert Terms(names)(Doc("司机说货拉拉没有录音")) == ["司机", "货拉拉", "录音"]


def test_stored_posts_point_to_nobody(tmp_path):
    endings = [
        "，电话138 1234 5678",
        "，@某某某 你看",
        "，问@" + "名字很长" * 5,
        "",
    ]
    texts = [text + endings[n % 4] for n, text in enumerate(posts("route", "law"))]
    model, _ = fit(tmp_path, texts)
    stored = " ".join(post for topic in model.describe()["topics"] for post in topic["posts"])
    assert stored
    assert not any(part in stored for part in ("1234", "某某某", "@"))


def test_elements_are_suggested_when_none_are_given(tmp_path):
    model, report = fit(tmp_path, [f"{text}，问题" for text in posts("route")])
    elements = model.describe()["elements"]
    assert len(set(elements) & set(THEMES["route"].split())) >= 5
    assert any(" ".join(elements) in note for note in report.notes)


def test_elements_are_read_in_any_spelling_and_absent_ones_are_named(tmp_path):
    model, report = fit(tmp_path, posts("route"), elements=["司機", "火星"])
    assert model.describe()["elements"] == ["司机"]
    assert any("火星" in note for note in report.notes)


@pytest.mark.parametrize(
    ("texts", "elements", "message"),
    [
        ([], [], "crawl more"),
        (posts("route", each=5), ["司机"], "crawl more"),
        (["司机偏航了"] * 500, [], "Without copies"),
        (["[哈哈]", "。"] * 50, [], "crawl more"),
        (posts("route"), ["火星"], "No message has any of the case elements"),
    ],
)
def test_unusable_data_is_explained(tmp_path, texts, elements, message):
    with pytest.raises(FengxiangError, match=message):
        fit(tmp_path, texts, elements=elements)


def test_element_weights_ignore_what_is_below_eta():
    similarity = np.array([[0.9, 0.9], [0.9, 0.7], [0.7, 0.7]])
    assert refine.element_weights(similarity, 0.8).tolist() == [1, 0.5, 0]


def test_correlation_is_signed_mutual_information():
    present = Ragged.of([[0, 2], [0], [1, 2], [1]]).counts(3)
    scores = refine.correlation(present, np.eye(2)[[0, 0, 1, 1]])
    assert np.allclose(scores, [[1, -1], [-1, 1], [0, 0]], atol=1e-6)


def test_quality_counts_substrings_in_distinct_messages():
    texts = ["甲乙", "甲乙", "丙", "丁", "戊"]
    assert topic_quality([["甲", "乙"]], texts) == pytest.approx(1)
    assert topic_quality([["丙", "丁"]], texts) == -1
    assert topic_quality([["甲", "乙"], ["甲", "乙"]], texts) == pytest.approx(0.5)
    assert coverage([["甲", "丙"]], texts) == 0.5


def test_each_message_goes_to_its_own_case_or_to_none(tmp_path, case, sample):
    football, _ = fit(tmp_path, posts("football", each=200), elements=["球迷"])
    router = Router({"跳车": case, "起火": sample, "足球": football})
    expected = {
        "司机偏航了，平台连录音都没有": "跳车",
        "驰羚的电池早就该召回": "起火",
        "#驰羚电池起火# 太可怕了": "起火",
        "说得对//@甲:驰羚的电芯有缺陷": "起火",
        "这个门将和后卫对不起球迷": "足球",
        "今天晚饭吃什么好呢": None,
    }
    docs = list(map(Doc, expected))
    assert router.route(docs) == list(expected.values())
    alone = np.concatenate([router.probabilities([doc]) for doc in docs])
    assert np.array_equal(alone, router.probabilities(docs))


@pytest.mark.parametrize(
    "text",
    [
        "不同意",
        "说得对",
        "请调查事实真相",
        "平台就没有责任吗",
        "媒体报道了今天的比赛",
        "多报道",
        "hello",
        "好",
    ],
)
def test_a_lone_small_case_does_not_claim_general_talk(sample, text):
    assert Router({"起火": sample}).route([Doc(text)]) == [None]
