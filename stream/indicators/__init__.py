"""Economic series: a domain's or a word's share of the news, and which way it is said to go."""

from .base import Base
from .chart import chart
from .drivers import Driver
from .periods import Period, following
from .series import COLUMNS, Point, as_row, indicators

__all__ = [
    "COLUMNS",
    "Base",
    "Driver",
    "Period",
    "Point",
    "as_row",
    "chart",
    "following",
    "indicators",
]
