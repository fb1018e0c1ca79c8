"""The Chinese restaurant franchise of PSP_HDP, by Gibbs sampling (equations 12 to 17).

A restaurant is a message, a customer a word and a dish a topic. A restaurant seats at most 64, so
that a set of its customers is the bits of one integer, and equation 6 is an AND and a bit count.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from ..text import Ragged

SEATS = 64
MOST_DISHES = 128


class Franchise(NamedTuple):
    words: np.ndarray  # of each customer
    bounds: np.ndarray  # restaurant j has customers, and room for tables, bounds[j]:bounds[j + 1]
    related: np.ndarray  # of each customer: the others in the restaurant that count toward A
    table: np.ndarray  # of each customer, or -1 before the first sweep
    company: np.ndarray  # of each table: its customers
    dish: np.ndarray  # of each table
    n_vk: np.ndarray  # customers, by word and dish
    n_k: np.ndarray  # customers, by dish
    m_k: np.ndarray  # tables, by dish


def franchise(
    rows: Ragged, size: int, vectors: np.ndarray | None = None, xi: float = 0
) -> Franchise:
    """An empty franchise. Without `vectors` all customers are related, which is plain HDP."""
    count = len(rows.values)
    related = np.full(count, np.iinfo(np.uint64).max)
    if vectors is not None:
        _relate(rows.values, rows.bounds, vectors, xi, related)
    return Franchise(
        *rows,
        related,
        table=np.full(count, -1, np.int32),
        company=np.zeros(count, np.uint64),
        dish=np.zeros(count, np.int32),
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
    words, bounds, related, table, company, dish, n_vk, n_k, m_k = state
    size = len(n_vk)
    served = np.flatnonzero(m_k)
    menu = served[-1] + 1 if len(served) else 0  # no dish from here on is served
    tables = m_k.sum()
    inverse = 1 / (n_k + size * beta)
    by_dish, by_table = np.empty(MOST_DISHES), np.empty(SEATS)
    guests = np.empty(SEATS, np.int32)
    for j in range(len(bounds) - 1):
        first, last = bounds[j], bounds[j + 1]
        end = last  # no table from here on is taken
        while end > first and not company[end - 1]:
            end -= 1

        for i in range(first, last):
            v, t = words[i], table[i]
            if t >= 0:
                k = dish[t]
                company[t] ^= _bit(i - first)
                n_vk[v, k] -= 1
                n_k[k] -= 1
                inverse[k] = 1 / (n_k[k] + size * beta)
                if not company[t]:
                    m_k[k] -= 1
                    tables -= 1
            old_dishes = old_tables = 0.0
            for k in range(menu):  # equations 12 and 14
                by_dish[k] = m_k[k] * (n_vk[v, k] + beta) * inverse[k]
                old_dishes += by_dish[k]
            for t in range(first, end):  # equation 15
                k = dish[t]
                a = _count(related[i] & company[t])
                by_table[t - first] = a * (n_vk[v, k] + beta) * inverse[k]
                old_tables += by_table[t - first]
            all_dishes = old_dishes + gamma / size
            new_table = alpha * all_dishes / (tables + gamma)
            t = first + _draw(by_table, end - first, old_tables + new_table)
            if t == end:
                t = first
                while company[t]:
                    t += 1
                end = max(end, t + 1)
                k = _draw(by_dish, menu, all_dishes)  # equation 16
                if k == menu:
                    k = m_k.argmin()
                    menu = max(menu, k + 1)
                dish[t] = k
                m_k[k] += 1
                tables += 1
            k = dish[t]
            table[i] = t
            company[t] |= _bit(i - first)
            n_vk[v, k] += 1
            n_k[k] += 1
            inverse[k] = 1 / (n_k[k] + size * beta)

        for t in range(first, end):
            count, rest, old = 0, company[t], dish[t]
            if not rest & (rest - np.uint64(1)):
                continue  # empty, or one customer, whose dish has just been drawn
            while rest:
                guests[count] = words[first + _count(~rest & (rest - np.uint64(1)))]
                n_vk[guests[count], old] -= 1
                rest &= rest - np.uint64(1)
                count += 1
            n_k[old] -= count
            m_k[old] -= 1
            # Equations 13 and 17. A ratio of gamma functions is a product, here taken word by
            # word and divided by a new dish's, which keeps it within a float's range.
            for k in range(menu):
                by_dish[k] = m_k[k]
            for place in range(count):
                v, repeats = guests[place], beta
                for earlier in range(place):
                    repeats += guests[earlier] == v
                prior = size * beta + place
                scale = prior / repeats
                for k in range(menu):
                    by_dish[k] *= scale * (n_vk[v, k] + repeats) / (n_k[k] + prior)
            all_dishes = gamma
            for k in range(menu):
                all_dishes += by_dish[k]
            k = _draw(by_dish, menu, all_dishes)
            if k == menu:
                k = m_k.argmin()
                menu = max(menu, k + 1)
            dish[t] = k
            m_k[k] += 1
            n_k[k] += count
            for place in range(count):
                n_vk[guests[place], k] += 1
            inverse[old], inverse[k] = 1 / (n_k[old] + size * beta), 1 / (n_k[k] + size * beta)


@njit(inline="always")
def _draw(weights: np.ndarray, count: int, total: float) -> int:
    """An index below `count` by its weight, or `count` by what is left of `total`."""
    left = np.random.random() * total
    for index in range(count):
        left -= weights[index]
        if left < 0:
            return index
    return count


@njit(inline="always")
def _bit(place: int) -> np.uint64:
    return np.uint64(1) << np.uint64(place)


@njit(inline="always")
def _count(bits: np.uint64) -> int:
    """LLVM compiles this loop to one instruction."""
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count
