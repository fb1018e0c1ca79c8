"""Labels from a few words for each party, where nobody has labelled anything."""

from collections.abc import Sequence

import numpy as np

from ..errors import FengxiangError
from ..job import Example
from ..metrics import OTHER
from ..text import Doc
from ..text.normalise import fold

PER_PARTY = 400


def seeded_examples(docs: Sequence[Doc], parties: dict[str, list[str]], seed: int) -> list[Example]:
    """Comments that name just one party. A few that name none stand for 其他."""
    words = {
        party: [fold(w) for w in (party, *given) if w.strip()] for party, given in parties.items()
    }
    found: dict[str, list[str]] = {party: [] for party in (*parties, OTHER)}
    for index in np.random.default_rng(seed).permutation(len(docs)):
        text = docs[index].text
        named = [party for party in parties if any(word in text for word in words[party])]
        if len(named) < 2:
            found[named[0] if named else OTHER].append(text)
    if rare := [party for party in parties if len(found[party]) < 2]:
        raise FengxiangError(
            f"Too few comments name {', '.join(rare)} alone. Give words that the comments use for "
            "each party and for no other, or more comments with --unlabelled."
        )
    if len(found[OTHER]) < 2:
        del found[OTHER]
    return [
        Example(text, party, taught=True)
        for party, texts in found.items()
        for text in texts[:PER_PARTY]
    ]
