"""Case elements: the people, places, things and acts of a case."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import rjieba

from ..errors import FengxiangError
from ..text import Doc
from ..text.normalise import fold
from ..vectors import general
from .corpus import Corpus

# Part-of-speech prefixes, and how many words to suggest of each.
_KINDS = {"nr": 4, "ns": 2, "n": 10, "v": 4}


def suggest(corpus: Corpus) -> list[str]:
    """The terms that the case uses most beyond their use in general, which Zipf's law gives."""
    counts = Counter(corpus.vocabulary.words[id] for id in corpus.ids.values)
    total, ranks = counts.total(), general().vocabulary.ids

    def keyness(word: str) -> float:
        expected = total * 0.3 / ranks.get(word, len(ranks))
        return counts[word] * np.log(counts[word] / expected)

    room, chosen = dict(_KINDS), []
    for word in sorted(counts, key=keyness, reverse=True)[:50]:
        tags = [tag for _, tag in rjieba.tag(word)]
        tag = tags[0] if len(tags) == 1 and tags[0] != "x" else "n"  # unknown words are names
        kind = next((kind for kind in room if tag.startswith(kind) and room[kind]), None)
        if kind:
            room[kind] -= 1
            chosen.append(word)
    return chosen or [word for word, _ in counts.most_common(5)]


def split_by_use(elements: Sequence[str], docs: Sequence[Doc]) -> tuple[list[str], list[str]]:
    """The elements that the messages have, in the models' spelling, and those that they lack."""
    corpus = "\n".join(" ".join([doc.text, *doc.tags]) for doc in docs)
    spelled = [word for word in dict.fromkeys(fold(word).strip() for word in elements) if word]
    found = [word for word in spelled if word in corpus]
    if spelled and not found:
        raise FengxiangError(
            f"No message has any of the case elements ({' '.join(spelled[:10])}). Write them as "
            "people do, with spaces between them, or leave out --elements to have some suggested."
        )
    return found, [word for word in spelled if word not in found]
