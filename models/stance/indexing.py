"""Building the index of a user's passages."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import log

import numpy as np
from scipy.sparse import coo_array, csc_array

from ..errors import FengxiangError
from ..progress import track
from ..text import Doc
from .knowledge import Index, hashed, query_words, terms

RELATED = 8  # phrases that a recurring quote's query gains

_TITLE = re.compile(r"【[^】]{1,100}】")
# A sentence runs to its closing marks. One that never ends is cut at 200 characters.
_SENTENCE = re.compile(r".{1,200}?(?:[。！？；!?]+[”’」』）)]*|\.(?=\s)|$)|.{200}")


def build_index(passages: Sequence[str], responses: Sequence[Doc], quotes: Sequence[Doc]) -> Index:
    hashes, sizes, places, texts = array("I"), [], array("i"), []
    for document, paragraph, sentence, words in _sentences(passages):
        hashes.extend(hashed(found := terms(words)))
        sizes.append(len(found))
        places.extend((document, paragraph))
        texts.append(sentence.encode())
    if not texts:
        raise FengxiangError("The knowledge has no words to index. Put passages in a column text.")
    document_of, paragraph_of = np.array(places).reshape(-1, 2).T
    known, columns = np.unique(hashes, return_inverse=True)
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), sizes)
    counts = csc_array((np.ones(len(rows), np.uint8), (rows, columns.astype(np.int32))))
    weights = csc_array(counts, dtype=np.float32, copy=True)
    np.log1p(weights.data, out=weights.data)

    def summed(groups: np.ndarray) -> csc_array:
        members = coo_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))
        return members.tocsc() @ weights

    frequencies = np.diff(summed(document_of).indptr)
    idf = np.log((document_of[-1] + 2) / (frequencies + 0.5)).astype(np.float32)

    def norms(groups: np.ndarray) -> np.ndarray:
        return np.sqrt(summed(groups).power(2) @ idf**2)

    related = related_phrases(responses, quotes)
    return Index(
        hashes=known,
        idf=idf,
        starts=counts.indptr,
        postings=counts.indices,
        counts=counts.data,
        paragraph_of=paragraph_of,
        document_of=document_of,
        sentence_norms=norms(np.arange(len(texts))),
        paragraph_norms=norms(paragraph_of),
        document_norms=norms(document_of),
        text=np.frombuffer(b"".join(texts), np.uint8),
        bounds=np.cumsum([0, *map(len, texts)]),
        topics=np.array(hashed(topic for topic, _ in related), np.uint32),
        related=np.array(hashed(phrase for _, phrase in related), np.uint32),
    )


def _sentences(passages: Sequence[str]) -> Iterator[tuple[int, int, str, list[str]]]:
    """Each different sentence under its title, with its document, its paragraph and its words."""
    seen: set[str] = set()
    paragraph = 0
    for document, passage in enumerate(track(passages, "Indexing")):
        title = found[0] if (found := _TITLE.match(passage)) else ""
        titled = Doc(title).content_words()
        for line in passage[len(title) :].splitlines():
            paragraph += 1
            for sentence in map(str.strip, _SENTENCE.findall(line)):
                if sentence not in seen and (words := Doc(sentence).content_words()):
                    seen.add(sentence)
                    yield document, paragraph, title + sentence, titled + words


def related_phrases(responses: Sequence[Doc], quotes: Sequence[Doc]) -> list[tuple[str, str]]:
    """For each quote that is answered often, the phrases of most mutual information with it."""
    answers = Counter(quote.text for quote in quotes)
    overall: Counter[str] = Counter()
    by_topic: dict[str, Counter[str]] = defaultdict(Counter)
    for response, quote in zip(responses, quotes, strict=True):
        phrases = list(dict.fromkeys(terms(query_words(response))))
        overall.update(phrases)
        if answers[quote.text] >= 50:
            by_topic[quote.text].update(phrases)
    related = []
    for topic, together in by_topic.items():
        share = answers[topic] / len(quotes)
        information = {p: n * log(n / (overall[p] * share)) for p, n in together.items() if n > 2}
        best = sorted(information, key=information.__getitem__, reverse=True)[:RELATED]
        related += [(topic, phrase) for phrase in best if information[phrase] > 0]
    return related
