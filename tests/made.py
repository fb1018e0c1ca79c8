"""Small model-written training sets, and running commands on them."""

import json
import random
from pathlib import Path

from typer.testing import CliRunner

import fengxiang.stream
from fengxiang.cli.main import app

SAMPLE = Path(fengxiang.stream.__file__).parent / "sample"

PARTIES = {
    "物业": ["物业", "保安", "物业经理"],
    "业主": ["业主", "住户", "邻居"],
    "法院": ["法院", "法官", "法庭"],
}
OPENINGS = ["", "我觉得", "说实话", "这次", "看完通报", "大家都知道"]
REMARKS = ["太不负责了", "应该给个说法", "做得没错", "到底在想什么", "也不容易", "必须道歉"]
REPLIES = {
    "support": ["说得对", "完全同意", "支持你", "确实如此"],
    "oppose": ["胡说八道", "我不同意", "根本不是这样", "别造谣了"],
    "neutral": ["这是哪里的事", "先看看再说", "什么时候的", "有后续吗"],
}


def comments(count, seed=0):
    draw = random.Random(seed)
    return [
        {
            "text": f"{draw.choice(OPENINGS)}{draw.choice(PARTIES[party])}{draw.choice(REMARKS)}",
            "label": party,
        }
        for party in draw.choices(list(PARTIES), k=count)
    ]


def replies(count, seed=0):
    draw = random.Random(seed)
    return [
        {
            "text": draw.choice(OPENINGS) + draw.choice(REPLIES[label]),
            "quote": quote["text"],
            "label": label,
        }
        for quote, label in zip(
            comments(count, seed), draw.choices(list(REPLIES), k=count), strict=True
        )
    ]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def fengxiang_command(*arguments, status=0):
    """Runs in this process, where torch is already loaded. A FengxiangError comes through."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout
