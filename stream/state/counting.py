"""Adding a batch of new messages to every table."""

import numpy as np

from .arrays import ranks, starts
from .batch import Batch
from .meta import Meta
from .posts import PER_CELL
from .store import Changes
from .table import FIRST
from .tables import DAY, SECONDS, Size, Tables
from .tally import SERIES_BITS, SERIES_MASK, Cells


def count(changes: Changes, tables: Tables, meta: Meta, batch: Batch, keep_posts: bool) -> None:
    def kept(cells: Cells, size: Size) -> Cells:
        """A window that has been dropped must not come back with a part of its count."""
        first = meta.kept_from.get(size, FIRST) * (DAY // SECONDS[size])
        return cells.where(slice(cells.window.searchsorted(first), None))

    labels, sample = _labels(tables, batch)
    minutes = labels.join(batch.word_totals()).summed()
    hours = minutes.summed(60)
    resolutions: dict[Size, Cells] = {"1m": minutes, "1h": hours, "1d": hours.summed(24)}
    for size, cells in resolutions.items():
        grown = tables.counts[size].add(changes, kept(cells, size))
        meta.sizes[size] = meta.sizes.get(size, 0) + grown

    days, new_words = batch.times // DAY, batch.column("new_words")
    first = days.searchsorted(meta.kept_from.get("1d", FIRST))
    for table, words in (tables.words, batch.column("keywords")), (tables.new_words, new_words):
        table.add(changes, days[first:], batch.cases[first:], words[first:])
    grown = tables.new_word_minutes.add(changes, kept(batch.new_words(new_words), "1m"))

    since = meta.kept_from.get("1m", FIRST) * DAY
    grown += tables.stories.add(changes, meta.stats.version.to_bytes(6), *batch.stories(since))
    meta.sizes["1m"] += grown
    meta.stats.expired += int(batch.times.searchsorted(since))

    if keep_posts:
        posts = batch.column("posts")
        rows = [row for row in sample.nonzero()[0].tolist() if posts[row]]
        tables.posts.add(changes, meta, batch.times[rows] // 3600, [posts[row] for row in rows])


def _labels(tables: Tables, batch: Batch) -> tuple[Cells, np.ndarray]:
    """The counts by minute, and which messages are among the first few of one of those counts."""
    rows, series = batch.memberships()
    # With minutes ranked, a (minute, series, row) fits in one integer, and integers sort fastest.
    first = starts(batch.minutes)
    minute = np.arange(len(first)).repeat(np.diff(first, append=len(batch.minutes)))
    row_bits = len(minute).bit_length()
    packed = np.sort((minute[rows] << SERIES_BITS | series) << row_bits | rows)
    keys = packed >> row_bits
    begins = starts(keys)
    cells = Cells(
        batch.minutes[first][keys[begins] >> SERIES_BITS],
        keys[begins] & SERIES_MASK,
        np.diff(begins, append=len(keys)),
    )
    early = ranks(keys) + tables.counts["1m"].stored(cells).repeat(cells.counts) < PER_CELL
    sample = np.zeros(len(minute), bool)
    sample[packed[early] & (1 << row_bits) - 1] = True
    return cells, sample
