import random

import numpy as np
import pytest
import torch

from fengxiang.export.build import export_model
from fengxiang.models.category.branches import fit_topical
from fengxiang.models.category.concepts import Linker
from fengxiang.models.category.model import Model
from fengxiang.models.category.network import Knowledge, Labtm
from fengxiang.models.category.train import choose_delta, train
from fengxiang.models.errors import FengxiangError
from fengxiang.models.job import Example, Job
from fengxiang.models.metrics import calibration_error
from fengxiang.models.text import Doc

WORDS = {
    "sport": "足球 教练 球员 进球 门将 球迷 联赛 后卫 裁判 冠军",
    "food": "牛肉 面条 火锅 米饭 炒菜 饺子 辣椒 鸡蛋 厨师 好吃",
    "money": "股票 银行 利率 基金 债券 投资 汇率 贷款 股价 分红",
}
FILLER = ["今天", "听说", "我们", "这个", "真的", "还是", "朋友", "已经"]


def rows(each=25, seed=0, noise=0.0):
    draw = random.Random(seed)
    return [
        Example(
            "".join(draw.sample(words.split(), 2) + draw.sample(FILLER, 2)),
            draw.choice(list(WORDS)) if draw.random() < noise else label,
        )
        for label, words in WORDS.items()
        for _ in range(each)
    ]


def fit(folder, examples, **job):
    folder.mkdir(exist_ok=True)
    job["overrides"] = {"words": 15_000, **job.get("overrides", {})}
    train(Job(labelled=examples, **job), folder)
    return Model(folder)


def labels(model, texts):
    return [verdict and verdict.label for verdict in model.predict(list(map(Doc, texts)))]


def accuracy(model, examples):
    guesses = labels(model, [example.text for example in examples])
    return np.mean(np.equal(guesses, [example.label for example in examples]))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    fit(folder, rows())
    return folder


@pytest.fixture(scope="module")
def exported(run, tmp_path_factory):
    export_model(run, folder := tmp_path_factory.mktemp("exported") / "category")
    return folder


def test_it_learns_and_reaches_words_that_no_row_had(exported):
    model = Model(exported)
    assert accuracy(model, rows(seed=1)) > 0.95
    assert labels(model, ["篮球比赛", "豆腐馒头", "证券期货"]) == ["sport", "food", "money"]


def test_export_agrees_with_the_run_in_any_batch(run, exported):
    docs = [Doc(row.text * (1 + n % 7)) for n, row in enumerate(rows(seed=2))] + [Doc("qqzzxx")]
    model = Model(exported)
    together = model.probabilities(docs)
    assert np.allclose(together, Model(run).probabilities(docs), atol=1e-4)
    assert np.array_equal(together, np.concatenate([model.probabilities([doc]) for doc in docs]))


def test_a_message_of_nothing_known_gets_no_category(exported):
    assert labels(Model(exported), ["한국어", "足球"]) == [None, "sport"]


def test_no_more_is_read_than_the_training_rows_had(exported):
    title = "【足球联赛的冠军教练和门将说今天的裁判已经听说】" * 2
    first, second = Model(exported).probabilities([Doc(title + "股票" * 900), Doc(title + "火锅")])
    assert np.array_equal(first, second)


def test_the_same_seed_gives_the_same_model(run, tmp_path):
    docs = [Doc(row.text) for row in rows(seed=3)]
    again = fit(tmp_path, rows())
    assert np.array_equal(again.probabilities(docs), Model(run).probabilities(docs))


def test_scores_are_calibrated_under_label_noise(tmp_path):
    model = fit(tmp_path, rows(each=250, noise=0.45))
    dev = rows(each=200, seed=1, noise=0.45)
    verdicts = model.predict([Doc(row.text) for row in dev])
    right = [verdict.label == row.label for verdict, row in zip(verdicts, dev, strict=True)]
    assert calibration_error([verdict.score for verdict in verdicts], right) < 0.1


def test_few_rows_start_from_the_starter(exported, tmp_path):
    """With a rate of next to nothing, the words' vectors stay the starter's."""
    model = fit(tmp_path, rows(each=5), starter=exported, overrides={"rate": 1e-9})
    ours, theirs = (
        Labtm.load(folder, "labtm").table(torch.tensor(owner.reader.vocabulary.ids["足球"]))
        for folder, owner in ((tmp_path, model), (exported, Model(exported)))
    )
    assert torch.cosine_similarity(ours, theirs, 0) > 0.99


def test_the_papers_model_classifies_unseen_entities_by_their_concepts(tmp_path):
    draw = random.Random(0)
    names = ["".join(draw.choices("abcdefgh", k=8)) for _ in range(640)]
    concepts = [(name, ("运动员", "菜名")[n % 2]) for n, name in enumerate(names)]
    examples = [Example(f"听说{name}不错", concept) for name, concept in concepts]
    fit(tmp_path / "run", examples[:600], concepts=concepts, preset="paper")
    export_model(tmp_path / "run", tmp_path / "exported")
    assert accuracy(Model(tmp_path / "exported"), examples[600:]) > 0.9


def test_the_btm_branch_is_served_when_it_earns_a_share(tmp_path):
    model = fit(tmp_path, rows(), overrides={"ngrams": False, "rate": 1e-9})
    assert model.card.delta < 0.5
    assert accuracy(model, rows(seed=1)) > 0.9


def test_the_btm_branch_takes_unlabelled_text():
    docs = [Doc("足球教练"), Doc("股票银行")] * 5 + [Doc("足球门将"), Doc("股票利率")] * 20
    topical = fit_topical(docs, np.arange(10) % 2, classes=2, limit=20, seed=0)
    q = topical.probabilities([Doc("门将"), Doc("利率")], limit=20)
    assert q.argmax(1).tolist() == [0, 1]
    assert np.allclose(q.sum(1), 1, atol=1e-5)


def test_delta_follows_the_better_branch():
    good, flat, truth = np.eye(2) * 0.8 + 0.1, np.full((2, 2), 0.5), np.arange(2)
    assert (choose_delta(good, flat, truth), choose_delta(flat, good, truth)) == (1, 0)


def test_entities_are_linked_longest_first_in_any_spelling():
    pairs = [
        ("蘋果", "水果"),
        ("苹果公司", "企业"),
        ("果", "字"),
        ("香蕉", "水果"),
        ("火星", "行星"),
    ]
    linker, names = Linker.fit(pairs, ["苹果和苹果公司"] * 3)
    linked = linker.link(["苹果公司", "香蕉", "火星果"])
    assert [[names[id] for id in row if id] for row in linked] == [["企业"], ["水果"], []]


def test_a_concept_that_disagrees_with_the_text_is_dropped():
    knowledge, concept = Knowledge(concepts=2, size=4, width=6), torch.tensor([[1, 0]])
    eta = knowledge.project(knowledge.table(concept))[:, 0]
    assert torch.allclose(knowledge(concept, eta), eta, atol=1e-5)
    assert not knowledge(concept, -eta).any()


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        (rows(each=2), "at least 10"),
        ([*rows(), Example("天气不错", "wether")], "wether"),
        ([Example("[哈哈]", label) for label in WORDS] * 10, "at least 10"),
        ([Example("一样的话", label) for label in WORDS] * 10, "different texts"),
    ],
)
def test_unusable_rows_are_explained(tmp_path, examples, message):
    with pytest.raises(FengxiangError, match=message):
        fit(tmp_path, examples)
