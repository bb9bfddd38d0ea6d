"""A real Hadoop cluster that lasts as long as a suite."""

import json
import os
import shlex
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from benchmarks import ROOT, BenchmarkError
from benchmarks.measure import Bench, log
from benchmarks.process import Command

USER = "alice"


@contextmanager
def running(bench: Bench, *options: str) -> Iterator[dict[str, str]]:
    """Gives the variables of `scripts/cluster start`, and those that make a client act as an ordinary user."""
    script: Command = [sys.executable, ROOT / "scripts" / "cluster"]
    with bench.temporary() as folder:
        log("starting a cluster")
        try:
            said = call([*script, "start", "--dir", Path(folder, "cluster"), *options])
            found = dict(word.split("=", 1) for word in shlex.split(said))
            yield {**found, "HADOOP_USER_NAME": USER, "JAVA_HOME": found["CLUSTER_JAVA_HOME"]}
        finally:
            call([*script, "stop", "--dir", Path(folder, "cluster")])


def wait_until_idle(cluster: Mapping[str, str]) -> None:
    """An application master keeps its container for five seconds after its job, which would delay the next."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(600):
        with opener.open(cluster["RESOURCEMANAGER_URL"] + "/ws/v1/cluster/metrics", timeout=60) as answer:
            if not json.load(answer)["clusterMetrics"]["containersAllocated"]:
                return
        time.sleep(0.2)
    raise BenchmarkError("the cluster is still busy two minutes after a job")


def call(command: Command, env: Mapping[str, str] | None = None) -> str:
    done = subprocess.run(command, env={**os.environ, **(env or {})}, capture_output=True, text=True)
    if done.returncode:
        raise BenchmarkError(f"{shlex.join(map(str, command))} failed:\n{done.stderr[-3000:]}")
    return done.stdout
