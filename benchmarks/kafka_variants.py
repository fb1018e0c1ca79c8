"""Two jobs made of our own parts: the usual Faust build, and the worker with no models."""

import os
import sys

import msgspec

from fengxiang.models.results import Label, Stance, Target, Topic, Verdict
from fengxiang.stream import Analysis, Analyzer

KINDS = (Target, Topic, Stance, Verdict, Label)
LABELS = [[kind(str(size % n), 0.9) for n, kind in enumerate(KINDS, 2)] for size in range(60)]


def label_blindly(_, messages):
    """Labels that cost nothing, so that there is as much to count."""
    return [
        Analysis(m.id, m.time, m.text, m.kind, m.case, *LABELS[len(m.text) % 60]) for m in messages
    ]


def bare():
    from fengxiang.cli.main import main

    Analyzer.analyze_linked = label_blindly
    sys.argv = ["fengxiang", "worker"]
    main()


def bare_from_another_producer():
    """Without the mark of `publish`, records go through the reader that takes any spelling."""
    from fengxiang.stream.kafka import feed

    feed.PUBLISHED = None
    bare()


def stock_faust():
    """An agent that takes a message at a time, with jieba, our ONNX models and a windowed table."""
    import faust
    import jieba
    import rjieba

    jieba.initialize()
    rjieba.cut = jieba.lcut
    analyzer = Analyzer.load(os.environ.get("FENGXIANG_BUNDLE"))
    name = os.environ["FENGXIANG_KAFKA_NAME"]
    app = faust.App(
        name,
        broker=f"kafka://{os.environ['FENGXIANG_KAFKA_BROKER']}",
        store="rocksdb://",
        datadir=os.environ["FENGXIANG_STATE"],
        topic_partitions=6,
        topic_disable_leader=True,
        web_enabled=False,
        producer_linger=0.05,
        stream_buffer_maxsize=16384,
    )
    inputs = [os.environ[f"FENGXIANG_KAFKA_{kind}_TOPICS"] for kind in ("MICROBLOG", "FINANCE")]
    output = app.topic(f"{name}.analyses", value_serializer="raw")
    table = app.Table("counts", default=int).tumbling(60, expires=3600)

    @app.agent(app.topic(*inputs, key_serializer="raw"))
    async def analyse(stream):
        async for message in stream:
            [a] = analyzer.analyze([message])
            await output.send(key=a.id, value=msgspec.json.encode(a))
            fields = ("target", "topic", "stance", "category", "domain")
            keys = [f"{by}|{label.label}" for by in fields if (label := getattr(a, by))]
            keys += [f"factor|{word}" for word in {factor.word for factor in a.factors}]
            for key in (f"kind|{a.kind}", f"case|{a.case}", *keys):
                table[key] += 1

    faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()


if __name__ == "__main__":
    {"bare": bare, "foreign": bare_from_another_producer, "faust": stock_faust}[sys.argv[1]]()
