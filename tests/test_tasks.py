"""One contract for every task, through the commands; then what is particular to targets."""

import json
import pickle
import subprocess
import sys

import openpyxl
import pytest
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from fengxiang.export.bundle import Bundle
from fengxiang.models.tasks import TASKS
from fengxiang.stream import Analyzer, FengxiangError

from .made import PARTIES, SAMPLE, comments, replies, write
from .made import fengxiang_command as run

QUICK = ("--set", "steps=80")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write(folder / "comments.jsonl", comments(90))
    write(folder / "pool.jsonl", comments(300, seed=1))
    write(folder / "dev.jsonl", comments(60, seed=2))
    write(folder / "replies.jsonl", replies(90))
    return folder


def options(task, files):
    return {
        "targets": (
            "--labelled",
            files / "comments.jsonl",
            "--unlabelled",
            files / "pool.jsonl",
            *QUICK,
        ),
        "topics": (
            "--unlabelled",
            SAMPLE / "microblog.jsonl",
            "--case",
            "甲案",
            "--elements",
            SAMPLE / "elements.txt",
        ),
        "factors": ("--unlabelled", SAMPLE / "finance.jsonl"),
        "category": ("--labelled", files / "comments.jsonl"),
        "stance": ("--labelled", files / "replies.jsonl"),
    }[task]


def bundle_of(folder, *arguments):
    run("train", *arguments, "--out", folder / "run")
    run("export", folder / "run", "--out", folder / "bundle")
    return folder / "bundle"


def accuracy(bundle, path, task):
    result = run("evaluate", path, "--bundle", bundle, "--task", task, "--json")
    return json.loads(result)["scores"]["accuracy"]


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("task", TASKS)
def test_contract(task, preset, files, tmp_path):
    arguments = (task, *options(task, files), "--preset", preset, "--seed", 3)
    bundle = bundle_of(tmp_path / "first", *arguments)
    if preset == "default":
        again = bundle_of(tmp_path / "again", *arguments)
        assert Bundle.open(bundle).version == Bundle.open(again).version  # a hash of every file
    assert {path.suffix for path in bundle.glob("models/*/*")} <= {".json", ".npz", ".onnx"}

    samples = (SAMPLE / name for name in ("microblog.jsonl", "finance.jsonl"))
    texts = [json.loads(line)["text"] for path in samples for line in path.open(encoding="utf-8")]
    odd = ["", "[怒]", "?", "ㄅ", "qwertyuiop", "好" * 5000]
    messages = [{"text": text, "case": "甲案", "quote": "物业没错"} for text in texts[::5] + odd]
    analyzer = Analyzer.load(bundle)
    together = analyzer.analyze(messages)
    assert together == [analyzer.analyze([message])[0] for message in messages]
    field = {"targets": "target", "topics": "topic", "factors": "factors"}.get(task, task)
    assert any(getattr(analysis, field) for analysis in together)
    assert not any(getattr(analysis, field) for analysis in together[-6:-3])


def test_targets_are_learned_and_explained(files, tmp_path):
    bundle = bundle_of(tmp_path, "targets", *options("targets", files), "--case", "甲案")
    assert accuracy(bundle, files / "dev.jsonl", "targets") > 0.95
    text = "回复@甲:<b>那個</b>保安太不負責了"
    own, other = Analyzer.load(bundle).analyze(
        [{"text": text, "case": c} for c in ("甲案", "乙案")]
    )
    assert (own.target.label, other.target) == ("物业", None)
    assert text[own.target.terms[0].start : own.target.terms[0].end] == "保安"
    described = json.loads(run("inspect", bundle, "--json"))
    assert {
        item["label"]: item["words"][0] in PARTIES[item["label"]] for item in described["targets"]
    } == dict.fromkeys(PARTIES, True)
    assert len(described["target_topics"]) == 30


def test_parties_alone_give_a_model(files, tmp_path):
    parties = tmp_path / "parties.toml"
    parties.write_text(
        "".join(f'"{party}" = ["{words[1]}"]\n' for party, words in PARTIES.items()), "utf-8"
    )
    pool = write(tmp_path / "pool.jsonl", [{"text": row["text"]} for row in comments(300)])
    bundle = bundle_of(tmp_path, "targets", "--parties", parties, "--unlabelled", pool, *QUICK)
    found = Analyzer.load(bundle).analyze(["保安凭什么", "住户凭什么", "法官凭什么"])
    assert [analysis.target.label for analysis in found] == list(PARTIES)


