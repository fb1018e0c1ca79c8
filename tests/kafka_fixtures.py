import pytest

from .broker import Broker, missing_tools


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    if missing := missing_tools():  # conftest.py turns a skip into a failure in CI
        pytest.skip(f"Apache Kafka needs Java 17 and Maven. Not found: {', '.join(missing)}")
    with Broker(tmp_path_factory.mktemp("kafka"), secure=True) as running:
        yield running


@pytest.fixture
def cluster(broker, tmp_path):
    from .kafka_cluster import Cluster

    with Cluster(broker, tmp_path) as cluster:
        yield cluster
