"""The stream job on Kafka: a Faust worker, and ways to fill and read its input topics."""

from .feed import publish
from .history import read_topic
from .hosting import attach
from .settings import KafkaSettings
from .worker import Worker

__all__ = ["KafkaSettings", "Worker", "attach", "publish", "read_topic"]
