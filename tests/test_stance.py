import random
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fengxiang.export.build import export_model
from fengxiang.export.bundle import STARTER, Bundle
from fengxiang.models.errors import FengxiangError
from fengxiang.models.job import Example, Job
from fengxiang.models.stance import model as serving
from fengxiang.models.stance.fitting import class_weights
from fengxiang.models.stance.model import Model
from fengxiang.models.stance.rows import Rows
from fengxiang.models.stance.train import train
from fengxiang.models.stance.wording import Wording, cues
from fengxiang.models.text import Doc

QUOTES = ["司机有责任", "平台应当赔偿乘客的全部损失", "电池起火是质量问题", "masks stop the virus"]
SAYINGS = {
    "support": ["说得对", "完全同意", "确实如此", "I agree", "exactly right"],
    "oppose": ["胡说八道", "这是造谣", "我反对", "that is nonsense", "you are wrong"],
    "neutral": ["等通报", "真的吗", "路过看看", "any source?", "just asking"],
}
FILLERS = ["", "，", "。大家看看", " 今天", "！", " well", "，朋友们", " 哈", "，就这样", " ok"]
KNOWLEDGE = [
    "【民法典】承运人应当对乘客的伤亡承担赔偿责任。乘客故意造成的除外。",
    "【产品质量法】因电池等产品存在缺陷造成损害的，生产者应当赔偿。",
    "Masks reduce the spread of a virus. Soap is cheap.",
]
TINY = {"size": 16, "hidden": 8}


def corpus(rows, seed=0, sayings=SAYINGS):
    pick = random.Random(seed).choice
    labels = [list(sayings)[row % len(sayings)] for row in range(rows)]
    return [Example(pick(sayings[x]) + pick(FILLERS), x, pick(QUOTES)) for x in labels]


def context(rows):
    parents = [Doc(row.parent_text) if row.parent_text else None for row in rows]
    return [Doc(row.text) for row in rows], [Doc(row.quote) for row in rows], parents


def accuracy(model, rows):
    verdicts = model.predict(*context(rows))
    return np.mean(
        [verdict.label == row.label for verdict, row in zip(verdicts, rows, strict=True)]
    )


def trained(folder, **job):
    folder.mkdir(exist_ok=True)
    report = train(Job(**{"overrides": TINY} | job), folder)
    return Model(folder), report


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("stance")
    trained(root / "run", labelled=corpus(180), knowledge=KNOWLEDGE)
    export_model(root / "run", root / "exported")
    return root


@pytest.fixture(scope="module")
def model(folders):
    return Model(folders / "exported")


def test_learns_chinese_and_english(model):
    assert accuracy(model, corpus(90, seed=1)) > 0.95


def test_export_agrees_with_the_run(model, folders):
    rows = context(corpus(30, seed=2))
    run = Model(folders / "run")
    assert np.allclose(model.probabilities(*rows), run.probabilities(*rows), atol=1e-4)


def test_shows_the_knowledge_it_drew_on(model):
    rows = [Example("同意", "", quote) for quote in (QUOTES[2], QUOTES[3], "今晚吃火锅")]
    battery, masks, dinner = model.predict(*context(rows))
    assert battery.knowledge == [KNOWLEDGE[1]]
    assert masks.knowledge == ["Masks reduce the spread of a virus."]
    assert dinner.knowledge == []


def test_knowledge_reaches_the_result(model, folders):
    rows = context([Example("嗯", "", QUOTES[2])])
    ignorant = Model(folders / "exported")
    ignorant.index = ignorant.index._replace(hashes=np.zeros_like(ignorant.index.hashes))
    assert not np.array_equal(model.probabilities(*rows), ignorant.probabilities(*rows))


texts = st.text("司机平台不没同意造谣电池赔偿 not agree?[怒]😀𠮷", min_size=1, max_size=150)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(texts, texts | st.sampled_from(QUOTES)), min_size=2, max_size=12))
def test_a_result_depends_on_neither_batch_nor_cache(model, pairs):
    rows = [Example(text, "", quote) for text, quote in pairs]
    together = model.probabilities(*context(rows))
    assert np.allclose(together.sum(1), 1, atol=1e-5)
    for row, wanted in zip(rows, together, strict=True):
        model._quotes.clear()
        assert np.array_equal(model.probabilities(*context([row]))[0], wanted)


def test_hashtags_change_nothing(model):
    rows = [Example(text, "", QUOTES[0]) for text in ("说得对", "#造谣#说得对", "说得对#反对#")]
    assert len(np.unique(model.probabilities(*context(rows)), axis=0)) == 1


def test_threads_share_a_bounded_cache(folders, monkeypatch):
    monkeypatch.setattr(serving, "CACHED_QUOTES", 9)
    model = Model(folders / "exported")
    batches = [
        context([Example("同意", "", f"第{(start + row) % 12}块电池") for row in range(8)])
        for start in range(24)
    ]
    wanted = [model.predict(*batch) for batch in batches]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda batch: model.predict(*batch), batches)) == wanted
    assert len(model._quotes) == 9


def test_a_quote_is_read_once(folders, monkeypatch):
    model = Model(folders / "exported")
    read, original = [], model._read_quotes
    monkeypatch.setattr(model, "_read_quotes", lambda docs: read.extend(docs) or original(docs))
    for seed in (3, 4):
        model.predict(*context(corpus(40, seed)))
    assert sorted(doc.text for doc in read) == sorted(QUOTES)


