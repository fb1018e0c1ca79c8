"""The user's domains, with the words that they pin and ban, checked."""

import tomllib
from pathlib import Path
from typing import NamedTuple, Self

from ..errors import FengxiangError
from ..job import Job
from ..metrics import OTHER
from ..text.normalise import fold


class Domains(NamedTuple):
    """Words are folded, as messages are."""

    seeds: dict[str, list[str]]
    pinned: dict[str, str]  # word to domain
    banned: list[str]
    spelling: dict[str, str]  # as the user wrote each word

    @classmethod
    def of(cls, job: Job) -> Self:
        written = job.seeds or tomllib.loads(
            Path(__file__).with_name("domains.toml").read_text("utf-8")
        )
        seeds = {domain: _folded(words) for domain, words in written.items()}
        for domain, words in seeds.items():
            if not words:
                raise FengxiangError(f"The domain {domain!r} has no seed words. Give five or six.")
            if domain == OTHER or "|" in domain or not domain.strip():
                raise FengxiangError(
                    f"A domain cannot be named {domain!r}: {OTHER} means no domain, "
                    "and a name is not empty and has no |. Rename it."
                )
        named = {*job.pinned, *(row.label for row in job.labelled if row.label != OTHER)}
        if unknown := sorted(named - seeds.keys()):
            raise FengxiangError(
                f"{unknown[0]!r} is used as a label or for pinned words, but is not a domain. "
                f"Add it to --domains, or use {', '.join(seeds)} (or the label {OTHER})."
            )
        banned = _folded(job.banned)
        pinned: dict[str, str] = {}
        for domain, words in job.pinned.items():
            for word in _folded(words):
                if pinned.setdefault(word, domain) != domain or word in banned:
                    raise FengxiangError(
                        f"{word!r} is pinned to {domain}, but also banned or pinned elsewhere. "
                        "Keep one of the two."
                    )
        lists = (*written.values(), *job.pinned.values())
        spelling = {fold(word.strip()): word.strip() for words in lists for word in words}
        return cls(seeds, pinned, banned, spelling)

    def given(self) -> dict[str, str]:
        """The words that are listed whatever training finds, each with its domain."""
        seeds = {word: domain for domain, words in self.seeds.items() for word in words}
        return {word: d for word, d in (seeds | self.pinned).items() if word not in self.banned}

    def all_seeds(self) -> list[str]:
        return list(dict.fromkeys(word for words in self.seeds.values() for word in words))


def _folded(words: list[str]) -> list[str]:
    return list(dict.fromkeys(fold(word.strip()) for word in words if word.strip()))
