"""Sizing containers, and their JVMs, which only carry blocks and so can be small and quick to start."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from howdah.conf import Configuration, Layer, keys
from howdah.errors import UsageError
from howdah.runners.memory import buffer_bytes
from howdah.runners.runner import Capacity
from howdah.units import GIB, MIB

_JVM_MB = 512
_HEAP_MB = 256
_SORT_MB = 16, 160
_MASTER_MB = 1024
_TASKS_PER_MASTER_GB = 4000
# A container takes seconds to start, which less input than this does not repay.
_LEAST_TASK_BYTES = 32 * MIB
_LEAST_SPLIT_OF_BLOCKS = 128 * MIB
_UNKNOWN_SLOTS = 16
# These JVMs live for seconds. The optimising compiler, the verifier and collections for class data would only delay
# them. The last two flags shrink reserved address space, which many clusters limit.
QUICK_JVM = (
    "-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote "
    "-Xshare:auto -XX:MetaspaceSize=128m -XX:CompressedClassSpaceSize=128m -XX:ReservedCodeCacheSize=64m"
)


def container_mb(conf: Configuration, phase: str) -> int:
    """A site's sizes suit Java tasks, so only the user's own count."""
    key = f"mapreduce.{phase}.memory.mb"
    if keys.MEMORY in conf or conf.layer(key) <= Layer.SITE_FILE:
        return math.ceil(conf.size(keys.MEMORY, GIB) / MIB) + _JVM_MB
    if conf.integer(key) < _JVM_MB + 256:
        raise UsageError(f"{conf.describe(key)} is too little: Python and a JVM need {_JVM_MB + 256} together.")
    return conf.integer(key)


def capacity(conf: Configuration, metrics: Mapping[str, Any], input_bytes: int, block_bytes: int) -> Capacity:
    """Input that the cluster can take in one wave is cut evenly. More is cut at blocks, so that maps lie on them."""
    sizes = [container_mb(conf, phase) for phase in ("map", "reduce")]
    slots = _UNKNOWN_SLOTS
    if metrics:
        slots = min((metrics["totalMB"] - _MASTER_MB) // max(sizes), metrics["totalVirtualCores"] - 1)
    slots = max(1, min(slots, input_bytes // _LEAST_TASK_BYTES))
    split = block_bytes and block_bytes * math.ceil(_LEAST_SPLIT_OF_BLOCKS / block_bytes)
    buffer = buffer_bytes(conf, (min(sizes) - _JVM_MB) * MIB)
    return Capacity(slots, buffer, split if input_bytes > slots * split else 0)


def settings(conf: Configuration, tasks: int, map_output_bytes: int) -> dict[str, object]:
    """`map_output_bytes` is a guess for one task. One that is too low costs the JVM a merge."""
    master_mb = _MASTER_MB * (1 + tasks // _TASKS_PER_MASTER_GB)
    task_jvm = f"{QUICK_JVM} -Xms{_HEAP_MB}m -Xmx{_HEAP_MB}m -Xmn48m"
    chosen: dict[str, object] = {
        "yarn.app.mapreduce.am.resource.mb": master_mb,
        "yarn.app.mapreduce.am.command-opts": f"{QUICK_JVM} -Xms256m -Xmn128m -Xmx{master_mb * 5 // 8}m",
        "mapreduce.map.java.opts": task_jvm,
        "mapreduce.reduce.java.opts": task_jvm,
        "mapreduce.task.io.sort.mb": max(_SORT_MB[0], min(_SORT_MB[1], map_output_bytes // MIB)),
        "mapreduce.map.sort.spill.percent": 0.95,
    }
    # A job's heap and sort buffer were chosen for Java's records, and are not passed on. The master's are.
    chosen |= {key: conf[key] for key in chosen if key.startswith("yarn.") and conf.layer(key) > Layer.SITE_FILE}
    heartbeat = "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms"
    chosen[heartbeat] = conf.get(heartbeat, 250)
    return chosen | {f"mapreduce.{phase}.memory.mb": container_mb(conf, phase) for phase in ("map", "reduce")}
