"""What to say about an input when it cannot be read as it is."""

from datetime import datetime
from typing import Any, ClassVar

from ...models.errors import FengxiangError
from ..settings import Section
from .times import parse_time


class InputSettings(Section, frozen=True, cache_hash=True):
    """A column is named in any letter case, and a nested field by its path: `post.body`."""

    section: ClassVar[str] = "input"

    text_column: str | None = None
    id_column: str | None = None
    time_column: str | None = None
    quote_column: str | None = None
    parent_id_column: str | None = None
    case_column: str | None = None
    kind_column: str | None = None
    label_column: str | None = None
    encoding: str | None = None
    crawl_time: Any = None  # what 刚刚 and 5分钟前 count from: a time in any spelling

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise FengxiangError(f"{self.encoding!r} is not an encoding. Try gb18030.") from None
        self.crawled_at()

    def crawled_at(self) -> datetime | None:
        return parse_time(self.crawl_time)

    def columns(self) -> dict[str, str]:
        """The fields whose column is named, with those names."""
        return {
            setting.removesuffix("_column"): name
            for setting in self.__struct_fields__
            if setting.endswith("_column") and (name := getattr(self, setting))
        }
