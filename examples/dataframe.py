"""Over a pandas DataFrame: python examples/dataframe.py stream/sample/microblog.jsonl"""

import sys

import pandas as pd

from fengxiang.stream import Analyzer

frame = pd.read_json(sys.argv[1], lines=True, dtype={"id": str, "parent_id": str})
analyses = Analyzer.load().analyze(frame.to_dict("records"), kind="microblog")
frame["target"] = [analysis.target and analysis.target.label for analysis in analyses]
frame["stance"] = [analysis.stance and analysis.stance.label for analysis in analyses]
print(pd.crosstab(frame["target"], frame["stance"]))
