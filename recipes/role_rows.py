"""Prints more rows for the starter's rarer roles: `python recipes/role_rows.py DATA`.

role-labels.tsv has model-labelled comments of DATA/streams/incidents, by a hash of the text.
"""

import json
import sys
from pathlib import Path

from xxhash import xxh64_hexdigest

from fengxiang.stream.reading import read_messages

lines = Path(__file__).with_name("role-labels.tsv").read_text(encoding="utf-8").splitlines()
labels = dict(line.split("\t") for line in lines if not line.startswith("#"))
for message in read_messages([Path(sys.argv[1], "streams/incidents.jsonl.gz")], on_bad=id):
    if label := labels.pop(xxh64_hexdigest(message.text.strip().encode()), None):
        print(json.dumps({"text": message.text, "label": label}))
if labels:
    sys.exit(f"{len(labels)} of the labelled comments were not found.")
