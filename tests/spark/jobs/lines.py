"""Jobs that show what an executor does. They are apart from the tests, since executors have no pytest."""

import os
import time
from pathlib import Path

import polars as pl

import howdah


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)


class InOrder(howdah.Job):
    """Its first map ends last, and its runs are longer than a block."""

    def map(self, offset, line):
        if line.startswith("0 "):
            time.sleep(3)
            print("printed by a map")
            os.write(1, b"\0\0\0\xff\n")
        self.count("lines", "seen")
        yield len(line) % 2, line

    def reduce(self, parity, lines):
        for line in lines:
            yield parity, line


class Surroundings(howdah.Job):
    def map(self, offset, line):
        yield hash(line), (pl.thread_pool_size(), len(self.conf["service.password"]), howdah.__file__)


class Gated(howdah.Job):
    """Three maps run at once, and so on three executors. Reduces wait for the file `open`."""

    def map_setup(self):
        self.mark("map")
        wait_until(lambda: len(list(Path(self.conf["gate"]).glob("map-*"))) >= int(self.conf.get("together", 1)))

    def map(self, offset, line):
        self.count("lines", "seen")
        yield int(line) % 20, int(line)

    def reduce_setup(self):
        self.mark("reduce")
        wait_until(Path(self.conf["gate"], "open").exists)

    def reduce(self, key, numbers):
        self.count("keys", "seen")
        yield key, list(numbers)

    def mark(self, phase):
        Path(self.conf["gate"], f"{phase}-{os.getpid()}").touch()


class Numbers(howdah.Job):
    def map(self, offset, line):
        Path(self.conf["gate"], f"map-{os.getpid()}").touch()
        if line == "crash":
            os._exit(9)
        yield "total", int(line)

    reduce = howdah.Sum
