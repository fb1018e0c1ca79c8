"""Prints flashes for the starter's polarity model: `python recipes/polarity_rows.py DATA`.

The public set has only good and bad company news. Most of a wire is neither, so
polarity-labels.tsv has model-labelled flashes, with `neutral` for what says nothing either way of
a company or a market.
"""

import json
import sys
from pathlib import Path

from hashed import labelled

from fengxiang.stream.reading import read_messages

wires = [Path(sys.argv[1], f"streams/flash-{name}.jsonl.gz") for name in ("cls", "eastmoney")]
for message, label in labelled("polarity-labels.tsv", read_messages(wires)):
    print(json.dumps({"text": message.text, "label": label}))
