"""The longer words that hide a listed word's meaning (创业板), or only its ends (扩大出口)."""

from ahocorasick_rs import AhoCorasick

from .corpus import Corpus
from .lexicon import Lexicon
from .terms import dictionary

UNRELATED, RELATED = 0.35, 0.45  # cosines between a host and the word in it


def find_hosts(corpus: Corpus, listed: list[str], banned: list[str]) -> dict[str, str]:
    """As `Lexicon` takes them. A host that it would get right anyway is left out."""
    contains, lexicon = AhoCorasick(listed), Lexicon(listed, {})
    hosts = {}
    for host in dict.fromkeys([*corpus.terms.words, *dictionary()]):
        if not (inside := contains.find_matches_as_strings(host, True)) or host in inside:
            continue
        word, id = max(inside, key=len), corpus.ids.get(host, len(corpus.ids))
        found = any(lexicon.find(host))
        if id >= len(corpus.terms.words):
            if not found and _is_compound(host, word):
                hosts[host] = word
            continue
        cosine = max(corpus.vectors[id] @ corpus.vectors[corpus.ids[each]] for each in inside)
        if corpus.termhood.company[id] or (cosine < UNRELATED and corpus.termhood.score[id] > 0.3):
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
