"""The Chinese restaurant franchise of PSP_HDP, by Gibbs sampling (equations 12 to 17).

A restaurant is a message, a customer a word and a dish a topic. A restaurant seats at most 64, so
that a set of its customers is the bits of one integer, and equation 6 is an AND and a bit count.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, njit, uint64
from numba.extending import intrinsic

from ..text import Ragged

SEATS = 64
STANDING = 255  # the table of a customer who has none yet
MOST_DISHES = 112  # not a power of two, or the words' rows would fight for the same cache lines


class Franchise(NamedTuple):
    words: np.ndarray  # of each customer
    bounds: np.ndarray  # restaurant j has customers, and room for tables, bounds[j]:bounds[j + 1]
    related: np.ndarray  # of each customer: the others in the restaurant that count toward A
    table: np.ndarray  # of each customer, counted within the restaurant
    company: np.ndarray  # of each table: its customers
    dish: np.ndarray  # of each table
    n_vk: np.ndarray  # customers, by word and dish
    n_k: np.ndarray  # customers, by dish
    m_k: np.ndarray  # tables, by dish

    def tables(self) -> np.ndarray:
        """Each customer's table, as an index of `company` and `dish`."""
        return self.bounds[:-1].repeat(np.diff(self.bounds)) + self.table


def franchise(
    rows: Ragged, size: int, vectors: np.ndarray | None = None, xi: float = 0
) -> Franchise:
    """An empty franchise. Without `vectors` all customers are related, which is plain HDP."""
    count = len(rows.values)
    related = np.full(count, np.iinfo(np.uint64).max)
    if vectors is not None:
        _relate(rows.values, rows.bounds, vectors, xi, related)
    return Franchise(
        rows.values.astype(
            np.uint32
        ),  # numba checks a signed index for wrapping, at a third's cost
        rows.bounds,
        related,
        table=np.full(count, STANDING, np.uint8),
        company=np.zeros(count, np.uint64),
        dish=np.zeros(count, np.uint8),
        n_vk=np.zeros((size, MOST_DISHES), np.float32),
        n_k=np.zeros(MOST_DISHES),
        m_k=np.zeros(MOST_DISHES),
    )


@njit(cache=True, fastmath=True)
def _relate(
    words: np.ndarray, bounds: np.ndarray, vectors: np.ndarray, xi: float, related: np.ndarray
) -> None:
    """Equation 6: two different words are related if their cosine is at least ξ."""
    related[:] = 0
    for j in range(len(bounds) - 1):
        for a in range(bounds[j], bounds[j + 1]):
            for b in range(bounds[j], a):
                cosine = np.float32(0)
                for axis in range(vectors.shape[1]):
                    cosine += vectors[words[a], axis] * vectors[words[b], axis]
                if cosine >= xi and words[a] != words[b]:
                    related[a] |= _bit(b - bounds[j])
                    related[b] |= _bit(a - bounds[j])


@njit(cache=True, fastmath=True, error_model="numpy")
def sweep(state: Franchise, alpha: float, beta: float, gamma: float, seed: int) -> None:
    """Gives every customer a table anew, and every table a dish."""
    np.random.seed(seed)
    bounds, n_vk, n_k, m_k = state.bounds, state.n_vk, state.n_k, state.m_k
    size, tables = len(n_vk), m_k.sum()
    served = np.flatnonzero(m_k)
    menu = served[-1] + 1 if len(served) else 0  # no dish from here on is served
    inverse = 1 / (n_k + size * beta)
    pull = m_k * inverse  # of a dish on a new table, apart from the word
    by_dish, by_table = np.empty(MOST_DISHES), np.empty(SEATS)
    guests, repeats = np.empty(SEATS, np.uint32), np.zeros(size, np.uint8)

    def tally(k: Any, customers: int, new_tables: int) -> None:
        n_k[k] += customers
        m_k[k] += new_tables
        inverse[k] = 1 / (n_k[k] + size * beta)
        pull[k] = m_k[k] * inverse[k]

    for j in range(len(bounds) - 1):
        here = slice(bounds[j], bounds[j + 1])
        words, related, table = state.words[here], state.related[here], state.table[here]
        company, dish = state.company[here], state.dish[here]
        for v in words:  # only to fetch their counts into the cache, all at once
            by_table[0] += n_vk[v, 0]
        taken = len(words)  # no table from here on is taken
        while taken and not company[taken - 1]:
            taken -= 1

        for i in range(len(words)):
            v, t = words[i], table[i]
            if t != STANDING:
                company[t] ^= _bit(i)
                emptied = company[t] == 0
                n_vk[v, dish[t]] -= 1
                tally(dish[t], -1, -int(emptied))
                tables -= emptied
            all_dishes, old_tables = gamma / size, 0.0
            for k in range(menu):  # equations 12 and 14
                by_dish[k] = pull[k] * (n_vk[v, k] + beta)
                all_dishes += by_dish[k]
            for s in range(taken):  # equation 15
                a = _count(related[i] & company[s])
                by_table[s] = a * (n_vk[v, dish[s]] + beta) * inverse[dish[s]]
                old_tables += by_table[s]
            t = _draw(by_table, taken, old_tables + alpha * all_dishes / (tables + gamma))
            opened = t == taken
            if opened:
                t = np.uint8(0)
                while company[t]:
                    t = np.uint8(t + 1)
                taken = max(taken, t + 1)
                drawn = _draw(by_dish, menu, all_dishes)  # equation 16
                dish[t] = drawn if drawn < menu else m_k.argmin()
                menu = max(menu, dish[t] + 1)
                tables += 1
            table[i] = t
            company[t] |= _bit(i)
            n_vk[v, dish[t]] += 1
            tally(dish[t], 1, int(opened))

        for s in range(taken):
            party, rest = _count(company[s]), company[s]
            if party < 2:
                continue  # a lone customer's dish has just been drawn
            for place in range(party):
                guests[place] = words[np.uint8(_count(~rest & (rest - np.uint64(1))))]
                n_vk[guests[place], dish[s]] -= 1
                rest &= rest - np.uint64(1)
            tally(dish[s], -party, -1)
            # Equations 13 and 17. A ratio of gamma functions is a product, here taken word by
            # word and divided by a new dish's, which keeps it within a float's range.
            for k in range(menu):
                by_dish[k] = m_k[k]
            for place in range(party):
                v = guests[place]
                own, prior = beta + repeats[v], size * beta + place
                repeats[v] += 1
                for k in range(menu):
                    by_dish[k] *= prior / own * (n_vk[v, k] + own) / (n_k[k] + prior)
            all_dishes = gamma
            for k in range(menu):
                all_dishes += by_dish[k]
            drawn = _draw(by_dish, menu, all_dishes)
            dish[s] = drawn if drawn < menu else m_k.argmin()
            menu = max(menu, dish[s] + 1)
            tally(dish[s], party, 1)
            for place in range(party):
                n_vk[guests[place], dish[s]] += 1
                repeats[guests[place]] = 0


@njit(fastmath=True)
def _draw(weights: np.ndarray, count: int, total: float) -> np.uint8:
    """An index below `count` by its weight, or `count` by what is left of `total`."""
    left = np.random.random() * total
    passed = 0
    for index in range(count):  # to the end, since a mispredicted exit costs more
        left -= weights[index]
        passed += left >= 0
    return np.uint8(passed)


@njit(inline="always")
def _bit(place: int) -> np.uint64:
    return np.uint64(1) << np.uint64(place)


def _population(_: Any, bits: Any) -> Any:
    return int64(uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


_count: Any = intrinsic(_population)  # the bits that are set, in one instruction
