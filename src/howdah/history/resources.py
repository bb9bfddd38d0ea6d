"""What a run cost, from its counters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from howdah import counters
from howdah.history.records import RunRecord
from howdah.units import format_size

HEAP_BYTES = counters.FRAMEWORK, "Total committed heap usage (bytes)"
_ONE_MACHINE = ("local", "inline")


class Figure(NamedTuple):
    name: str
    value: str
    note: str


class ResourceUse(NamedTuple):
    cpu_seconds: float
    peak_physical_bytes: int
    peak_virtual_bytes: int
    heap_bytes: int | None
    """None where no JVM ran."""
    disk_bytes: int
    network_bytes_estimate: int | None
    """None for a run that stayed on one machine."""

    @classmethod
    def of(cls, run: RunRecord) -> ResourceUse:
        totals = run.counters
        hdfs = totals.value(counters.bytes_read("hdfs")) + sum(
            step.counters.value(counters.bytes_written("hdfs")) * step.replicas for step in run.steps
        )
        local = totals.value(counters.bytes_read("file")) + totals.value(counters.bytes_written("file"))
        elsewhere = sum(
            size
            for name, size in totals[counters.FILE_SYSTEM].items()
            if name.endswith(("bytes read", "bytes written")) and not name.startswith(("FILE:", "HDFS:"))
        )
        shuffled = 0 if run.runner in _ONE_MACHINE else totals.value(counters.REDUCE_SHUFFLE_BYTES)
        physical, virtual = (
            max(totals.value(counters.peak_memory(phase, kind)) for phase in ("map", "reduce"))
            for kind in ("physical", "virtual")
        )
        return cls(
            totals.value(counters.CPU_MILLISECONDS) / 1000,
            physical,
            virtual,
            totals.value(HEAP_BYTES) or None,
            hdfs + local,
            hdfs + elsewhere + shuffled or None,
        )

    def figures(self) -> Iterator[Figure]:
        yield Figure("CPU time", format_seconds(self.cpu_seconds), "all tasks")
        if self.peak_physical_bytes:  # Hadoop 2 counts no peaks.
            yield Figure("Peak physical memory", format_size(self.peak_physical_bytes), "largest task")
            yield Figure("Peak virtual memory", format_size(self.peak_virtual_bytes), "largest task")
        if self.heap_bytes is not None:
            yield Figure("JVM heap", format_size(self.heap_bytes), "committed, all tasks")
        yield Figure("Disk I/O", format_size(self.disk_bytes), f"{self.disk_bytes:,} bytes")
        if (network := self.network_bytes_estimate) is not None:
            yield Figure("Network (estimate)", format_size(network), f"{network:,} bytes")


def format_seconds(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.{2 if seconds < 1 else 1}f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
