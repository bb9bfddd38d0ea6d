"""Results as Markdown and JSON, both written as they come, so that an interrupted run leaves its figures."""

import json
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

import psutil

from benchmarks.measure import Timing

PACKAGES = ("howdah", "polars", "pyspark", "dask", "mrjob")


class Report:
    def __init__(self, command: str, json_file: Path | None = None) -> None:
        self.json_file = json_file
        self.about = {"command": command, "machine": machine(), "versions": versions()}
        self.columns: Sequence[str] = ()
        self.rows: list[dict[str, object]] = []
        self.goals: list[dict[str, object]] = []
        self.notes: list[str] = []
        self.write(f"`{command}`\n\nMachine: {self.about['machine']}\n\nVersions: {self.about['versions']}")

    def table(self, *columns: str) -> None:
        self.columns = columns
        self.write(f"\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")

    def row(self, label: str, cells: Mapping[str, Timing | float | str]) -> None:
        """Add to the latest table. Cells are named by their column, and a number is a ratio."""
        plain = {name: asdict(cell) if isinstance(cell, Timing) else cell for name, cell in cells.items()}
        self.rows.append({self.columns[0]: label, **plain})
        shown = (cells.get(column, "-") for column in self.columns[1:])
        texts = [f"{cell:.2f}x" if isinstance(cell, float) else str(cell) for cell in shown]
        self.write(f"| {' | '.join([label, *texts])} |")

    def goal(self, claim: str, measured: str, met: bool) -> None:
        self.goals.append({"goal": claim, "measured": measured, "met": met})
        self.write(f"\nGoal {'met' if met else 'MISSED'}: {claim}. Measured: {measured}.")

    def note(self, text: str) -> None:
        self.notes.append(text)
        self.write(f"\n{text}")

    def write(self, markdown: str) -> None:
        print(markdown, flush=True)
        if self.json_file:
            results = {**self.about, "rows": self.rows, "goals": self.goals, "notes": self.notes}
            self.json_file.write_text(json.dumps(results, indent=1) + "\n")


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = model[1] if model else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}"


def versions() -> str:
    found = [f"Python {platform.python_version()}"]
    for package in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found.append(f"{package} {metadata.version(package)}")
    if shutil.which("java"):
        found += subprocess.run(["java", "--version"], capture_output=True, text=True).stdout.splitlines()[:1]
    return ", ".join(found)
