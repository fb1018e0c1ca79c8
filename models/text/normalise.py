"""Raw text to the author's own words, in one spelling and without the platform's noise."""

import codecs
import html
import re
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
from opencc import OpenCC

from .offsets import Edits, rewrite

EMOTICON = re.compile(r"(\[[a-z\u4e00-\u9fff]{1,8}\])")

_INVISIBLE = (
    "\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufe0e\ufe0f\ufeff"
    "\ud800-\uf8ff\U000f0000-\U0010ffff"  # half emoji, and private icons
)
_ELEMENTS = (
    "a|b|i|u|p|br|hr|em|div|span|img|font|strong|h[1-6]|ul|ol|li|table|tbody|t[rdh]|sub|sup"
    "|section|article|blockquote|figure|video"
)
# Opening with one set of characters lets the engine skip to it.
_MARKUP = re.compile(
    rf"[<&{_INVISIBLE}](?:"
    rf"(?<=<)/?(?ai:{_ELEMENTS})(?:\s[^<>]{{0,2000}})?/?>"
    r"|(?<=&)(?:amp;)?#?[A-Za-z0-9]{2,8};"
    rf"|(?<![<&])[{_INVISIBLE}]*)"
)
_HIDDEN = re.compile(f"[{_INVISIBLE}]")
_ALT = re.compile(r"""alt=["']?(\[[^\]]{1,8}\])""")
_BREAK = re.compile(r"</?(?:br|p|div|li|tr|td|h\d)\b", re.IGNORECASE)

# Taiwan's and Hong Kong's forms that OpenCC's standard table leaves alone.
_REGIONAL = "妳你 牠它 衞卫 敍叙 枱台 揹背 痺痹 簷檐 暱昵"

_NAME = r"[\w·-]"
_CHAIN = re.compile(rf"// ?@{_NAME}{{1,30}} ?:?")
_NOISE = re.compile(
    rf"回复 ?@{_NAME}{{1,30}} ?:"
    # Some crawlers delete spaces. A name is then known to end only where it is short, or where
    # it closes a text that has begun; otherwise its characters are kept as words.
    rf"|@(?:{_NAME}{{1,30}}(?::|(?=[ @]))|(?<=.@){_NAME}{{1,15}}$|{_NAME}{{1,8}}(?!{_NAME}))"
    r"|https?://(?:[!-'*-Z^-~]*[a-z0-9/=_-])?"
    r"|转发微博|快转微博"
    # The letter is an icon's stand-in, unless it begins a word: 展开CPI调查.
    r"|\.\.\. ?(?:展开)?全文(?:c(?![a-z]))?|…(?:展开| )?全文(?:c(?![a-z]))?"
    r"|展开(?:全文)?c(?![a-z])|展开全文|收起全文(?:d(?![a-z]))?"
    r"|o网页链接|网页链接|查看图片|图片评论"
    # Not from an l inside a word, nor across an l that begins one.
    rf"|l(?!(?<=[a-z]l)[a-z])(?:(?!(?<![a-z])l){_NAME}){{1,30}}的(?:微博|秒拍)视频"
)
_TAG = re.compile(r"#([^#]{1,60})#")
_OUTER_TAGS = re.compile(r"^(?: *#[^#]{1,60}#)+")
_HASH = re.compile("#")
# Taiwan writes 著 for 着 as well. These are the words in which it stays.
_ZHE = re.compile("著(?<![显昭卓名原巨专编论土译拙遗所]著)(?!名(?![字牌单])|称|作|者|述)")
_SPACES = re.compile("  +")


class Normalised(NamedTuple):
    text: str
    tags: list[str]  # hashtags that open or close the text: they file it, and are not its words
    quoted: str  # the first link of a `//@name:` chain that says anything, or ""
    history: list[Edits]  # from `text` back to the raw text, last rewrite first


def normalise(raw: str) -> Normalised:
    history: list[Edits] = []
    text = fold(_apply(raw, _MARKUP, history))
    own, *chain = _CHAIN.split(text) if "//" in text else (text,)
    quoted = next((link for link in chain if has_words(_NOISE.sub("", link))), "")
    text = _apply(own.rstrip(), _NOISE, history)
    if "  " in text:
        text = _apply(text, _SPACES, history)
    start, end, tags = _inside_tags(text) if "#" in text else (0, len(text), [])
    body = text[start:end].lstrip()
    if skipped := end - len(body):
        history.insert(0, [(0, 0, 0, skipped)])
    text = body.rstrip()
    if "#" in text:
        text = _apply(text, _HASH, history)
    return Normalised(text, tags, quoted, history)


def fold(text: str) -> str:
    """Simplified, half-width and lower-case, with each character keeping its position."""
    codes = np.frombuffer(codecs.utf_32_le_encode(text, "replace")[0], np.uint32)
    folded = codecs.utf_32_le_decode(_folding().take(codes))[0]  # pyright: ignore[reportArgumentType]
    simplified = _converter().convert(folded)
    if "著" in simplified:
        simplified = _ZHE.sub("着", simplified)
    return simplified if len(simplified) == len(folded) else folded


def has_words(text: str) -> bool:
    return any(map(str.isalnum, EMOTICON.sub("", text) if "[" in text else text))


def _apply(text: str, pattern: re.Pattern[str], history: list[Edits]) -> str:
    if not pattern.search(text):
        return text
    text, edits = rewrite(text, pattern, _replacement)
    history.insert(0, edits)
    return text


def _replacement(match: re.Match[str]) -> str:
    found = match[0]
    if found[0] == "&":
        return _HIDDEN.sub("", html.unescape(html.unescape(found)))  # some APIs escape twice
    if found[0] == "<" and (alt := _ALT.search(found)):
        return alt[1]
    return " " if found[0] == " " or _BREAK.match(found) else ""


def _inside_tags(text: str) -> tuple[int, int, list[str]]:
    """The span between the opening and the closing hashtags, unless they are all there is."""
    start = opening.end() if (opening := _OUTER_TAGS.match(text)) else 0
    closing = _OUTER_TAGS.match(text[start:][::-1])
    end = len(text) - (closing.end() if closing else 0)
    if not has_words(text[start:end]):
        return 0, len(text), []
    return start, end, _TAG.findall(text[:start] + text[end:])


@cache
def _converter() -> OpenCC:
    return OpenCC("t2s")


@cache
def _folding() -> np.ndarray:
    table = np.arange(0x110000, dtype=np.uint32)
    for code in (*range(0x3400), *range(0xF900, 0x10000), *range(0x1D400, 0x1D800)):
        char = unicodedata.normalize("NFKC", chr(code)).lower()
        if char.isspace() or code < 0x20:
            table[code] = ord(" ")
        elif len(char) == 1:
            table[code] = ord(char)
    for variant, standard in _REGIONAL.split():
        table[ord(variant)] = ord(standard)
    return table