def test_suggestions_are_read_back(files, tmp_path):
    sheet = tmp_path / "next.xlsx"
    done = files / "comments.jsonl"
    run("suggest", files / "pool.jsonl", "--labelled", done, "--count", 30, "--out", sheet)
    book = openpyxl.load_workbook(sheet)
    rows = list(book.active.iter_rows(min_row=2))
    texts = {row[0].value for row in rows}
    assert len(texts) == 30 and not texts & {row["text"] for row in comments(90)}
    for row in rows[:25]:
        row[1].value = row[2].value
    book.save(sheet)
    with pytest.raises(FengxiangError, match="may hold your labels"):
        run("suggest", files / "pool.jsonl", "--out", sheet)
    bundle = bundle_of(tmp_path, "targets", "--labelled", done, "--labelled", sheet, *QUICK)
    assert Bundle.open(bundle).parts[0].card.labelled_rows == 115


@pytest.mark.parametrize(
    ("rows", "remedy"),
    [
        (comments(5), "at least 10 rows"),
        ([*comments(30), {"text": "记者呢", "label": "媒体"}], "Only one row is labelled '媒体'"),
        ([{"text": "没有标签"}], "column named label"),
    ],
)
def test_unusable_labels_say_what_to_change(rows, remedy, tmp_path):
    labelled = write(tmp_path / "rows.jsonl", rows)
    with pytest.raises(FengxiangError, match=remedy):
        run("train", "targets", "--labelled", labelled, "--out", tmp_path / "run")
    assert list(tmp_path.iterdir()) == [labelled]


@pytest.fixture(scope="module")
def tiny_encoder(tmp_path_factory):
    characters = {char for row in replies(200) for char in row["text"] + row["quote"]}
    ids = {
        token: id
        for id, token in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted(characters)])
    }
    tokenizer = Tokenizer(models.WordLevel(ids, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split("", "isolated")
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    folder = tmp_path_factory.mktemp("encoder")
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    transformers.set_seed(0)
    config = transformers.BertConfig(vocab_size=len(ids), num_hidden_layers=1, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


@pytest.mark.parametrize("task", ["targets", "stance", "category"])
def test_precise_tier(task, files, tiny_encoder, tmp_path):
    tier = ("--tier", "precise", "--encoder", tiny_encoder, "--set", "encoder_rate=0.01")
    bundle = bundle_of(tmp_path, task, *options(task, files), *tier, "--set", "encoder_share=0.5")
    rows = replies(60, seed=2) if task == "stance" else comments(60, seed=2)
    assert accuracy(bundle, write(tmp_path / "dev.jsonl", rows), task) > 0.8

    rows += [{"text": text, "quote": "物业没错"} for text in ("今天下雨", "物业业主法院", "嗯")]
    analyzer = Analyzer.load(bundle)
    together = analyzer.analyze(rows)
    field = "target" if task == "targets" else task
    assert {getattr(analysis, field).tier for analysis in together} == {"fast", "precise"}
    assert together == [analyzer.analyze([row])[0] for row in rows]
    script = (
        "import pickle, sys; analyzer = pickle.load(sys.stdin.buffer);"
        "print(len(analyzer.analyze([{'text': '嗯', 'quote': '好'}])));"
        "assert not {'torch', 'transformers', 'numba', 'sklearn'} & sys.modules.keys()"
    )
    served = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(analyzer), capture_output=True
    )
    assert served.stdout == b"1\n" and served.returncode == 0, served.stderr


@pytest.mark.parametrize(
    ("labels", "reading", "lesson"),
    [(60, 96, "The fast model taught the encoder"), (1200, 1, "The encoder taught the fast model")],
)
def test_the_better_tier_teaches_the_other(labels, reading, lesson, tiny_encoder, tmp_path):
    rows = [row | {"text": f"{row['text']}{n}"} for n, row in enumerate(comments(labels + 600))]
    said = run(
        *("train", "category", "--tier", "precise", "--encoder", tiny_encoder),
        *("--labelled", write(tmp_path / "rows.jsonl", rows[:labels])),
        *("--unlabelled", write(tmp_path / "pool.jsonl", rows[labels:])),
        *("--set", "encoder_rate=0.01", "--set", f"tokens={reading}", "--out", tmp_path / "run"),
    )
    assert lesson in said
    run("export", tmp_path / "run", "--out", tmp_path / "bundle")
    dev = write(tmp_path / "dev.jsonl", comments(60, seed=2))
    assert accuracy(tmp_path / "bundle", dev, "category") > 0.9
