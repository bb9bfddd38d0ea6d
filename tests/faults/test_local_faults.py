"""Seeded faults in real runs. The output is whole and right, or the run fails clearly and the earlier one is whole.

A few trials run by default, and 512 with --matrix.
"""

import collections
import contextlib
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support import WordCount, is_alive, wait_for, write

import howdah

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="kills processes and mounts small disks")

# Howdah's own command line, in a process that kills itself just before its Nth change to the output's surroundings.
PROGRAM = """if True:
    import itertools, os, signal, sys
    fatal, changes = int(sys.argv.pop(1)), itertools.count(1)
    def watch(event, details):
        if event in ("os.mkdir", "os.rename", "os.chmod", "os.remove", "os.rmdir", "open"):
            is_ours = ".howdah-" in str(details) or event in ("os.remove", "os.rmdir")
            if is_ours and next(changes) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
    if fatal:
        sys.addaudithook(watch)
    from howdah.cli import main
    main()
"""
MARK = "HOWDAH_FAULT_TRIAL"


class Trial:
    def __init__(self, folder, seed, stack):
        self.random, self.folder, self.stack = random.Random(seed), folder, stack
        self.scratch, self.disk = folder / "scratch", folder / "disk"
        self.output = self.disk / "out"
        self.scratch.mkdir()
        self.disk.mkdir()
        words = [f"w{self.random.randrange(9000)}" for _ in range(60_000)]
        self.input = write(folder / "in", "".join(" ".join(words[at : at + 10]) + "\n" for at in range(0, 60_000, 10)))
        self.expected = sorted(f"{word}\t{count}" for word, count in collections.Counter(words).items())
        self.earlier = None

    def write_earlier_output(self):
        WordCount().run(write(self.folder / "earlier", "earlier\n"), self.output, reducers=2)
        self.earlier = ["earlier\t1"]

    def start(self, fatal_change=0):
        settings = {
            "mapred.max.split.size": 50_000,
            "howdah.shuffle.buffer.bytes": 100_000,
            "howdah.scratch.dir": self.scratch,
        }
        command = [sys.executable, "-c", PROGRAM, str(fatal_change), "run", "wordcount", self.input, self.output]
        command += ["--workers=2", "--reducers=3", *(f"-D{key}={value}" for key, value in settings.items())]
        command += ["--overwrite"] if self.earlier else []
        run = psutil.Popen(command, stderr=subprocess.PIPE, text=True, env={**os.environ, MARK: str(self.folder)})
        self.stack.callback(run.communicate)
        self.stack.callback(lambda: run.poll() is None and run.kill())
        return run

    def spills(self):
        return [Path(folder, name) for folder, _, names in os.walk(self.scratch) for name in names if "spill" in name]

    def wait_a_while(self, run):
        """Until a random moment, which is usually after work has begun."""
        wanted = self.random.randrange(-3, 22)
        wait_for(lambda: run.poll() is not None or len(self.spills()) >= wanted)
        time.sleep(self.random.uniform(0, 0.3 if wanted <= 0 else 0.03))

    def mount_small_disk(self, folder):
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "none", folder], capture_output=True).returncode:
            pytest.skip("mounting a small disk needs root")
        self.stack.callback(subprocess.run, ["umount", "--lazy", folder], check=True)

    def fill(self, folder, leaving):
        write(folder / "filler", bytes(max(0, psutil.disk_usage(str(folder)).free - leaving)))

    def published(self):
        if not self.output.exists():
            return None
        assert (self.output / "_SUCCESS").stat().st_size
        return sorted(line for part in self.output.glob("part-*") for line in part.read_text().splitlines())

    def processes(self):
        found = psutil.process_iter(["environ"])
        return [each for each in found if (each.info["environ"] or {}).get(MARK) == str(self.folder) and is_alive(each)]

    def judge(self, *runs):
        messages = [run.communicate(timeout=120)[1] for run in runs]
        statuses = [run.returncode for run in runs]
        for status, message in zip(statuses, messages, strict=True):
            assert "Traceback" not in message
            assert status in (0, -signal.SIGKILL) or "Error: " in message
        wait_for(lambda: not self.processes(), 20)
        if -signal.SIGKILL in statuses:
            assert self.published() in (self.expected, self.earlier, None)
            self.start_the_next_run()
            assert self.published() in (self.expected, self.earlier)
        else:
            assert self.published() == (self.expected if 0 in statuses else self.earlier), messages
        assert {path.name for path in (*self.scratch.iterdir(), *self.disk.iterdir())} <= {"out", "filler"}
        return statuses

    def start_the_next_run(self):
        class Fails(howdah.Job):
            def map(self, offset, line):
                raise ValueError

        for folder in (*self.scratch.iterdir(), *self.disk.glob(".*")):
            os.utime(folder, (0, 0))  # One killed before it marked its folder is given a minute.
        with pytest.raises(howdah.JobFailed):
            Fails().run(self.input, self.output, overwrite=True, conf={"howdah.scratch.dir": self.scratch})


