"""Prints more rows for the starter's general roles: `python recipes/role_rows.py DATA`.

role-labels.tsv has model-labelled comments of DATA/streams/incidents, by a hash of the text.
The model-written frames say the same things of every role. Without them, twelve incidents teach
that whoever is asked to apologise is a stock exchange.
"""

import json
import random
import sys
import tomllib
from pathlib import Path

from hashed import labelled

from fengxiang.stream.reading import read_messages

FRAMES = [
    "{}必须公开道歉", "{}应该赔偿全部损失", "{}就没有责任吗", "{}太不负责了",
    "希望{}给个说法", "{}到底在想什么", "{}做得没错", "严查{}，一个都别放过",
    "这种{}就该重罚", "支持{}", "{}还在隐瞒真相", "{}的回应太让人失望了",
    "都是{}的问题", "{}也不容易", "{}明知道有问题还不管", "建议起诉{}",
    "看看{}是怎么处理的", "{}该出来说句话了", "{}真不要脸", "这事{}脱不了关系",
]  # fmt: skip


def show(text: str, label: str) -> None:
    print(json.dumps({"text": text, "label": label}))


comments = read_messages([Path(sys.argv[1], "streams/incidents.jsonl.gz")], on_bad=id)
for message, label in labelled("role-labels.tsv", comments):
    show(message.text, label)

draw = random.Random(0)
for role, words in tomllib.loads(Path(__file__).with_name("roles.toml").read_text("utf-8")).items():
    for word in words:
        for frame in draw.sample(FRAMES, 6):
            show(frame.format(word), role)
