"""Two runs side by side."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from howdah.counters import Counters
from howdah.history.report import Report

_RESOURCES = {
    "cpu_seconds": "CPU time",
    "peak_physical_bytes": "Peak physical memory",
    "peak_virtual_bytes": "Peak virtual memory",
    "heap_bytes": "JVM heap",
    "disk_bytes": "Disk I/O",
    "network_bytes_estimate": "Network (estimate)",
}


class Row(NamedTuple):
    name: str
    unit: str
    """"seconds", "size" or "number"."""
    first: float | None
    second: float | None

    @property
    def change(self) -> str:
        if not self.first or self.second is None or self.first == self.second:
            return ""
        ratio = self.second / self.first
        return f"{ratio:,.1f}×" if ratio >= 2 else f"{ratio - 1:+.1%}".replace("-", "−")


def figures(first: Report, second: Report) -> Iterator[tuple[str, list[Row]]]:
    """Rows, under their headings."""
    rows = [Row("Time", "seconds", first.run.seconds, second.run.seconds)]
    for field, name in _RESOURCES.items():
        values = getattr(first.resources, field), getattr(second.resources, field)
        if values != (None, None):
            rows.append(Row(name, "seconds" if field == "cpu_seconds" else "size", *values))
    yield "Resource use", rows
    one, other = first.run.counters, second.run.counters
    for group, names in Counters.total([one, other]).in_order():
        yield group, [Row(name, "number", one[group].get(name), other[group].get(name)) for name in names]


def differences(first: Report, second: Report) -> list[tuple[str, str | None, str | None]]:
    """Of inputs, options and settings."""
    one, other = _settings(first), _settings(second)
    return [(name, one.get(name), other.get(name)) for name in {**one, **other} if one.get(name) != other.get(name)]


def _settings(report: Report) -> dict[str, str]:
    plan = report.run.plan
    found = {f"Input {name}".strip(): "\n".join(paths) for name, paths in plan.get("inputs", {}).items()}
    for number, step in enumerate(plan.get("steps", ()), 1):
        own = {"Job": step["class"], "Reducers": str(step["reducers"]), **step["options"], **step["conf"]}
        found |= {name if number == 1 else f"{name} (step {number})": value for name, value in own.items()}
    return found
