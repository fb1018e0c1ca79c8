"""Scores, with what each means."""

from collections.abc import Mapping

MEANINGS = {
    "accuracy": "the share of labels that are right",
    "cross_validated_accuracy": "the share of your labels that it got right without seeing them",
    "macro_f1": "F1 averaged over the classes; 1 is perfect",
    "weighted_f1": "F1 averaged over the classes by their size; 1 is perfect",
    "weighted_f1_without_other": "the same, leaving out 其他",
    "support_oppose_f1": "F1 averaged over support and oppose; 1 is perfect",
    "calibration_error": "how far a score is from the chance of being right; 0 is perfect",
    "term_coherence": "how much a class's words occur together, from -1 to 1; not an accuracy",
    "term_diversity": "the share of the classes' words that belong to one class only",
    "quality": "how much a topic's words occur together and differ from other topics'; at most 1",
    "coverage": "the share of messages that have a topic's word",
    "topics": "the topics that were found",
    "topic_kl": "how far apart the topics are; higher is better",
    "perplexity": "how surprised the model is by its corpus; lower is better",
    "complexity": "the topics, plus each message's topics; lower is simpler",
    "fast_accuracy": "the share of held-out labels that the fast model alone got right",
    "encoder_accuracy": "the same, for the encoder alone",
    "cascade_accuracy": "the same, when only unsure messages go to the encoder",
    "passed_on": "the share of the text that goes to the encoder",
}


def print_scores(scores: Mapping[str, float]) -> None:
    for name, score in scores.items():
        figure = score if isinstance(score, int) else f"{score:.3f}"
        print(f"{name} {figure}: {MEANINGS[name]}" if name in MEANINGS else f"{name} {figure}")
