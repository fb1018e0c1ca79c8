"""The dashboard of one case and period as one file: its scripts, styles and data inside it."""

import base64
import hashlib
import re
from pathlib import Path

import msgspec

from ...models.errors import FengxiangError
from ..state import State
from .periods import Scope
from .views import STANCES, case_view

STATIC = Path(__file__).with_name("static")
POSTS = 20  # behind each number

_INCLUDE = re.compile(
    r'<script src="static/(.+?)"></script>|<link rel="stylesheet" href="static/(.+?)">'
)


def report(state: State, scope: Scope, lang: str = "zh") -> str:
    view = case_view(state, scope)
    if not view["total"]:
        cases = ", ".join(list(state.totals("case"))[:20]) or "none"
        raise FengxiangError(f"That case and period have no messages. The cases are: {cases}.")
    lists = {"target": "targets", "stance": "stances", "topic": "topics", "category": "categories"}
    numbers = [
        ("total", "total"),
        *(
            (by, row["key"])
            for by, name in (lists | {"word": "words"}).items()
            for row in view[name]
        ),
        *(("target_stance", f"{row['key']}|{s}") for row in view["targets"] for s in STANCES),
    ]
    period = view["start"], view["end"]
    posts = {f"{by}/{key}": state.posts(by, key, *period, scope.case, POSTS) for by, key in numbers}
    data = msgspec.json.encode({"view": view, "posts": posts, "lang": lang}).decode()
    data = data.replace("<", "\\u003c")  # so that no post can end the element
    return _inlined_page().replace(
        "</main>", f'</main>\n<script id="report" type="application/json">{data}</script>', 1
    )


def _inlined_page() -> str:
    hashes = []

    def inline(match: re.Match[str]) -> str:
        tag, source = "script" if match[1] else "style", _read(match[1] or match[2])
        hashes.append(
            f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
        )
        return f"<{tag}>{source}</{tag}>"

    page = _INCLUDE.sub(inline, _read("index.html"))
    own = " ".join(hashes)
    policy = f"default-src 'none'; img-src data:; script-src {own}; style-src {own}"
    meta = f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
    return page.replace("<title>", f"{meta}\n<title>", 1)


def _read(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")
