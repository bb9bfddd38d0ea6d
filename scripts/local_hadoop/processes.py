"""Recognise and end a cluster's own processes, through Linux's /proc. Nothing is ever matched by name."""

import os
import signal
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .common import ClusterError
from .state import Cluster, Process


def identify(pid: int) -> Process | None:
    """Return None once the process has ended and released its ports."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, threads, start_ticks = fields[0], int(fields[17]), fields[19]
    if state in "ZX" and threads <= 1:
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return Process(pid, f"{boot}/{start_ticks}")


def is_running(process: Process) -> bool:
    return identify(process.pid) == process


def kill(processes: Iterable[Process]) -> None:
    """Return once they are gone. There is no orderly shutdown, because a cluster's data is never used again."""
    running = list(filter(is_running, processes))
    for process in running:
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)
    deadline = time.monotonic() + 30
    while running := list(filter(is_running, running)):
        if time.monotonic() > deadline:
            raise ClusterError(f"Process {running[0].pid} was killed but has not ended.")
        time.sleep(0.05)


def kill_containers(cluster: Cluster) -> None:
    """Containers outlive their NodeManager. Call this once it is dead, or it will start more."""
    time.sleep(0.3)  # A container that was just launched has yet to set its environment.
    while containers := _containers(cluster):
        kill(containers)


def _containers(cluster: Cluster) -> list[Process]:
    # YARN gives each container this variable, and the container's children inherit it.
    mark = b"\0LOCAL_DIRS=" + os.fsencode(cluster.data_dir) + b"/"
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(FileNotFoundError, PermissionError, ProcessLookupError):
            process = identify(int(folder.name))
            if process and mark in b"\0" + (folder / "environ").read_bytes():
                found.append(process)
    return found
