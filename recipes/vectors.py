"""Makes the general word vectors: `python -m recipes.vectors DATA`, about 20 minutes on one core.

Three views of each word are joined: skip-gram on every text of DATA outside its dev files, and two
pretrained encoders reading the word alone. Together they classify better than any one of them.
"""

import random
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from fengxiang.models.arrays import save_arrays, unit
from fengxiang.models.progress import track
from fengxiang.models.text import Doc, Vocabulary
from fengxiang.models.vectors import FOLDER, skip_gram
from fengxiang.stream.reading import read_messages

WORDS, SIZE = 80_000, 320
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BERT = "google-bert/bert-base-chinese"


def corpus(data: Path) -> list[list[str]]:
    files = [path for path in sorted(data.rglob("*.jsonl.gz")) if not path.name.startswith("dev")]
    messages = read_messages(files, on_bad=print)
    texts = dict.fromkeys(text for m in messages for text in (m.text, m.quote) if text)
    rows = [list(map(sys.intern, Doc(text).words)) for text in texts]
    random.Random(0).shuffle(rows)
    return rows


def encode(name: str, words: list[str], layers: int, pooled: slice) -> np.ndarray:
    model = AutoModel.from_pretrained(name, num_hidden_layers=layers).eval()
    plain = [word.strip("[]") or word for word in words]
    ids = AutoTokenizer.from_pretrained(name)(plain, truncation=True, max_length=10)["input_ids"]
    by_length = defaultdict(list)
    for row, tokens in enumerate(ids):
        by_length[len(tokens)].append(row)
    batches = [rows[i : i + 128] for rows in by_length.values() for i in range(0, len(rows), 128)]
    vectors = np.zeros((len(words), model.config.hidden_size), np.float32)
    with torch.inference_mode():
        for rows in track(batches, name):
            states = model(torch.tensor([ids[row] for row in rows])).last_hidden_state
            vectors[rows] = states[:, pooled].mean(1).nan_to_num().numpy()
    return vectors


def principal(vectors: np.ndarray, size: int, whitening: float) -> np.ndarray:
    """Components of the commonest words, with the largest ones damped."""
    vectors = unit(vectors)
    vectors -= vectors[:60_000].mean(0)
    variances, axes = np.linalg.eigh(vectors[:60_000].T @ vectors[:60_000])
    return unit(vectors @ (axes[:, ::-1][:, :size] / variances[::-1][:size] ** (whitening / 2)))


def main(data: Path) -> None:
    rows = corpus(data)
    counts = Counter(word for row in rows for word in row if word.strip())
    common = [
        word
        for word, count in counts.most_common()
        if count >= (100 if word.isascii() and word[0] in "0123456789.%" else 4)
    ]
    words = [word for rank, word in enumerate(common) if rank < WORDS or len(word) == 1]
    views = [
        1.3
        * principal(skip_gram(rows, 128, epochs=8, min_count=4, sample=1e-4).of(words), 128, 0.5),
        0.9 * principal(encode(MINILM, words, 12, slice(None)), 192, 0.5),
        principal(encode(BERT, words, 6, slice(1, -1)), 256, 0.5),
    ]
    # Steps of half a standard deviation lose nothing that we could measure, and zip to 3.5 bits.
    codes = np.rint(principal(np.hstack(views), SIZE, 0.2) * 2 * SIZE**0.5).astype(np.int8)
    save_arrays(FOLDER / "general.npz", codes=np.pad(codes, ((1, 0), (0, 0))))
    Vocabulary(words).save(FOLDER / "general.json")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
