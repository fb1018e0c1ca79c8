from collections import Counter
from math import exp, lgamma

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from fengxiang.models.factors.hdp import SEATS, franchise, sweep
from fengxiang.models.factors.settings import DEFAULT, PAPER
from fengxiang.models.factors.topics import Topics, fit_topics
from fengxiang.models.text import Ragged


def planted(topics):
    """Each message draws on one topic, and each topic has ten words of its own."""
    rng = np.random.default_rng(0)
    truth = np.arange(100 * topics) % topics
    return Ragged.of([10 * topic + rng.integers(10, size=20) for topic in truth]), truth


@given(st.lists(st.lists(st.integers(0, 7), max_size=SEATS), min_size=1, max_size=6), st.booleans())
def test_counts_agree_with_the_seating(rows, semantics):
    vectors = np.eye(4, dtype="f").repeat(2, 0) if semantics else None
    state = franchise(Ragged.of(rows), 8, vectors, 0.3)
    for seed in range(3):
        sweep(state, 1.5, 0.1, 1.0, seed)
    n_vk = np.zeros_like(state.n_vk)
    np.add.at(n_vk, (state.words, state.dish[state.tables()]), 1)
    assert (n_vk == state.n_vk).all() and (n_vk.sum(0) == state.n_k).all()
    served = state.dish[np.unique(state.tables())]
    assert (np.bincount(served, minlength=len(state.m_k)) == state.m_k).all()


def test_the_sampler_has_the_exact_posterior():
    """Three customers of one restaurant can sit in five ways, few enough to sum over."""
    alpha, beta, gamma, words, size = 1.5, 0.5, 0.7, [0, 0, 1], 2

    def partitions(items):
        if not items:
            yield []
            return
        for rest in partitions(items[1:]):
            yield [[items[0]], *rest]
            for n in range(len(rest)):
                yield [*rest[:n], [items[0], *rest[n]], *rest[n + 1 :]]

    def crp(groups, weight):
        sizes = [len(group) for group in groups]
        logs = sum(map(lgamma, sizes)) + lgamma(weight) - lgamma(weight + sum(sizes))
        return weight ** len(groups) * exp(logs)

    def evidence(dish):
        counts = Counter(word for table in dish for word in table)
        logs = sum(lgamma(n + beta) - lgamma(beta) for n in counts.values())
        return exp(logs + lgamma(size * beta) - lgamma(size * beta + counts.total()))

    exact = Counter()
    for tables in partitions(words):
        for dishes in partitions(tables):
            chance = crp(tables, alpha) * crp(dishes, gamma) * np.prod([*map(evidence, dishes)])
            exact[len(tables), len(dishes)] += chance
    state, seen = franchise(Ragged.of([words]), size), Counter()
    for seed in range(20_000):
        sweep(state, alpha, beta, gamma, seed)
        seen[state.m_k.sum(), np.count_nonzero(state.m_k)] += 1
    for key, chance in exact.items():
        assert seen[key] / seen.total() == pytest.approx(chance / exact.total(), abs=0.015)


@pytest.mark.parametrize("count", [3, 8])
def test_the_number_of_topics_comes_from_the_data(count):
    rows, truth = planted(count)
    settings = replace(DEFAULT, semantics=False, sweeps=100)
    topics = fit_topics(rows, np.zeros_like(truth), np.zeros((10 * count, 1), "f"), settings, 0)
    large = topics.counts[:, topics.counts.sum(0) > 0.02 * len(rows.values)]
    assert sorted(large.argmax(0) // 10) == list(range(count))
    assert topics.perplexity(rows, settings) < 12


def test_a_word_only_joins_a_table_of_related_words():
    vectors = np.eye(2, dtype="f").repeat(3, 0)
    state = franchise(Ragged.of([[0, 3, 1, 4, 2, 5]] * 20), 6, vectors, 0.3)
    for seed in range(5):
        sweep(state, 1.5, 0.5, 0.01, seed)
    assert not set(state.tables()[state.words < 3]) & set(state.tables()[state.words >= 3])
    assert len(set(state.tables())) < len(state.tables())


def test_a_topic_is_served_in_one_domain_only():
    rows, truth = planted(1)
    styles = np.arange(len(truth)) % 2
    topics = fit_topics(rows, styles, np.ones((10, 1), "f"), DEFAULT, 0)
    messages, used = topics.uses.nonzero()
    assert (styles[messages] == topics.style[used]).all()


def test_a_word_of_every_topic_contributes_less_than_a_rarer_one_of_its_own():
    counts = np.vstack([np.full(10, 50.0), 30 * np.eye(10), 1 * np.eye(10), 1 * np.eye(10)])
    contribution = Topics(counts, None, np.zeros(10)).contribution(PAPER)
    assert contribution[:, 0].argmax() == 1
    assert contribution[1, 0] == pytest.approx(30 / 82)
