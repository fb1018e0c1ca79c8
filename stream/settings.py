"""Settings: one TOML file, then `FENGXIANG_<SECTION>_<NAME>` variables, then flags."""

import os
import tomllib
from pathlib import Path
from typing import Any, ClassVar, Self

import msgspec

from ..models.errors import FengxiangError

SECTIONS = ("input", "state", "alerts", "delivery", "kafka", "http")


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One table of the settings file. Each part of the product declares its own."""

    section: ClassVar[str]

    @classmethod
    def load(cls, config: Path | None = None, **flags: Any) -> Self:
        """Flags that are None were not given."""
        values = dict(_read(config).get(cls.section, {}))
        for name in cls.__struct_fields__:
            if (value := os.environ.get(f"FENGXIANG_{cls.section}_{name}".upper())) is not None:
                values[name] = value
        values |= {name: value for name, value in flags.items() if value is not None}
        try:
            return msgspec.convert(values, cls, strict=False)
        except msgspec.ValidationError as error:
            raise FengxiangError(f"Bad setting in [{cls.section}]: {error}") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise FengxiangError(f"{path} is not UTF-8 TOML: {error}") from None


def _read(config: Path | None) -> dict[str, Any]:
    tables = read_toml(config) if config else {}
    for name, table in tables.items():
        if name not in SECTIONS or not isinstance(table, dict):
            known = ", ".join(f"[{section}]" for section in SECTIONS)
            raise FengxiangError(f"{config}: {name!r} is not a section. The sections are {known}.")
    return tables
