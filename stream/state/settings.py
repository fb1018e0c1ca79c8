"""The [state] table of the settings file."""

from typing import Annotated, ClassVar

from msgspec import Meta

from ..settings import Section

Positive = Annotated[int, Meta(ge=1)]


class StateSettings(Section, frozen=True, kw_only=True):
    section: ClassVar[str] = "state"

    utc_offset_hours: Annotated[float, Meta(ge=-12, le=14, multiple_of=0.25)] = 8
    grace_seconds: Annotated[int, Meta(ge=0)] = 60
    duplicate_horizon: Positive = 4_000_000  # messages
    # Counts have no age limit unless one is set: an archive is as welcome as today's feed.
    minutes_mb: Positive = 1024
    hours_mb: Positive = 1024
    keep_minutes_days: Positive | None = None
    keep_hours_days: Positive | None = None
    keep_days: Positive | None = None
    max_posts: Annotated[int, Meta(ge=0)] = 500_000
    keep_posts_days: Positive = 90  # since they were stored
