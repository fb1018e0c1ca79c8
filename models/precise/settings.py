"""The settings of `--tier precise`."""

from typing import Annotated

from msgspec import Meta, Struct

Limit = Annotated[int, Meta(ge=0)]


class Settings(Struct, frozen=True):
    encoder_layers: Limit = 0  # only the first so many; 0 is all
    encoder_tuned: Limit = 0  # only the last so many layers learn; 0 is all
    encoder_rows: Limit = 0  # only so many labelled rows; 0 is all
    encoder_epochs: Limit = 0  # 0: more for a smaller set
    encoder_tokens: Annotated[int, Meta(ge=8)] = 160
    encoder_rate: Annotated[float, Meta(gt=0)] = 5e-5  # at 32 rows a step
    encoder_unlabelled: Limit = 3000  # rows on which one tier teaches the other
    encoder_share: Annotated[float, Meta(ge=0, le=1)] = 0.27  # the least that is passed on
