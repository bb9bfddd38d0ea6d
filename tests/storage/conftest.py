import contextlib
import json
import shutil
import socket
import subprocess
import uuid

import pytest
import requests
from click.testing import CliRunner
from services import require
from support import wait_for

from howdah.cli.fs import command

SERVICES = ("master", "volume", "filer", "s3")
BUCKET = "howdah-test"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture
def fs():
    """Runs `howdah fs` in this process, and checks its exit status unless that is given as None."""

    def run(*arguments, status=0, input=None):
        result = CliRunner().invoke(command, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert status is None or result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def closed_port():
    """Held, so that nothing else can listen on it, but refusing every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    """A SeaweedFS on loopback. The key "test" may do anything, and "reader" may only read."""
    weed = shutil.which("weed")
    require(weed, "needs SeaweedFS's weed on PATH, as an S3 server")
    folder = tmp_path_factory.mktemp("seaweedfs")
    rights = {"test": ["Admin", "Read", "List", "Write"], "reader": ["Read", "List"]}
    identities = [
        {"name": name, "actions": actions, "credentials": [{"accessKey": name, "secretKey": f"{name}-secret"}]}
        for name, actions in rights.items()
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    names = [f"{service}.port{kind}" for service in SERVICES for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [weed, "server", "-s3", "-dir=.", "-s3.config=s3.json", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += ["-master.telemetry=false", "-s3.port.iceberg=0", "-volume.max=100", "-volume.minFreeSpace=0"]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-master.peers=none"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"

    def has_bucket():
        assert server.poll() is None, (folder / "log").read_text()
        with contextlib.suppress(requests.ConnectionError):
            requests.get(endpoint, timeout=60)
            probe = f"http://127.0.0.1:{ports['filer.port']}/buckets/{BUCKET}/ready"
            return requests.put(probe, data=b"ready" * 1000, timeout=60).ok

    with open(folder / "log", "wb") as log:
        server = subprocess.Popen(command, cwd=folder, env={"HOME": str(folder)}, stdout=log, stderr=log)
    try:
        wait_for(has_bucket, 120)
        yield endpoint
    finally:
        server.kill()
        server.wait()


@pytest.fixture
def s3_folder(s3_endpoint, isolated, monkeypatch):
    """The URI of an unused prefix, with the AWS variables set to reach it."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    return f"s3://{BUCKET}/{uuid.uuid4().hex[:12]}"
