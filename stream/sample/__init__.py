"""A model-written sample: an invented case, and invented finance flashes."""

from pathlib import Path

from ..analyzer import Analyzer
from ..engine import Engine
from ..reading import read_messages
from ..records import Analysis

FILES = [Path(__file__).with_name(name) for name in ("microblog.jsonl", "finance.jsonl")]
CASE = "驰羚电池起火案"


def replay_sample(analyzer: Analyzer, state: Path) -> list[Analysis]:
    analyses = analyzer.analyze(read_messages(FILES))
    with Engine(state) as engine:
        engine.add(analyses)
        engine.finish()
    return analyses
