"""The precise tier's gate, on models whose skill is known."""

import numpy as np
import pytest

from fengxiang.models.precise.gating import choose_gate
from fengxiang.models.precise.settings import Settings
from fengxiang.models.runtime import softmax


def gate_for(encoder_skill, fast_skill, tokens_of=np.ones_like):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=3000)
    logits, fast = (
        skill * (skill * np.eye(3)[truth] + random.normal(size=(len(truth), 3)))
        for skill in (encoder_skill, fast_skill)
    )
    fast = softmax(fast)
    tokens = tokens_of(fast.max(1))
    gate, scores = choose_gate(logits, fast, truth, tokens, Settings())
    return np.average(fast.max(1) < gate.threshold, weights=tokens), gate, scores


def test_long_unsure_messages_do_not_take_more_of_the_encoders_time():
    share, _, _ = gate_for(1.5, 1.5, lambda sureness: np.where(sureness < 0.6, 100, 10))
    assert share == pytest.approx(Settings().encoder_share, abs=0.01)


def test_more_is_passed_on_where_accuracy_needs_it():
    share, _, scores = gate_for(2.2, 1.0)
    assert 0.5 < share < 1
    assert scores["cascade_accuracy"] > scores["encoder_accuracy"] - 0.015


def test_an_encoder_that_learned_little_does_no_harm():
    _, _, scores = gate_for(0.1, 2.0)
    assert scores["encoder_accuracy"] < 0.45 and scores["cascade_accuracy"] > 0.85
