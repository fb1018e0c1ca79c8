"""Export, the bundle format, swapping, rollback and retraining."""

import json
import os
import shutil
import time
from itertools import count

import pytest
import torch

from fengxiang.export import build
from fengxiang.export.bundle import Bundle
from fengxiang.export.graph import export_network
from fengxiang.models.network import Network
from fengxiang.stream import Analyzer, FengxiangError, Message, kafka
from fengxiang.stream.corrections import Correction, add_correction
from fengxiang.stream.reading.times import parse_time

from .made import comments, write
from .made import fengxiang_command as run

COMMENT = {"text": "保安太不负责了", "case": "甲案"}


def renamed(rows, **names):
    return [row | {"label": names.get(row["label"], row["label"])} for row in rows]


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """Two bundles, which call the same party 物业 and 管理方."""
    folder = tmp_path_factory.mktemp("versions")
    for name, rows in (("old", comments(60)), ("new", renamed(comments(60), 物业="管理方"))):
        labelled = write(folder / "rows.jsonl", rows)
        run(
            "train", "targets", "--labelled", labelled, "--set", "steps=40", "--out", folder / "run"
        )
        run("export", folder / "run", "--out", folder / name)
    return folder / "old", folder / "new"


@pytest.fixture
def live(versions, tmp_path):
    return shutil.copytree(versions[0], tmp_path / "live")


def label(analyzer):
    return analyzer.analyze([COMMENT])[0].target.label


class TracedBadly(Network):
    """Tracing takes its sizes for constants."""

    def __init__(self, axis):
        super().__init__(axis=axis)

    def forward(self, values):
        return values.sum(1) / int(values.shape[self.arguments["axis"]])

    def example(self, batch, length):
        return {"values": torch.rand(batch, length)}


@pytest.mark.parametrize("axis", [0, 1])
def test_export_fails_unless_onnx_agrees_at_other_sizes(axis, tmp_path):
    with pytest.raises(FengxiangError, match="ONNX disagrees"):
        export_network(TracedBadly(axis), tmp_path, "network")


def test_every_file_is_checked(live):
    for path in [live / "manifest.json", *live.glob("models/*/*")]:
        whole = path.read_bytes()
        for damaged in (whole[:-9], whole[:-20] + bytes([whole[-20] ^ 1]) + whole[-19:], None):
            path.unlink() if damaged is None else path.write_bytes(damaged)
            with pytest.raises(FengxiangError, match=r"damaged|not a bundle"):
                Analyzer.load(live)
        path.write_bytes(whole)
    (next(live.glob("models/*")) / ".DS_Store").touch()
    assert label(Analyzer.load(live)) == "物业"


def test_a_newer_format_is_refused(live):
    (live / "manifest.json").write_text('{"format": 2, "anything": []}')
    with pytest.raises(FengxiangError, match=r"format 2.*Upgrade"):
        Analyzer.load(live)


