"""Opinion targets from 200 labels: weighted F1 on dev, leaving out 其他."""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from fengxiang.export.bundle import STARTER, Bundle
from fengxiang.models.job import Job
from fengxiang.models.metrics import calibration_error, classification_scores
from fengxiang.models.targets.suggest import suggest
from fengxiang.models.text import Doc

from .data import examples, fit_and_open

POOLS = {"huolala": "streams/huolala.jsonl.gz", "cars": "targets/cars/unlabelled.jsonl.gz"}
# Model-written, as an analyst might after skimming the crawl.
PARTIES = {
    "huolala": {
        "司机": ["师傅", "周某"],
        "乘客": ["女孩", "女生", "女的", "死者"],
        "平台": ["货拉拉", "公司", "录音"],
        "警方司法": ["警方", "法院", "判", "通报"],
        "媒体": ["央视", "记者", "博主"],
        "网民": ["网友", "评论", "女拳", "键盘侠"],
    },
    "cars": {
        "动力": ["发动机", "机油", "变速箱"],
        "价格": ["优惠", "落地", "便宜"],
        "油耗": ["省油", "费油", "个油"],
        "舒适性": ["噪音", "异响", "空调"],
        "操控": ["底盘", "方向盘", "四驱"],
        "配置": ["导航", "音响", "中控"],
        "外观": ["好看", "颜色", "前脸"],
        "空间": ["后备箱", "后排"],
        "内饰": ["做工", "塑料"],
        "安全性": ["安全", "刹车", "气囊"],
    },
}
PAPER = {"preset": "paper"}
VARIANTS = {
    "default": {},
    "no network": {"overrides": {"network_share": 0, "steps": 1}},
    "no self-training": {"overrides": {"self_training_rounds": 0}},
    "no starter roles": {"starter": None},
    "no unlabelled data": {"unlabelled": []},
    "parties only": {"labelled": []},
    "paper": PAPER,
    "paper, one reconstruction": PAPER | {"overrides": {"auxiliary_topics": 0}},
    "paper, no unlabelled data": PAPER | {"unlabelled": []},
}


def f1(rows, predicted):
    scores = classification_scores([row.label for row in rows], list(predicted))
    return scores.get("weighted_f1_without_other", scores["weighted_f1"])


def measure(job, dev):
    start = time.process_time()
    model = fit_and_open("targets", job)
    seconds = time.process_time() - start
    results = model.predict([Doc(row.text) for row in dev])
    right = [result.label == row.label for result, row in zip(results, dev, strict=True)]
    error = calibration_error([result.score for result in results], right)
    terms = [model.report.scores.get(f"term_{name}", np.nan) for name in ("coherence", "diversity")]
    return f1(dev, [result.label for result in results]), error, *terms, seconds


def svm(train, dev):
    model = make_pipeline(
        TfidfVectorizer(analyzer="char", ngram_range=(1, 2), sublinear_tf=True),
        LinearSVC(class_weight="balanced"),
    ).fit([row.text for row in train], [row.label for row in train])
    return f1(dev, model.predict([row.text for row in dev]))


def suggestions(rows, starter, seed):
    """150 labels in three rounds, from two thirds of `rows`; scored on the other third."""
    rows = [rows[index] for index in np.random.default_rng(seed).permutation(len(rows))]
    scored, pool = rows[: len(rows) // 3], rows[len(rows) // 3 :]
    picked = []
    for _ in range(3):
        picks = suggest([row.text for row in pool], picked, 50, starter, seed)
        picked += [pool[index] for index, _ in picks]
    quick = {"network_share": 0, "steps": 1}
    for labelled in (pool[:150], picked):
        labels = [row.label for row in labelled]
        labelled = [row for row in labelled if labels.count(row.label) > 1]
        job = Job(labelled=labelled, unlabelled=pool, starter=starter, overrides=quick)
        yield measure(job, scored)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+", default=[*VARIANTS, "svm", "suggest"])
    parser.add_argument("--sets", nargs="+", default=list(POOLS))
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    starter = Bundle.open(STARTER).folder("targets")
    print("| Set | Model | F1 | ECE | Term NPMI | Term diversity | CPU s |\n" + "|---" * 7 + "|")
    for name in args.sets:
        train, dev = (
            examples(args.data / f"targets/{name}/{s}.jsonl.gz") for s in ("train", "dev")
        )
        given = {"labelled": train, "unlabelled": examples(args.data / POOLS[name])}
        for variant in args.only:
            if variant == "svm":
                figures = [[svm(train, dev)]]
            elif variant == "suggest":
                variant = "150 random, then suggested"
                figures = [list(suggestions(train + dev, starter, s)) for s in range(args.seeds)]
            else:
                job = given | {"starter": starter} | VARIANTS[variant]
                job["seeds"] = {} if job["labelled"] else PARTIES[name]
                figures = [measure(Job(**job, seed=seed), dev) for seed in range(args.seeds)]
            cells = " | ".join(f"{figure:.3f}" for figure in np.mean(figures, 0))
            print(f"| {name} | {variant} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
