"""Start, stop and restart a cluster. Commands on one state folder take turns."""

import re
import shutil
import venv
from pathlib import Path

from . import daemons, processes
from .accounts import create_folders
from .common import ClusterError, cache_dir, locked, note
from .conf import choose_ports, write_conf
from .install import install
from .java import find_java
from .state import Cluster, Settings, load

LOCK_FILE = "cluster.lock"


def start(state_dir: Path, settings: Settings) -> Cluster:
    """Return once jobs can run. A running cluster is kept; any other is replaced by an empty one."""
    _check_folder(state_dir)
    with locked(state_dir / LOCK_FILE):
        cluster = load(state_dir)
        if cluster and not daemons.dead_daemons(cluster):
            if settings != cluster.settings:
                raise ClusterError(f"The cluster in {state_dir} runs with {cluster.settings}. Stop it first.")
            daemons.wait_until_ready(cluster)
            create_folders(cluster)  # The start that launched it may have been killed before this step.
            return cluster
        if cluster:
            _kill(cluster)
        # A chosen port looks free until its daemon is up, so clusters start one at a time.
        with locked(cache_dir() / "ports.lock"):
            cluster = _create(state_dir, settings)
            try:
                _boot(cluster)
            except BaseException:
                _kill(cluster)
                raise
        return cluster


def stop(state_dir: Path) -> None:
    """Leave the logs, and free the disk space that the data took."""
    if load(state_dir):
        with locked(state_dir / LOCK_FILE):
            cluster = _existing(state_dir)
            _kill(cluster)
            shutil.rmtree(cluster.data_dir, ignore_errors=True)


def restart_nodemanager(state_dir: Path) -> None:
    """Act as a node that crashed and came back: its containers and their map output are lost."""
    _existing(state_dir)  # Taking the lock would create the folder.
    with locked(state_dir / LOCK_FILE):
        cluster = _existing(state_dir)
        _check_alive(cluster, but="nodemanager")
        processes.kill([cluster.daemons["nodemanager"]])
        processes.kill_containers(cluster)
        daemons.launch(cluster, "nodemanager")
        daemons.wait_until_ready(cluster)


def running(state_dir: Path) -> Cluster:
    cluster = _existing(state_dir)
    _check_alive(cluster)
    return cluster


def _existing(state_dir: Path) -> Cluster:
    cluster = load(state_dir)
    if not cluster:
        raise ClusterError(f"No cluster was started in {state_dir}.")
    return cluster


def _check_alive(cluster: Cluster, but: str = "") -> None:
    if dead := [name for name in daemons.dead_daemons(cluster) if name != but]:
        raise ClusterError(f"Not running: {', '.join(dead)}. The logs are in {cluster.log_dir}.")


def _check_folder(state_dir: Path) -> None:
    # Hadoop puts these paths in URIs, comma lists and shell scripts without quoting them.
    if not re.fullmatch(r"[\w./+-]+", str(state_dir), re.ASCII):
        raise ClusterError(f"Hadoop cannot work in {state_dir}. Give --dir a path with no spaces or punctuation.")
    if state_dir.exists() and not (state_dir / LOCK_FILE).exists() and any(state_dir.iterdir()):
        raise ClusterError(f"{state_dir} holds other files. Give --dir a new or empty folder.")


def _create(state_dir: Path, settings: Settings) -> Cluster:
    java = find_java(settings.version)
    cluster = Cluster(state_dir, settings, install(settings.version), java.home, choose_ports())
    for folder in (cluster.conf_dir, cluster.data_dir, cluster.log_dir, cluster.python_dir):
        shutil.rmtree(folder, ignore_errors=True)
    cluster.log_dir.mkdir()
    (cluster.data_dir / "tmp").mkdir(parents=True)
    write_conf(cluster)
    # An empty environment has no Howdah, even where the base interpreter does.
    venv.create(cluster.python_dir, symlinks=True)
    return cluster


def _boot(cluster: Cluster) -> None:
    note(f"Starting Hadoop {cluster.settings.version} in {cluster.dir}")
    daemons.launch(cluster, "resourcemanager")
    daemons.format_namenode(cluster)
    for name in ("namenode", "datanode", "nodemanager", "historyserver"):
        daemons.launch(cluster, name)
    daemons.wait_until_ready(cluster)
    create_folders(cluster)


def _kill(cluster: Cluster) -> None:
    processes.kill(cluster.daemons.values())
    processes.kill_containers(cluster)