def kill_workers(trial):
    run = trial.start()
    for _ in range(trial.random.randrange(1, 3)):
        trial.wait_a_while(run)
        with contextlib.suppress(psutil.NoSuchProcess, IndexError):
            trial.random.choice(run.children()).kill()
    assert trial.judge(run) == [0]


def kill_driver(trial):
    run = trial.start()
    trial.wait_a_while(run)
    with contextlib.suppress(psutil.NoSuchProcess):
        run.kill()
    trial.judge(run)


def kill_driver_in_the_commit(trial):
    trial.judge(trial.start(fatal_change=trial.random.choice([*range(1, 4), *range(28, 75)])))


def fill_scratch_disk(trial):
    trial.mount_small_disk(trial.scratch)
    trial.fill(trial.scratch, leaving=trial.random.choice([0, 8000, trial.random.randrange(1_500_000)]))
    trial.judge(trial.start())


def fill_output_disk(trial):
    trial.mount_small_disk(trial.disk)
    if trial.earlier:
        trial.write_earlier_output()
    trial.fill(trial.disk, leaving=trial.random.randrange(110_000))
    trial.judge(trial.start())


def damage_a_spill(trial):
    run = trial.start()
    trial.wait_a_while(run)
    with (
        contextlib.suppress(OSError, IndexError, ValueError),
        open(trial.random.choice(trial.spills()), "r+b") as spill,
    ):
        at = spill.seek(trial.random.randrange(spill.seek(0, os.SEEK_END)))
        trial.random.choice([lambda: spill.truncate(at), lambda: spill.write(b"\x55\xaa\x55")])()
    trial.judge(run)


def change_the_input(trial):
    run = trial.start()
    wait_for(lambda: run.poll() is not None or trial.spills())
    trial.wait_a_while(run)
    size = trial.input.stat().st_size
    with open(trial.input, "r+b") as file:
        file.seek(trial.random.randrange(size + 1))
        trial.random.choice([lambda: file.write(b"changed"), file.truncate, trial.input.unlink])()
    trial.judge(run)


def two_runs(trial):
    first = trial.start()
    time.sleep(trial.random.choice([0, 0, trial.random.random()]))
    statuses = trial.judge(first, trial.start())
    assert statuses.count(0) >= 1 if trial.earlier else statuses.count(0) == 1


FAULTS = [
    kill_workers,
    kill_driver,
    kill_driver_in_the_commit,
    fill_scratch_disk,
    fill_output_disk,
    damage_a_spill,
    change_the_input,
    two_runs,
]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.matrix) for seed in range(2, 64))])
def test_nothing_is_lost(fault, seed, tmp_path):
    with contextlib.ExitStack() as stack:
        trial = Trial(tmp_path, f"{fault.__name__} {seed}", stack)
        if seed % 4:
            trial.write_earlier_output()
        fault(trial)
