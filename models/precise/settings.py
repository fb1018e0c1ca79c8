"""The settings of `--tier precise`."""

from typing import Annotated

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1)]
Limit = Annotated[int, Meta(ge=0)]


class Settings(Struct, frozen=True):
    encoder_layers: Limit = 0  # only the first so many; 0 is all
    encoder_tuned: Count = 4  # the last so many layers learn; the others cost a third as much
    encoder_rows: Limit = 0  # only so many labelled rows; 0 is all
    encoder_epochs: Limit = 0  # 0: more for a smaller set
    encoder_tokens: Annotated[int, Meta(ge=8)] = 160
    encoder_rate: Annotated[float, Meta(gt=0)] = 1e-4
    encoder_teaches: Limit = 2000  # unlabelled rows that it labels for the fast model
    encoder_share: Annotated[float, Meta(ge=0, le=1)] = 0.27  # the least that is passed on
