from msgspec import Struct


class Settings(Struct, frozen=True):
    # The paper's network.
    auxiliary_topics: int = 20  # 0 leaves one reconstruction
    core_topics: int = 10
    vector_size: int = 64
    negatives: int = 20
    auxiliary_weight: float = 0.5  # λ
    label_weight: float = 1.0  # α
    redundancy_weight: float = 0.1  # β
    dropout: float = 0.3
    steps: int = 600
    rate: float = 0.01
    # Our additions.
    network_share: float = 0.25  # of the blend; the linear branches have the rest
    general_vectors: bool = True
    starter_roles: bool = True
    class_names: bool = True  # a class's name is a seed word
    self_training_rounds: int = 3


DEFAULT = Settings()
PAPER = Settings(
    vector_size=200,
    steps=3000,
    rate=0.001,
    network_share=1.0,
    general_vectors=False,
    starter_roles=False,
    class_names=False,
    self_training_rounds=0,
)
