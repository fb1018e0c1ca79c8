"""Where Kafka is, how to log in, and what the topics are called."""

import re
import ssl
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from ...models.errors import FengxiangError
from ..records import Kind
from ..settings import Section

OUTPUTS = ("analyses", "dead-letters", "aggregates", "alerts", "digests", "changelog")


class KafkaSettings(Section, frozen=True):
    """Brokers and topics are lists with commas between, as elsewhere in Kafka."""

    section: ClassVar[str] = "kafka"

    broker: str = "127.0.0.1:9092"
    name: str = "fengxiang"  # the consumer group, and the prefix of the topics that it writes
    microblog_topics: str = "microblog"
    finance_topics: str = "finance"
    mixed_topics: str = ""
    partitions: Annotated[int, Meta(ge=1)] = 6  # of the topics that have to be created
    session_timeout_s: Annotated[float, Meta(ge=1, le=60)] = 15
    tls: bool = False
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    username: str | None = None
    password: str | None = None

    def __post_init__(self) -> None:
        if not self.brokers or not all(re.fullmatch(r"[^/@]+:\d{1,5}", b) for b in self.brokers):
            raise FengxiangError("The broker is HOST:PORT, or several of them with commas between.")
        for topic in (self.name, *self.inputs):
            check_topic(topic)
        if own := self.inputs.keys() & map(self.topic, OUTPUTS):
            raise FengxiangError(f"{own.pop()} is written by the worker, and cannot be its input.")
        if (self.username is None) != (self.password is None):
            raise FengxiangError("Logging in to Kafka takes both a username and a password.")

    def __repr__(self) -> str:
        return f"KafkaSettings(broker={self.broker!r}, name={self.name!r})"  # no password

    @property
    def brokers(self) -> list[str]:
        return _listed(self.broker)

    @property
    def inputs(self) -> dict[str, Kind | None]:
        """Each input topic, with the kind of its messages that give none."""
        kinds: dict[Kind | None, str] = {
            "microblog": self.microblog_topics,
            "finance": self.finance_topics,
            None: self.mixed_topics,
        }
        return {topic: kind for kind, topics in kinds.items() for topic in _listed(topics)}

    def topic(self, role: str) -> str:
        return f"{self.name}.{role}"

    def ssl_context(self) -> ssl.SSLContext | None:
        if not (self.tls or self.ca_file or self.cert_file):
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file)
        except OSError as error:
            raise FengxiangError(f"Check ca_file, cert_file and key_file: {error}") from None
        return context

    def connection(self) -> dict[str, Any]:
        """The arguments that every aiokafka client takes."""
        context = self.ssl_context()
        transport = "SSL" if context else "PLAINTEXT"
        return {
            "bootstrap_servers": self.brokers,
            "client_id": self.name,
            "security_protocol": f"SASL_{transport}" if self.username else transport,
            "ssl_context": context,
            "sasl_mechanism": self.sasl_mechanism,
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password,
        }


def check_topic(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", name):
        raise FengxiangError(f"{name!r} is not a Kafka name. Use letters, digits and . _ - only.")


def _listed(text: str) -> list[str]:
    return [item for item in map(str.strip, text.split(",")) if item]
