"""Which column holds which field."""

import unicodedata
from collections.abc import Iterable, Sequence

from ...models.errors import FengxiangError
from .settings import InputSettings

# The first name that has a value wins. Case, spaces, hyphens and underscores do not matter.
NAMES = {
    "text": "评论内容 评论正文 text_raw text content 微博正文 正文 微博内容 新闻内容 内容 tweet "
    "文本 comment 评论 摘要",
    "title": "title 标题 新闻标题",
    "id": "comment_id 评论id idstr id 微博id note_id mid",
    "time": "评论发布时间 评论时间 create_date_time 完整日期 full_created_at created_at 发布时间 "
    "publish_time pub_time datetime time 时间 showTime ctime create_time timestamp",
    "date": "发布日期 日期 date",
    "crawl_time": "crawl_time 爬取时间 采集时间",
    "quote": "quote claim 引用",
    "parent_id": "parent_id parent_comment_id 父评论id retweet_id 源微博id note_id 微博id",
    "parent_text": "parent_text 源微博正文",
    "parent": "reply_comment retweeted_status retweet status",
    "mentions": "艾特用户",
    "case": "case 案件",
    "kind": "kind",
    "label": "label 标签 stance 立场 category 类别",
}
# Beside a comment, these columns describe the post that it answers.
POST_TEXT = ("微博正文", "微博内容")


def key(name: object) -> str:
    name = unicodedata.normalize("NFKC", str(name)[:100]).lower()
    return "".join(filter(str.isalnum, name))


_KEYS = {field: [key(name) for name in names.split()] for field, names in NAMES.items()}
# A nested parent, as pandas flattens it.
_KEYS["parent_id"] += [parent + id for parent in _KEYS["parent"] for id in ("idstr", "id")]
_KEYS["parent_text"] += [parent + "text" for parent in _KEYS["parent"]]
_OWN_CELL = [field for field in NAMES if field not in ("text", "date", "crawl_time", "parent")]
TEXT_KEYS = frozenset(_KEYS["text"])


def is_known(name: str) -> bool:
    return any(key(name) in keys for keys in _KEYS.values())


class Columns:
    """The positions of each field among a header's names, best first."""

    def __init__(self, names: Sequence[object], settings: InputSettings) -> None:
        self.names = names
        keys = {key(name): index for index, name in reversed(list(enumerate(names)))}
        wanted = dict(_KEYS)
        if "createdatetime" in keys:  # MediaCrawler's create_time is then 8 hours late
            wanted["time"] = ["createdatetime"]
        if "评论内容" in keys and "评论id" not in keys and "微博id" in keys:
            wanted["id"] = ["commentid"]
        if "评论内容" in keys:
            wanted["text"] = ["评论内容"]
            wanted["parent_text"] = [*wanted["parent_text"], *POST_TEXT]
        if "stance" in keys or "立场" in keys:  # as stance data sets name the claim
            wanted["quote"] = [*wanted["quote"], "target"]
        self._named = settings.columns()
        taken = {key(name) for name in self._named.values()}
        wanted = {field: [k for k in known if k not in taken] for field, known in wanted.items()}
        wanted |= {field: [key(name)] for field, name in self._named.items()}
        if "text" in self._named:
            wanted["title"] = []
        self.of = {field: [keys[k] for k in known if k in keys] for field, known in wanted.items()}
        # A row without its own id must not borrow that of its post.
        self.of["id"] = self.of["id"][:1]
        self.of["parent_id"] = [i for i in self.of["parent_id"] if i not in self.of["id"]]
        self.has_text = bool(self.of["text"] or self.of["title"])
        self.known = sum(map(bool, self.of.values()))
        self.has_time_parts = bool(self.of["date"] or self.of["crawl_time"])
        present = self.of | {"time": self.of["time"] or self.of["date"]}
        self.others = [(field, present[field]) for field in _OWN_CELL if present[field]]

    def require(self, fields: Iterable[str]) -> None:
        """Raises unless there is a text column, and a column for those `fields` that are named."""
        for field in ("text", *fields):
            if field in self._named and not self.of[field]:
                raise FengxiangError(f"there is no column {self._named[field]!r} {self._listed()}")
        if not self.has_text:
            raise FengxiangError(
                f"no text column was found {self._listed()}; name it with --column text=NAME, "
                "or [input] text_column"
            )

    def _listed(self) -> str:
        return f"among {[str(name)[:40] for name in self.names[:60]]}"