def test_other_files_are_never_overwritten(versions, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    labelled = write(tmp_path / "rows.jsonl", comments(30))
    for command in (("export", versions[0]), ("train", "targets", "--labelled", labelled)):
        with pytest.raises(FengxiangError, match="holds files"):
            run(*command, "--out", tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"notes.txt", "rows.jsonl"}


def test_swap_and_rollback_while_serving(live, versions):
    analyzer = Analyzer.load(live)

    def comes_to_say(wanted):
        deadline = time.monotonic() + 120
        while (said := label(analyzer)) != wanted and time.monotonic() < deadline:
            time.sleep(0.05)
        return said == wanted

    run("export", versions[1], "--out", live)
    assert comes_to_say("管理方")
    run("rollback", live)
    assert comes_to_say("物业")
    with pytest.raises(FengxiangError, match="no earlier version"):
        run("rollback", live)


def test_after_a_pause_the_very_next_call_has_the_new_version(live, versions, monkeypatch):
    analyzer = Analyzer.load(live)
    build.export([versions[1]], live)
    later = time.monotonic() + 60
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert label(analyzer) == "管理方"


def test_a_damaged_version_is_refused_and_the_old_one_serves(live, versions, caplog):
    analyzer = Analyzer.load(live)
    (part,) = build.export([versions[1]], live).parts
    (part.folder / "words.json").write_text("[]")
    assert not analyzer.refresh()
    assert label(analyzer) == "物业" and "words.json fails its checksum" in caplog.text
    build.export([versions[1]], live)
    assert analyzer.refresh() and label(analyzer) == "管理方"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_promotion_killed_at_any_step_leaves_a_whole_bundle(versions, tmp_path):
    seen = set()
    for step in count():
        live = shutil.copytree(versions[0], tmp_path / str(step))
        if not (child := os.fork()):
            die_at_step(step)
            try:
                build.export([versions[1]], live)
            finally:
                os._exit(0)
        killed = os.waitpid(child, 0)[1]
        seen.add(Bundle.open(live).version)
        assert build.export([versions[1]], live).version == Bundle.open(versions[1]).version
        if not killed:
            break
    assert step > 5 and seen == {Bundle.open(path).version for path in versions}


def die_at_step(step):
    calls = count()
    for name in ("replace", "rename", "fsync"):
        real = getattr(os, name)
        setattr(os, name, lambda *a, real=real: os._exit(9) if next(calls) == step else real(*a))


RECIPE = """
bundle = "live"
state = "state"

[[model]]
task = "targets"
case = "甲案"
labelled = "rows.jsonl"
held_out = "dev.jsonl"
settings = { steps = 40 }
about = "Written for a test."
"""


@pytest.fixture
def recipe(tmp_path):
    write(tmp_path / "rows.jsonl", comments(60))
    write(tmp_path / "dev.jsonl", comments(30, seed=1))
    (tmp_path / "state").mkdir()
    (tmp_path / "recipe.toml").write_text(RECIPE, "utf-8")
    return tmp_path / "recipe.toml"


def test_retrain_says_what_happened(recipe):
    live = recipe.with_name("live")
    assert "targets/甲案: promoted, score 1.000" in run("retrain", recipe)
    card = (live / "README.md").read_text("utf-8")
    assert "/dev.jsonl 1.000" in card and "Written for a test." in card
    first = Bundle.open(live)
    run("retrain", recipe, status=4)

    write(recipe.with_name("rows.jsonl"), renamed(comments(60), 物业="业主", 业主="物业"))
    assert "worse" in run("retrain", recipe, status=5)
    assert Bundle.open(live) == first

    write(recipe.with_name("rows.jsonl"), comments(60))
    second_case = RECIPE[RECIPE.index("[[model]]") :].replace("甲案", "乙案")
    recipe.write_text(RECIPE + second_case, "utf-8")
    assert "targets/甲案: unchanged" in run("retrain", recipe)
    assert len(Bundle.open(live).parts) == 2 and first.parts[0] in Bundle.open(live).parts


def test_a_watched_claim_stays_until_it_is_dropped(recipe):
    for seed, (line, claim) in enumerate(
        [('claim = "无罪"', "无罪"), ("", "无罪"), ('claim = ""', "")]
    ):
        recipe.write_text(f"{RECIPE}seed = {seed}\n{line}", "utf-8")
        run("retrain", recipe)
        assert Bundle.open(recipe.with_name("live")).parts[0].card.claim == claim


def test_corrections_are_learned(recipe):
    run("retrain", recipe)
    texts = ["门卫凭什么", "这门卫是谁", "门卫又来了"]
    for text in texts:
        add_correction(
            recipe.with_name("state"),
            Correction(field="target", label="法院", text=text, case="甲案"),
        )
    analyzer = Analyzer.load(recipe.with_name("live"))
    message = {"text": "门卫呢", "case": "甲案"}
    assert analyzer.analyze([message])[0].target.label != "法院"
    run("retrain", recipe)
    analyzer.refresh()
    assert analyzer.analyze([message])[0].target.label == "法院"


def test_retrain_reads_a_time_range_of_a_topic(recipe, broker):
    messages = [
        Message(row["text"], f"{day}{case}{n}", parse_time(f"2026-03-0{day} 09:00"), case=case)
        for day in (1, 2, 3)
        for case in ("甲案", "乙案")
        for n, row in enumerate(comments(20))
    ]
    kafka.publish([messages], "history", kafka.KafkaSettings(broker=broker.address), print)
    topic = (
        f'{{ name = "history", broker = "{broker.address}", start = 2026-03-02, end = 2026-03-03 }}'
    )
    recipe.write_text(f"{RECIPE}topic = {topic}\n", "utf-8")
    run("retrain", recipe)
    (model,) = json.loads(run("inspect", recipe.with_name("live"), "--json"))["models"]
    assert model["unlabelled_rows"] == 20
    recipe.write_text(recipe.read_text("utf-8").replace("2026-03", "2026-04"), "utf-8")
    with pytest.raises(FengxiangError, match="No message of history is dated"):
        run("retrain", recipe)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("labelled", "labeled", "unknown field `labeled`"),
        ('"targets"', '"target"', "task is one of"),
    ],
)
def test_a_bad_recipe_names_its_fault(recipe, old, new, cause):
    recipe.write_text(RECIPE.replace(old, new), "utf-8")
    with pytest.raises(FengxiangError, match=cause):
        run("retrain", recipe)
