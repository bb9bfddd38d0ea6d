"""Word counts that meet trouble. Each is untroubled on the local runner."""

import ctypes
import os
import signal
import time

import howdah


def on_cluster():
    return "CONTAINER_ID" in os.environ


class Count(howdah.Job):
    def map(self, offset, line):
        for word in line.split():
            self.count("words", "seen")
            self.before(word)
            yield word, 1

    def reduce(self, word, counts):
        self.count("words", "distinct")
        self.before(word)
        yield word, sum(counts)

    def before(self, word):
        pass


class Picky(Count):
    def before(self, word):
        if word == "bad":
            raise ValueError("not that word")


class Killed(Count):
    """One attempt at a map loses its JVM, and one at the reduce loses its Python. Each leaves a mark."""

    marks = howdah.Option("")

    def before(self, word):
        mark = f"{self.marks}/killed-{self.task.id[0]}"
        if on_cluster() and word == "mid" and not os.path.exists(mark):
            open(mark, "w").close()
            os.kill(os.getppid() if self.task.id.startswith("m") else os.getpid(), signal.SIGKILL)


class Slow(Count):
    def before(self, word):
        if word == "slow" and self.task.id.startswith("m"):
            ctypes.PyDLL(None).sleep(60)  # It holds the interpreter's lock, so no thread can run.


class Straggler(Count):
    def before(self, word):
        if on_cluster() and word == "mid" and self.task.id.startswith("m") and self.task.attempt == 0:
            time.sleep(3600)


class Gated(Count):
    """Says that it has started, and then waits for a file. The test cluster's node is this machine."""

    gate = howdah.Option("")

    def map_setup(self):
        open(self.gate + ".reached", "w").close()
        while not os.path.exists(self.gate):
            time.sleep(0.1)


class Crashing(Count):
    def before(self, word):
        ctypes.string_at(0)


class Greedy(Count):
    def before(self, word):
        self.hoard = b"x" * (900 << 20)
        time.sleep(3600)
