"""Apache Kafka on loopback, from its Maven artifacts. `python -m tests.broker` serves port 9092."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

VERSION = "4.4.0"
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>fengxiang</groupId><artifactId>broker</artifactId><version>1</version>
<dependencies><dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
<version>{VERSION}</version></dependency></dependencies></project>"""
JAVA = ["java", "-Xms256m", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
USER, PASSWORD = "analyst", "only-for-tests"

SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    # One broker has nobody to replicate to.
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    # The rest only makes things happen sooner.
    "offsets.topic.num.partitions": 2,
    "transaction.state.log.num.partitions": 2,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.backoff.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "log.initial.task.delay.ms": 1000,
    "log.retention.check.interval.ms": 5000,
    "num.network.threads": 1,
    "num.io.threads": 2,
}


def missing_tools():
    return [tool for tool in ("java", "mvn") if not shutil.which(tool)]


def jars():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fengxiang"
    folder = cache / f"kafka-{VERSION}"
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as work:
            Path(work, "pom.xml").write_text(POM)
            fetch = ["mvn", "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
            subprocess.run(fetch, cwd=work, check=True)
            if not folder.exists():  # another test process may have been quicker
                Path(work, "jars").rename(folder)
    return folder


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Broker:
    """A one-node cluster in `folder`. With `secure`, a second port speaks SASL over TLS."""

    def __init__(self, folder, port=None, secure=False):
        self.folder = Path(folder)
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.secure_address = f"127.0.0.1:{free_port()}"
        self.certificate = self.folder / "certificate.pem"
        self._java = [*JAVA, "-cp", f"{jars()}/*"]
        self._properties = self.folder / "server.properties"

        controller = f"127.0.0.1:{free_port()}"
        settings = SETTINGS | {
            "log.dirs": self.folder / "data",
            "controller.quorum.voters": f"1@{controller}",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
        }
        if secure:
            settings["listeners"] += f",SASL_SSL://{self.secure_address}"
            settings |= self._security()
        self._properties.write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        storage = ["kafka.tools.StorageTool", "format", "-t", "ZmVuZ3hpYW5nLWJyb2tlcg"]
        _run(*self._java, *storage, "-c", self._properties)

    def _security(self):
        keys = self.folder / "keys.p12"
        keytool = ["keytool", "-keystore", keys, "-storepass", PASSWORD, "-alias", "broker"]
        _run(*keytool, "-genkeypair", "-keyalg", "EC", "-dname", "CN=x", "-ext", "san=ip:127.0.0.1")
        _run(*keytool, "-exportcert", "-rfc", "-file", self.certificate)
        login = "org.apache.kafka.common.security.plain.PlainLoginModule"
        return {
            "listener.security.protocol.map": (
                "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL"
            ),
            "ssl.keystore.location": keys,
            "ssl.keystore.password": PASSWORD,
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{login} required user_{USER}="{PASSWORD}";'
            ),
        }

    def start(self):
        log = self.folder / "broker.log"
        with log.open("ab") as output:
            command = [*self._java, "kafka.Kafka", self._properties]
            self.process = subprocess.Popen(command, stdout=output, stderr=output, cwd=self.folder)
        deadline = time.monotonic() + 300
        while not self._answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Kafka did not start on {self.address}:\n{log.read_text()}")
            time.sleep(0.2)

    def _answers(self):
        api_versions = bytes.fromhex("0000000a 0012 0000 00000001 ffff")
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=5) as connection:
                connection.sendall(api_versions)
                return bool(connection.recv(4))
        except OSError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


def main():
    if missing := missing_tools():
        sys.exit(f"Kafka needs Java 17 or later and Maven. Not found: {', '.join(missing)}.")
    try:
        socket.create_server(("127.0.0.1", 9092)).close()
    except OSError:
        sys.exit("Port 9092 is taken. Is Kafka already running?")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory() as folder, Broker(folder, 9092) as broker:
            print(f"Kafka is on {broker.address}. Ctrl-C stops it and drops its data.", flush=True)
            sys.exit(broker.process.wait())
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
