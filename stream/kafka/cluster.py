"""Reaching a cluster, and making the topics that it lacks."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.conn import create_conn

from ...models.errors import FengxiangError
from .settings import KafkaSettings

KAFKA_ERRORS = (errors.KafkaError, TimeoutError)


class Unreachable(FengxiangError):
    """Unlike a refused login, this may pass."""


@contextmanager
def explained(settings: KafkaSettings) -> Iterator[None]:
    try:
        yield
    except KAFKA_ERRORS as error:
        raise FengxiangError(f"Kafka at {settings.broker} failed: {error!r}") from None


@asynccontextmanager
async def connect(settings: KafkaSettings) -> AsyncIterator[AIOKafkaAdminClient]:
    await _knock(settings)
    admin = AIOKafkaAdminClient(**settings.connection())
    try:
        await admin.start()
        yield admin
    finally:
        await admin.close()


async def _knock(settings: KafkaSettings) -> None:
    """aiokafka's clients report a wrong password as they do an outage. One connection tells."""
    options = settings.connection()
    problem = None
    for broker in options.pop("bootstrap_servers"):
        host, _, port = broker.rpartition(":")
        try:
            connection = await create_conn(
                host.strip("[]"), int(port), request_timeout_ms=15_000, **options
            )
            connection.close()
            return
        except ssl.SSLCertVerificationError as error:
            raise FengxiangError(
                f"The certificate of {broker} is not trusted ({error.verify_message}). "
                "Set ca_file in [kafka]."
            ) from None
        except (errors.SaslAuthenticationFailed, errors.UnsupportedSaslMechanismError) as error:
            raise FengxiangError(
                f"{broker} refused the login: {error}. "
                "Check username, password and sasl_mechanism in [kafka]."
            ) from None
        except (OSError, *KAFKA_ERRORS) as error:
            problem = error
    raise Unreachable(
        f"Cannot reach Kafka at {settings.broker} ({problem!r}). "
        "Check that it runs there, and whether it needs tls or a login in [kafka]."
    )


async def partition_counts(admin: AIOKafkaAdminClient) -> dict[str, int]:
    # Asking for topics by name would make the broker create them, with its own settings.
    return {topic["topic"]: len(topic["partitions"]) for topic in await admin.describe_topics()}


async def ensure_topics(
    admin: AIOKafkaAdminClient, topics: Mapping[str, tuple[int, dict[str, str]]]
) -> dict[str, int]:
    """Makes the missing topics, given as (partitions, config). Returns all partition counts."""
    while True:
        counts = await partition_counts(admin)
        if not (missing := [topic for topic in topics if not counts.get(topic)]):
            return {topic: counts[topic] for topic in topics}
        brokers = len((await admin.describe_cluster())["brokers"])
        response = await admin.create_topics(
            [
                NewTopic(topic, topics[topic][0], min(3, brokers), topic_configs=topics[topic][1])
                for topic in missing
            ]
        )
        for topic, code, *reason in response.topic_errors:  # type: ignore[attr-defined]
            error = errors.for_code(code)
            if code and error is not errors.TopicAlreadyExistsError and not error.retriable:
                raise FengxiangError(
                    f"Kafka would not create {topic}: {error(*reason)}. Create it yourself."
                )
        await asyncio.sleep(0.2)
