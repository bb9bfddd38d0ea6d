"""A real standalone Spark on loopback: a master and two workers. The tests use it too.

`python -m benchmarks.spark_cluster FOLDER` keeps one running until it is interrupted.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import BenchmarkError
from benchmarks.contenders import package_folder

WORKERS = 2
_PATIENCE = 300
_DAEMON_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dspark.master.rest.enabled=false"


class SparkCluster:
    """All that it knows is in its folder, so another process can use a running one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._facts = json.loads((folder / "cluster.json").read_bytes())
        self.url = f"spark://127.0.0.1:{self._facts['port']}"
        self._started: list[subprocess.Popen[bytes]] = []

    def state(self) -> dict[str, Any]:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self._facts['ui']}/json/", timeout=60) as answer:
            return dict(json.load(answer))

    def start_master(self) -> None:
        self._start("master.Master", "--port", self._facts["port"], "--webui-port", self._facts["ui"])

    def start_worker(self) -> subprocess.Popen[bytes]:
        work = self.folder / f"worker-{os.urandom(3).hex()}"
        sizes = "--cores", self._facts["cores"], "--memory", "4g"
        return self._start("worker.Worker", *sizes, "--webui-port", 0, "--work-dir", work, self.url)

    def wait_for_workers(self, count: int) -> None:
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            with contextlib.suppress(OSError, ValueError):
                if self.state()["aliveworkers"] == count:
                    return
            time.sleep(0.2)
        raise BenchmarkError(f"Spark does not have {count} workers: see {self.folder / 'daemons.log'}")

    def stop(self) -> None:
        """Whatever this object started. A worker takes its executors with it."""
        while self._started:
            with self._started.pop() as process:
                process.terminate()

    def _start(self, name: str, *arguments: object) -> subprocess.Popen[bytes]:
        home = package_folder("pyspark")
        env = {
            "PATH": os.environ["PATH"],
            "JAVA_HOME": os.environ.get("JAVA_HOME", ""),
            "TMPDIR": str(self.folder),
            "SPARK_HOME": str(home),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(self.folder / "local"),
            "SPARK_DAEMON_JAVA_OPTS": _DAEMON_OPTIONS,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        command = [home / "bin/spark-class", f"org.apache.spark.deploy.{name}", "--host", "127.0.0.1", *arguments]
        with (self.folder / "daemons.log").open("ab") as log:
            process = subprocess.Popen(list(map(str, command)), env=env, stdout=log, stderr=log, cwd=self.folder)
        self._started.append(process)
        return process


@contextlib.contextmanager
def running(folder: Path, cores_each: int = 1) -> Iterator[SparkCluster]:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cluster.json").write_text(json.dumps({"port": free_port(), "ui": free_port(), "cores": cores_each}))
    cluster = SparkCluster(folder)
    try:
        cluster.start_master()
        cluster.wait_for_workers(0)
        for _ in range(WORKERS):
            cluster.start_worker()
        cluster.wait_for_workers(WORKERS)
        yield cluster
    finally:
        cluster.stop()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), running(Path(sys.argv[1]).absolute()) as started:
        print(started.url, flush=True)
        signal.pause()
