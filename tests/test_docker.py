"""The compose file's own commands, run outside Docker."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import yaml

from fengxiang.export.bundle import STARTER, Bundle

from .broker import free_port
from .made import SAMPLE

DOCKER = Path(__file__).parents[1] / "docker"
SERVICES = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]


def test_ports_are_on_loopback():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert len(ports) == 3 and all(port.startswith("127.0.0.1:") for port in ports)


def test_the_services_run(broker, tmp_path):
    outside = {
        "/bundle": str(tmp_path / "bundle"),
        "/sample": str(SAMPLE),
        "/recipe.toml": str(DOCKER / "recipe.toml"),
        "kafka:19092": broker.address,
        "0.0.0.0": "127.0.0.1",
        "8400": str(free_port()),
        "$$": "$",
    }

    def moved(words):
        for old, new in outside.items():
            words = [word.replace(old, new) for word in words]
        return words

    def command(name):
        return moved(SERVICES[name].get("entrypoint", ["fengxiang"]) + SERVICES[name]["command"])

    given = SERVICES["worker-1"]["environment"]
    env = os.environ | dict(zip(given, moved(list(given.values())), strict=True))
    env["FENGXIANG_STATE"] = str(tmp_path / "state")
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    for name in ("bundle", "feed"):
        subprocess.run(command(name), env=env, check=True)
    # The candidate learns from the same messages as the live model, so either may win.
    status = subprocess.run(command("retrain"), env=env).returncode
    promoted = Bundle.open(tmp_path / "bundle").version != Bundle.open(STARTER).version
    assert status == (0 if promoted else 5)

    worker = subprocess.Popen(command("worker-1"), env=env)
    try:
        check = moved(SERVICES["worker-1"]["healthcheck"]["test"][1:])
        while subprocess.run(check, env=env, capture_output=True).returncode:
            assert worker.poll() is None
            time.sleep(1)
    finally:
        worker.send_signal(signal.SIGTERM)
    assert worker.wait(120) == 0
