"""The job as a user would assemble it from Quix Streams, jieba and fastText.

This runs in the peers' own environment. Their side has the easier task: at-least-once delivery,
counters by the minute alone and by partition, and no duplicates, top words, evidence or alerts.
"""

import json
import os
import sys
import warnings
from collections import Counter
from pathlib import Path

warnings.simplefilter("ignore")

import fasttext  # noqa: E402
import orjson  # noqa: E402
import rocksdict  # noqa: E402
from quixstreams import Application  # noqa: E402

MODELS = {
    "microblog": {
        "target": "targets",
        "topic": "topics",
        "stance": "stance",
        "category": "emotion",
    },
    "finance": {"domain": "domains", "category": "polarity"},
}
LABELS = ("target", "topic", "stance", "category", "domain")
INPUTS = [os.environ[f"FENGXIANG_KAFKA_{kind.upper()}_TOPICS"] for kind in MODELS]
NAME, STATE = os.environ["FENGXIANG_KAFKA_NAME"], os.environ["FENGXIANG_STATE"]


class Models:
    def __init__(self, folder, cut):
        self.cut, self.parents = cut, {}
        names = {name for tasks in MODELS.values() for name in tasks.values()}
        self.models = {name: fasttext.load_model(f"{folder}/{name}.bin") for name in names}
        self.factors = json.loads(Path(folder, "factors.json").read_text("utf-8"))

    def __call__(self, messages):
        lines = {kind: [] for kind in MODELS}
        for message in messages:
            words = self.cut(message["text"].replace("\n", " "))
            line = " ".join(words)
            if message["kind"] == "finance":
                message["factors"] = [word for word in dict.fromkeys(words) if word in self.factors]
            else:
                self.parents[message["id"]] = line
            lines[message["kind"]].append((message, line))
        for kind, rows in lines.items():
            for field, name in MODELS[kind].items() if rows else ():
                texts = [line for _, line in rows]
                if field == "stance":
                    texts = [f"{s} | {self.parents.get(m.get('parent_id'), '')}" for m, s in rows]
                labels, scores = self.models[name].predict(texts)
                for (message, _), [label], [score] in zip(rows, labels, scores, strict=True):
                    message[field] = {"label": label[9:], "score": float(score)}
        return messages


def without_models(message):
    """As `kafka_variants.label_blindly`."""
    size = len(message["text"])
    for number, field in enumerate(LABELS, 2):
        message[field] = {"label": str(size % number), "score": 0.9}
    return message


def counters(message):
    labels = {field: message[field]["label"] for field in LABELS if field in message}
    labels |= {"total": "", "kind": message["kind"], "case": message.get("case")}
    if stance := labels.get("stance"):
        labels |= {f"{by}_stance": f"{labels[by]}|{stance}" for by in ("target", "topic")}
    minute = message["time"][:16]
    keys = [f"{minute}|{by}|{key}" for by, key in labels.items() if key is not None]
    return keys + [f"{minute}|factor|{word}" for word in message.get("factors", ())]


def application():
    return Application(
        os.environ["FENGXIANG_KAFKA_BROKER"],
        consumer_group=NAME,
        auto_offset_reset="earliest",
        state_dir=STATE,
        loglevel="WARNING",
    )


def streaming(analyse):
    def count(message, state):
        for key in counters(message):
            state.set(key, state.get(key, 0) + 1)

    app = application()
    output = app.topic(f"{NAME}.analyses")
    for topic in INPUTS:
        app.dataframe(app.topic(topic)).apply(analyse).update(count, stateful=True).to_topic(output)
    app.run()


def batched(models):
    app = application()
    store = rocksdict.Rdict(STATE)
    with app.get_consumer(auto_commit_enable=False) as consumer, app.get_producer() as producer:
        consumer.subscribe(INPUTS)
        while True:
            if not (records := consumer.consume(2000, 0.1)):
                continue
            counts = Counter()
            messages = models([orjson.loads(record.value()) for record in records])
            for record, message in zip(records, messages, strict=True):
                producer.produce(f"{NAME}.analyses", orjson.dumps(message), record.key())
                counts.update(counters(message))
            batch = rocksdict.WriteBatch()
            for key, stored in zip(counts, store.get(list(counts)), strict=True):
                batch.put(key, counts[key] + (stored or 0))
            producer.flush()
            store.write(batch)
            for record in {(r.topic(), r.partition()): r for r in records}.values():
                consumer.store_offsets(record)
            consumer.commit()


def main(job, folder):
    if job == "bare":
        streaming(without_models)
    elif job == "batched":
        import rjieba

        batched(Models(folder, rjieba.cut))
    else:
        import jieba

        jieba.initialize()
        models = Models(folder, jieba.lcut)
        streaming(lambda message: models([message])[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
