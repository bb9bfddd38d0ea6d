"""Howdah beside the tools that a user would pick instead. Install the `bench` extra, and a JDK (17+) for the peers.

Method: a time is the wall time of the whole process, start-up included, with bytecode compiled and the input in the
page cache. The contenders take turns, round by round, and the best round of each counts. The output of every run is
compared with the others' as an unordered set of lines (a count and a sum of 64-bit hashes); a difference or a failed
command ends the benchmark with status 1. A missed goal is reported and leaves the status 0. Compare figures only within
one run: the ratios too change with the processor.

Each run is logged to standard error as it ends. Standard output is Markdown, written a row at a time.
"""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class BenchmarkError(Exception):
    """The figures cannot be had, or cannot be trusted."""
