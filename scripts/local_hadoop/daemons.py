"""Launch the five daemons, and tell when each is ready."""

import json
import os
import subprocess
import time
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from typing import Any

from .common import ClusterError
from .processes import identify, is_running
from .state import SUPERUSER, Cluster, Process

LAUNCHERS = {
    "namenode": "hdfs",
    "datanode": "hdfs",
    "resourcemanager": "yarn",
    "nodemanager": "yarn",
    "historyserver": "mapred",
}
# The others start faster without the optimising compiler, but these two carry the data that benchmarks time.
CARRY_DATA = ("datanode", "nodemanager")
READY_SECONDS = 300


def format_namenode(cluster: Cluster) -> None:
    if _spawn(cluster, "namenode", "-format", "-nonInteractive").wait():
        raise ClusterError(f"The NameNode could not be formatted. {_log_tail(cluster, 'namenode')}")


def launch(cluster: Cluster, name: str) -> None:
    pid = _spawn(cluster, name).pid
    cluster.daemons[name] = identify(pid) or Process(pid, "ended at once")
    cluster.save()


def dead_daemons(cluster: Cluster) -> list[str]:
    return [name for name in LAUNCHERS if name not in cluster.daemons or not is_running(cluster.daemons[name])]


def wait_until_ready(cluster: Cluster) -> None:
    checks: dict[str, Callable[[Cluster], bool]] = {
        "namenode": _hdfs_is_writable,
        "nodemanager": _node_is_registered,
        "historyserver": _history_is_served,
    }
    deadline = time.monotonic() + READY_SECONDS
    for name, check in checks.items():
        while not _passes(check, cluster):
            if dead := dead_daemons(cluster):
                raise ClusterError(f"The {dead[0]} has exited. {_log_tail(cluster, dead[0])}")
            if time.monotonic() > deadline:
                raise ClusterError(f"The {name} was not ready in {READY_SECONDS} s. {_log_tail(cluster, name)}")
            time.sleep(0.25)


def call(url: str, method: str = "GET") -> Any:
    """Call a daemon's JSON interface, never through a proxy."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    request = urllib.request.Request(url, method=method, headers={"Accept": "application/json"})
    with opener.open(request, timeout=60) as response:
        return json.loads(response.read() or "null")


def _passes(check: Callable[[Cluster], bool], cluster: Cluster) -> bool:
    try:
        return check(cluster)
    except (OSError, HTTPException, LookupError, ValueError):  # A daemon that is starting gives partial answers.
        return False


def _hdfs_is_writable(cluster: Cluster) -> bool:
    info = call(f"{cluster.url('namenode')}/jmx?qry=Hadoop:service=NameNode,name=NameNodeInfo")["beans"][0]
    return not info["Safemode"] and info["Free"] > 0


def _node_is_registered(cluster: Cluster) -> bool:
    # After a restart the ResourceManager still lists the old node, so ask the new one first.
    call(f"{cluster.url('nodemanager')}/ws/v1/node/info")
    return bool(call(f"{cluster.url('resourcemanager')}/ws/v1/cluster/metrics")["clusterMetrics"]["totalMB"])


def _history_is_served(cluster: Cluster) -> bool:
    return "jobs" in call(f"{cluster.url('historyserver')}/ws/v1/history/mapreduce/jobs")


def _spawn(cluster: Cluster, name: str, *arguments: str) -> subprocess.Popen[bytes]:
    with (cluster.log_dir / f"{name}.log").open("ab") as log:
        return subprocess.Popen(
            [cluster.hadoop_home / "bin" / LAUNCHERS[name], name, *arguments],
            cwd=cluster.dir,
            env=_environment(cluster, name),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            umask=0o022,
        )


def _environment(cluster: Cluster, name: str) -> dict[str, str]:
    """Nothing is inherited, so the caller's Python packages and credentials cannot reach a task."""
    # The user is a property, not a variable, because Hadoop 2 hands a NodeManager's variables to its containers.
    options = f"-Xms64m -Xmx768m -XX:+UseSerialGC -XX:-UsePerfData -DHADOOP_USER_NAME={SUPERUSER}"
    options += f" -Djava.io.tmpdir={cluster.data_dir / 'tmp'}"  # A killed JVM leaves its temporary files.
    return {
        "PATH": f"{cluster.python_dir / 'bin'}{os.pathsep}/usr/bin{os.pathsep}/bin",
        "LANG": "C.UTF-8",
        "HADOOP_CONF_DIR": str(cluster.conf_dir),
        "HADOOP_OPTS": options if name in CARRY_DATA else f"{options} -XX:TieredStopAtLevel=1",
    }


def _log_tail(cluster: Cluster, name: str) -> str:
    log = cluster.log_dir / f"{name}.log"
    return "\n".join([f"The end of {log}:", *log.read_text(errors="replace").splitlines()[-30:]])
