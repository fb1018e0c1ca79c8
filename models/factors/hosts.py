"""The longer words that hide a listed word's meaning (消费电子), or only its ends (扩大出口)."""

import numpy as np
from ahocorasick_rs import AhoCorasick

from .corpus import Corpus
from .lexicon import Lexicon
from .terms import dictionary

UNRELATED, RELATED = 0.35, 0.45  # cosines between a host and the word in it


def find_hosts(
    corpus: Corpus, listed: dict[str, int], styles: np.ndarray, banned: list[str]
) -> dict[str, str]:
    """As `Lexicon` takes them, less those that it would get right anyway.

    `listed` and `styles` give the domain of each word and of each message, by number.
    """
    contains, lexicon = AhoCorasick(list(listed)), Lexicon(list(listed), {})
    counts = corpus.occurs.T @ (
        styles[:, None] == np.arange(max(listed.values(), default=0) + 1)
    ).astype("f")
    frequency = corpus.occurs.sum(0)
    share = counts / np.maximum(frequency, 1)[:, None]
    hosts = {}
    for host in dict.fromkeys([*corpus.terms.words, *dictionary()]):
        if not (inside := contains.find_matches_as_strings(host, True)) or host in inside:
            continue
        word, id = max(inside, key=len), corpus.ids.get(host, len(corpus.ids))
        found = lexicon.find(host)
        if id >= len(corpus.terms.words):
            if not found and _is_compound(host, word):
                hosts[host] = word
            continue
        cosine = max(corpus.vectors[id] @ corpus.vectors[corpus.ids[each]] for each in inside)
        # The word only qualifies something else, which is talked of outside the word's domain.
        here, usually = share[[id, corpus.ids[word]], listed[word]]
        strays = not host.endswith(tuple(inside)) and frequency[id] >= 20 and here < usually / 2
        differs = cosine < UNRELATED and here < usually
        unrelated = (strays or differs) and corpus.termhood.score[id] > 0.3
        if unrelated or corpus.termhood.company[id]:
            if found:
                hosts[host] = ""
        elif not found and cosine > RELATED and _is_compound(host, word):
            hosts[host] = word
    return hosts | dict.fromkeys(banned, "")


def _is_compound(host: str, word: str) -> bool:
    """Whether a dictionary word is no idiom or name, but just `word` and another word."""
    rest = host.removeprefix(word) if host.startswith(word) else host.removesuffix(word)
    plain = dictionary().get(host) in ("n", "vn", "v", "l")
    measure = rest in tuple("额量率值税价数商") and host.startswith(word)
    return plain and (measure or (2 <= len(rest) < len(host) and rest in dictionary()))