def test_one_text_takes_opposite_sides_of_two_topics(tmp_path):
    sides = {("禁放鞭炮", "空气好"): "support", ("禁放鞭炮", "没年味"): "oppose"}
    sides |= {("燃放烟花", "空气好"): "oppose", ("燃放烟花", "没年味"): "support"}
    rows = [
        Example(f"{text}{number}", label, quote)
        for (quote, text), label in sides.items()
        for number in range(30)
    ]
    model, _ = trained(tmp_path, labelled=rows)
    assert model.labels == ["oppose", "support"]
    assert accuracy(model, [Example(t, label, q) for (q, t), label in sides.items()]) == 1


@pytest.mark.parametrize("connection", ["share", "stack"])
def test_the_papers_model(tmp_path, connection):
    overrides = TINY | {"connection": connection, "epochs": 12, "rate": 0.02}
    job = {"labelled": corpus(120), "knowledge": KNOWLEDGE, "overrides": overrides}
    trained(tmp_path / "run", preset="paper", **job)
    export_model(tmp_path / "run", tmp_path / "exported")
    model = Model(tmp_path / "exported")
    assert model.linear is None
    assert accuracy(model, corpus(60, seed=1)) > 0.9


def test_a_small_set_starts_from_the_starter(tmp_path, folders):
    own = {"support": ["好耶"], "oppose": ["呸呸"], "neutral": ["哦哦"]}
    job = {"labelled": corpus(30, sayings=own), "starter": folders / "exported"}
    model, _ = trained(tmp_path, **job)
    assert accuracy(model, corpus(30, seed=1, sayings=own)) == 1
    assert accuracy(model, corpus(90, seed=1)) > 0.9
    assert model.index is None


def test_rows_that_the_starter_saw_are_not_learned_twice(tmp_path, folders):
    rows = corpus(30)
    warm, report = trained(tmp_path / "warm", labelled=rows, starter=folders / "exported")
    cold, _ = trained(tmp_path / "cold", labelled=rows)
    assert "most of these rows" in report.notes[0]
    assert np.array_equal(warm.probabilities(*context(rows)), cold.probabilities(*context(rows)))


def test_rows_that_the_starter_saw_are_not_scored(tmp_path, folders):
    unlearnable = [Example(chr(0x4E00 + 7 * n), x, "甲") for n, x in enumerate(list(SAYINGS) * 21)]
    _, report = trained(tmp_path, labelled=corpus(60) + unlearnable, starter=folders / "exported")
    assert report.scores["accuracy"] < 0.55  # with the 60 known rows it would be about 0.65


def test_the_same_seed_gives_the_same_model(tmp_path):
    rows = context(corpus(10, seed=1))
    first, second, other = (
        trained(tmp_path / name, labelled=corpus(24), seed=seed)[0].probabilities(*rows)
        for name, seed in (("a", 0), ("b", 0), ("c", 1))
    )
    assert np.array_equal(first, second)
    assert not np.array_equal(first, other)


def test_a_rare_class_is_still_chosen():
    oppose = np.linspace(0.01, 0.4, 200)
    probabilities = np.stack([oppose, 1 - oppose], 1)
    weights = class_weights(probabilities, [1, 1])
    chosen = (probabilities * weights).argmax(1)
    assert chosen[-1] == 0
    assert chosen[0] == 1


def test_a_thread_is_held_out_whole():
    rows = [Example(f"回{n}", "support", f"这是第{n // 4}个很长的帖子") for n in range(100)]
    fold = Rows.of(rows).folds(5, seed=0).reshape(25, 4)
    assert (fold == fold[:, :1]).all()
    assert len(np.unique(fold)) == 5


def test_the_parent_counts_where_the_quote_is_a_topic(tmp_path):
    sides = {"禁令很好": "support", "禁令太差": "oppose"}
    rows = [Example(f"没错{n}", sides[p], "禁放鞭炮", p) for p in sides for n in range(40)]
    rows += [Example(f"{p}{n}", sides[p], "禁放鞭炮") for p in sides for n in range(3)]
    model, _ = trained(tmp_path, labelled=rows)
    assert accuracy(model, [Example("没错", sides[p], "禁放鞭炮", p) for p in sides]) == 1


def test_the_starter_reads_plain_replies():
    rows = [
        Example("不同意", "oppose", "司机无罪"),
        Example("说得对", "support", "司机无罪"),
        Example("平台没有责任", "oppose", "平台有责任"),
        Example("早就辟谣了，别传了", "oppose", "紧急通知：今晚全市停水三天，请互相转告"),
        Example("真的假的？求证", "neutral", "紧急通知：今晚全市停水三天，请互相转告"),
    ]
    assert accuracy(Model(Bundle.open(STARTER).folder("stance")), rows) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"quote": None}, "column named quote"),
        ({"label": "angry"}, "not 'angry'"),
        ({"label": "support"}, "two classes"),
        ({"text": "同一句话"}, "same text"),
    ],
)
def test_unusable_rows_are_refused(tmp_path, change, message):
    rows = [msgspec.structs.replace(row, **change) for row in corpus(12)]
    with pytest.raises(FengxiangError, match=message):
        trained(tmp_path, labelled=rows)


@pytest.mark.parametrize(
    ("claim", "denial"), [("司机有责任", "司机没有责任"), ("masks do work", "masks don't work")]
)
def test_cues_tell_a_denial_from_a_repetition(claim, denial):
    claim, denial = Wording.of(Doc(claim)), Wording.of(Doc(denial))
    one_sided = cues([claim, denial, claim, denial], [claim, claim, denial, denial])[:, 7:9] > 0
    assert one_sided.tolist() == [[False, False], [True, False], [False, True], [False, False]]
