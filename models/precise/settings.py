from msgspec import Struct


class Settings(Struct, frozen=True):
    encoder_layers: int = 0  # only the first so many; 0 is all
    encoder_rows: int = 0  # only so many labelled rows; 0 is all
    encoder_epochs: int = 0  # 0: more for a smaller set
    encoder_tokens: int = 160
    encoder_rate: float = 5e-5
    encoder_teaches: int = 2000  # unlabelled rows that it labels for the fast model
    encoder_share: float = 0.3  # of messages passed on, unless held-out accuracy needs more
