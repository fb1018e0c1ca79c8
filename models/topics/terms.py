"""The words of a message that topics are made of."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate

from ahocorasick_rs import AhoCorasick, MatchKind

from ..text import Doc
from ..text.doc import stop_words

LIMIT = 40  # words a message, so that a long post weighs no more than a few comments

# Words of talk that the usual stop lists lack.
_CHATTER = """
真的 真是 真正 觉得 感觉 认为 以为 知道 没有 没人 应该 现在 今天 昨天 目前 当时 最后 之前 之后 已经
一直 这种 那种 这件 这次 这是 那是 不能 不会 不要 不用 不想 不好 不了 不到 可能 肯定 估计 好像 确实
其实 根本 完全 到底 难道 反正 本来 直接 特别 非常 比较 有点 一点 一下 一次 一定 一起 一种 两个 几个
很多 所有 事情 东西 时候 是不是 有没有 看到 看看 出来 起来 只能 需要 发生 进行 表示 哈哈 哈哈哈
哈哈哈哈 还要 还会 还好 就要 就算 不让 没什么 说说 我要 我会 我能 每次 居然 竟然 实在 至少 用户
"""
CHATTER = frozenset(_CHATTER.split())


class Terms:
    """Content words, each once. `names` are kept whole where the segmenter would cut them."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._find = AhoCorasick(names, MatchKind.LeftmostLongest).find_matches_as_indexes

    def __call__(self, doc: Doc) -> list[str]:
        words = [word for word in doc.content_words() if word not in CHATTER]
        if spans := self._find(doc.text):
            wanted = set(words)
            named = {at for _, start, end in spans for at in range(start, end)}
            placed = [(start, self.names[name]) for name, start, _ in spans]
            placed += [
                (end - len(word), word)
                for word, end in zip(doc.words, accumulate(map(len, doc.words)), strict=True)
                if word in wanted and named.isdisjoint(range(end - len(word), end))
            ]
            words = [word for _, word in sorted(placed)]
        return list(dict.fromkeys(words))[:LIMIT]


def find_names(docs: Iterable[Doc], min_count: int) -> list[str]:
    """Runs of two or three tokens that seldom part, such as 货|拉拉 and 周某|春."""
    stop = stop_words()
    rows = [doc.words[: 4 * LIMIT] for doc in docs]
    alone = Counter(word for row in rows for word in row)
    usable = {w for w, n in alone.items() if n >= min_count and w.isalpha() and not w.isascii()}
    usable -= {word for word in stop | CHATTER if len(word) > 1}
    runs: Counter[tuple[str, ...]] = Counter()
    for row in rows:
        for at in range(len(row) - 1):
            if row[at] in usable and row[at + 1] in usable:
                runs[row[at], row[at + 1]] += 1
                if at + 2 < len(row) and row[at + 2] in usable:
                    runs[row[at], row[at + 1], row[at + 2]] += 1
    return sorted(
        "".join(run)
        for run, count in runs.items()
        if count >= max(min_count, 0.4 * max(alone[word] for word in run))
        and min(map(len, run)) == 1
        and len("".join(run)) <= 4
    )
