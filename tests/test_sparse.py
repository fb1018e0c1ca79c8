"""The sparse arithmetic of serving, against plain Python."""

from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fengxiang.models.text import Ragged, Vocabulary
from fengxiang.models.text.ngrams import Ngrams, count_ngrams
from fengxiang.models.text.ragged import spans

quick = settings(max_examples=60, deadline=None, derandomize=True)
id_rows = st.lists(st.lists(st.integers(1, 9), max_size=7), min_size=1, max_size=6)
texts = st.lists(st.text("司机平台a😀", max_size=8), min_size=1, max_size=5)
TABLE = np.random.default_rng(0).normal(size=(10, 3)).astype(np.float32)


@quick
@given(id_rows)
def test_a_bag_times_a_table_sums_each_rows_weights(rows):
    product = Ragged.of(rows).bag() @ TABLE
    assert np.allclose(product, [TABLE[row].sum(0) for row in rows], atol=1e-5)
    assert np.allclose(product, Ragged.of(rows).counts(10) @ TABLE, atol=1e-5)
    assert np.array_equal(product, np.vstack([Ragged.of([row]).bag() @ TABLE for row in rows]))


@quick
@given(id_rows, st.integers(1, 9))
def test_rows_are_cut_or_padded(rows, width):
    order = np.arange(len(rows))[::-1]
    wanted = [(row + [0] * width)[:width] for row in reversed(rows)]
    assert Ragged.of(rows).padded(order, width).tolist() == wanted


@quick
@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 4)), min_size=1, max_size=6))
def test_spans_join_ranges(pairs):
    wanted = [at for start, size in pairs for at in range(start, start + size)]
    assert spans(*np.array(pairs).T).tolist() == wanted


@quick
@given(texts)
def test_ngrams_are_counted_within_each_text(texts):
    counts = count_ngrams(texts, 3)
    for row, text in enumerate(texts):
        grams = Counter(text[at : at + n] for n in (1, 2, 3) for at in range(len(text) - n + 1))
        assert sorted(counts.values[counts.rows == row]) == sorted(grams.values())


def test_unknown_ngrams_leave_a_row_of_unit_length_or_none():
    ngrams = Ngrams.fit(["平台有责任", "司机有责任"])
    lengths = np.square(ngrams.transform(["平台的锅", "下雨"]).matrix(99).toarray()).sum(1)
    assert np.allclose(lengths, [1, 0])


def test_an_unknown_word_is_spelled_only_if_it_is_chinese():
    vocabulary = Vocabulary(["平台", "司", "机", "a"])
    rows = [["平台", "司机们", "aa"], [], ["平台"] * 9]
    spelled, encoded = vocabulary.spell(rows, limit=4), vocabulary.encode(rows)
    assert spelled.padded(np.arange(3)).tolist() == [[1, 2, 3, 0], [0] * 4, [1] * 4]
    assert encoded.lengths.tolist() == [1, 0, 9]
