"""Counters, under the names that Hadoop prints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

FILE_SYSTEM = "File System Counters"
JOB = "Job Counters"
FRAMEWORK = "Map-Reduce Framework"
FILE_INPUT = "File Input Format Counters"
FILE_OUTPUT = "File Output Format Counters"
HADOOP_GROUPS = (FILE_SYSTEM, JOB, FRAMEWORK, FILE_INPUT, FILE_OUTPUT)

Name = tuple[str, str]

LAUNCHED_MAPS = JOB, "Launched map tasks"
LAUNCHED_REDUCES = JOB, "Launched reduce tasks"
FAILED_MAPS = JOB, "Failed map tasks"
FAILED_REDUCES = JOB, "Failed reduce tasks"
MILLIS_MAPS = JOB, "Total time spent by all map tasks (ms)"
MILLIS_REDUCES = JOB, "Total time spent by all reduce tasks (ms)"
MAP_INPUT_RECORDS = FRAMEWORK, "Map input records"
MAP_SKIPPED_RECORDS = FRAMEWORK, "Map skipped records"
MAP_OUTPUT_RECORDS = FRAMEWORK, "Map output records"
MAP_OUTPUT_BYTES = FRAMEWORK, "Map output bytes"
MAP_OUTPUT_MATERIALIZED_BYTES = FRAMEWORK, "Map output materialized bytes"
COMBINE_INPUT_RECORDS = FRAMEWORK, "Combine input records"
COMBINE_OUTPUT_RECORDS = FRAMEWORK, "Combine output records"
REDUCE_INPUT_GROUPS = FRAMEWORK, "Reduce input groups"
REDUCE_SHUFFLE_BYTES = FRAMEWORK, "Reduce shuffle bytes"
REDUCE_INPUT_RECORDS = FRAMEWORK, "Reduce input records"
REDUCE_OUTPUT_RECORDS = FRAMEWORK, "Reduce output records"
SPILLED_RECORDS = FRAMEWORK, "Spilled Records"
CPU_MILLISECONDS = FRAMEWORK, "CPU time spent (ms)"
PHYSICAL_MEMORY_BYTES = FRAMEWORK, "Physical memory (bytes) snapshot"
VIRTUAL_MEMORY_BYTES = FRAMEWORK, "Virtual memory (bytes) snapshot"
BYTES_READ = FILE_INPUT, "Bytes Read"
BYTES_WRITTEN = FILE_OUTPUT, "Bytes Written"

_DISPLAY_ORDER = [name for name in list(globals().values()) if type(name) is tuple and len(name) == 2]


def bytes_read(scheme: str) -> Name:
    return FILE_SYSTEM, f"{scheme.upper()}: Number of bytes read"


def bytes_written(scheme: str) -> Name:
    return FILE_SYSTEM, f"{scheme.upper()}: Number of bytes written"


def peak_memory(phase: str, kind: str) -> Name:
    """`phase` is "map" or "reduce"; `kind` is "physical" or "virtual"."""
    return FRAMEWORK, f"Peak {phase.title()} {kind.title()} memory (bytes)"


class Group(dict[str, int]):
    def __missing__(self, name: str) -> int:
        return 0


class Counters(dict[str, Group]):
    """`counters[group][name]`, which is 0 for a counter that was never raised."""

    def __init__(self, groups: Mapping[str, Mapping[str, int]] | None = None) -> None:
        super().__init__({group: Group(values) for group, values in (groups or {}).items()})

    @classmethod
    def total(cls, parts: Iterable[Counters]) -> Counters:
        totals = cls()
        for part in parts:
            totals.merge(part)
        return totals

    def __missing__(self, group: str) -> Group:
        return Group()

    def value(self, name: Name) -> int:
        return self[name[0]][name[1]]

    def add(self, name: Name, amount: int = 1) -> None:
        self.setdefault(name[0], Group())[name[1]] += amount

    def merge(self, other: Mapping[str, Mapping[str, int]]) -> None:
        """Add another task's counters; of two peaks, keep the higher."""
        for group, values in other.items():
            for name, amount in values.items():
                is_peak = group == FRAMEWORK and name.startswith("Peak ")
                self.add((group, name), max(0, amount - self[group][name]) if is_peak else amount)

    def in_order(self) -> Iterator[tuple[str, list[str]]]:
        """Each group with its counters' names, as Hadoop orders them."""
        for group in [group for group in HADOOP_GROUPS if group in self] + sorted(self.keys() - set(HADOOP_GROUPS)):
            known = [name for owner, name in _DISPLAY_ORDER if owner == group and name in self[group]]
            yield group, known + sorted(self[group].keys() - set(known))

    def lines(self) -> Iterator[str]:
        """Laid out as Hadoop prints them at the end of a job."""
        yield f"Counters: {sum(map(len, self.values()))}"
        for group, names in self.in_order():
            yield f"\t{group}"
            yield from (f"\t\t{name}={self[group][name]}" for name in names)
