"""Workers, scripts, notebooks and signals."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
from support import FRAMEWORK, HOWDAH, WordCount, cli, is_alive, text_of, wait_for, write

import howdah

PYTHON = [sys.executable]
posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


class Dies(WordCount):
    deaths = howdah.Option(1)

    def map_cleanup(self):
        self.count("tasks", "finished")
        if self.task.number == 1 and self.task.attempt < self.deaths:
            psutil.Process().kill()


def test_killed_worker_is_retried_and_counted_once(tmp_path):
    write(tmp_path / "in", "a b\nb c\n")
    result = Dies().run(tmp_path / "in", workers=2, conf={"mapred.max.split.size": 4})
    assert list(result) == [("a", 1), ("b", 2), ("c", 1)]
    assert (result.counters["tasks"]["finished"], result.counters[FRAMEWORK]["Map input records"]) == (2, 2)
    assert result.counters["Job Counters"]["Failed map tasks"] == 1
    with pytest.raises(howdah.JobFailed, match="attempt 2, the last"):
        Dies(deaths=9).run(tmp_path / "in", workers=2, conf={"mapred.max.split.size": 4, "mapred.map.max.attempts": 2})


@pytest.fixture
def stuck_run(tmp_path):
    """A run whose two workers have each spilled, started a child, and got stuck inside a call to C."""
    write(tmp_path / "in", "a\nb\n")
    write(
        tmp_path / "job.py",
        """
        import pathlib, re, subprocess, sys, time
        import howdah

        class Stuck(howdah.Job):
            in_c = howdah.Option(True)

            def map(self, offset, line):
                yield from ((number, line) for number in range(5000))
                if self.in_c:
                    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
                pathlib.Path(f"started-{line}").touch()
                re.match("(a+)+$", "a" * 60 + "b") if self.in_c else time.sleep(100)

            def reduce(self, key, values):
                yield key, len(values)
        """,
    )
    (tmp_path / "scratch").mkdir()
    started = []

    def start(*more):
        settings = ["-Dmapred.max.split.size=2", "-Dhowdah.shuffle.buffer.bytes=50000", "-Dhowdah.scratch.dir=scratch"]
        command = [*HOWDAH, "run", "job.py", "in", "out", "--workers=2", *settings, *more]
        driver = psutil.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE)
        started.append(driver)
        wait_for(lambda: len(list(tmp_path.glob("started-*"))) == 2)
        started.extend(driver.children(recursive=True))
        return driver, started[1:]

    yield start
    for process in filter(is_alive, started):
        process.kill()


def leftovers(folder):
    return [*(folder / "scratch").iterdir(), *folder.glob("*out*")]


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_interrupt_leaves_nothing(name, stuck_run, tmp_path):
    driver, children = stuck_run()
    assert len(children) == 4
    assert list((tmp_path / "scratch").rglob("spill-*"))
    driver.send_signal(getattr(signal, name))
    message = driver.communicate(timeout=60)[1]
    assert (driver.returncode, b"Traceback" in message) == (130, False)
    wait_for(lambda: not any(map(is_alive, children)))
    assert leftovers(tmp_path) == []


@posix_only
def test_no_worker_outlives_a_killed_driver_and_the_next_run_clears_up(stuck_run, tmp_path):
    driver, workers = stuck_run("--no-in-c")
    driver.kill()
    driver.communicate()
    wait_for(lambda: not any(map(is_alive, workers)))
    assert len(leftovers(tmp_path)) == 2
    WordCount().run(tmp_path / "in", tmp_path / "out", conf={"howdah.scratch.dir": tmp_path / "scratch"})
    assert leftovers(tmp_path) == [tmp_path / "out"]


def test_script_without_a_guard_runs_its_driver_once(tmp_path):
    write(tmp_path / "in", "1\n2\n3\n")
    write(
        tmp_path / "script.py",
        """
        from dataclasses import dataclass
        import howdah

        print("driver")
        FACTOR = 1

        @dataclass
        class Box:
            number: int

        class Wrap(howdah.Job):
            def map(self, offset, line):
                yield "k", Box(int(line) * FACTOR)

        class Unwrap(howdah.Job):
            def reduce(self, key, boxes):
                yield key, (sum(box.number for box in boxes), boxes[0])

        for FACTOR in (10, 100):
            print(list(howdah.chain(Wrap, Unwrap).run("in", workers=2, conf={"mapred.max.split.size": 2})))
        """,
    )
    assert cli("script.py", command=PYTHON, cwd=tmp_path).stdout.splitlines() == [
        "driver",
        "[('k', (60, Box(number=10)))]",
        "[('k', (600, Box(number=100)))]",
    ]
    assert "if __name__ ==" in cli("run", "script.py", "in", "out", cwd=tmp_path, status=2).stderr


def test_job_in_a_notebook_cell(tmp_path):
    write(tmp_path / "in", "1\nx\n")
    program = """if True:
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        shell.run_cell("import howdah\\nconvert = len")
        shell.run_cell("class Cell(howdah.Job):\\n def map(self, offset, line):\\n  yield convert(line), line")
        shell.run_cell("print(list(Cell().run('in', workers=2)))\\nconvert = int")
        shell.run_cell("try: Cell().run('in', workers=2)\\nexcept howdah.JobFailed as error: print(error)")
    """
    printed = cli("-c", program, command=PYTHON, cwd=tmp_path, env={**os.environ, "IPYTHONDIR": str(tmp_path)}).stdout
    assert printed.startswith("[(1, '1'), (1, 'x')]\n")
    assert "in:2" in printed
    assert "yield convert(line), line" in printed


def test_printing_and_hashes_are_alike_on_both_runners(tmp_path):
    write(tmp_path / "helper.py", "SEPARATOR = '+'")
    write(
        tmp_path / "random.job.py",
        """
        import logging, os
        import howdah
        from helper import SEPARATOR

        print("loading")

        class Noisy(howdah.Job):
            reducers = 3

            def map(self, offset, line):
                print("printed", line)
                os.write(1, b"written\\n")
                logging.info("logged")
                yield line, SEPARATOR.join(set("abcdefghij"))

            def partition(self, key, reducers):
                return hash(key) % reducers

            def reduce(self, key, values):
                yield key, values
        """,
    )
    outputs = []
    for runner in ("local", "inline"):
        done = cli("run", "random.job.py", "-", "-", "--runner", runner, input="\n".join("stuvwxyz"), cwd=tmp_path)
        assert all(text in done.stderr for text in ("loading", "printed z", "written", "logged"))
        outputs.append(done.stdout)
    assert outputs[0] == outputs[1]
    assert sorted(line[:2] for line in outputs[0].splitlines()) == [f"{key}\t" for key in "stuvwxyz"]


def test_damaged_spill_file_fails_the_job_and_keeps_the_earlier_output(tmp_path):
    class Damages(WordCount):
        def reduce_setup(self):
            (spill,) = tmp_path.rglob("spill-0")
            data = bytearray(spill.read_bytes())
            data[len(data) // 2] ^= 1
            spill.write_bytes(data)

    write(tmp_path / "in", "a b\n")
    WordCount().run(tmp_path / "in", tmp_path / "out")
    with pytest.raises(howdah.JobFailed, match="spill-0 is damaged"):
        Damages().run(tmp_path / "in", tmp_path / "out", overwrite=True, conf={"howdah.scratch.dir": tmp_path})
    assert text_of(tmp_path / "out") == "a\t1\nb\t1\n"


def test_input_that_changes_during_the_run_fails_it(tmp_path):
    class Appends(howdah.Job):
        def map(self, offset, line):
            with open(self.task.input_file, "a") as file:
                file.write("more\n")

    with pytest.raises(howdah.JobFailed, match="changed while the job was running"):
        Appends().run(write(tmp_path / "in", "a\n"))


@pytest.mark.parametrize("trust", [[], ["--input-format=records"]])
def test_a_scripts_records_are_read_however_the_script_is_run(trust, tmp_path):
    write(tmp_path / "in", "7\n")
    write(
        tmp_path / "boxes.py",
        """
        from dataclasses import dataclass
        import howdah

        @dataclass
        class Box:
            number: int

        class Grow(howdah.Job):
            def map(self, key, value):
                yield key, Box(value.number + 1 if hasattr(value, "number") else int(value))

        if __name__ == "__main__":
            Grow.main()
        """,
    )
    cli("boxes.py", "in", "one", "--output-format=records", command=PYTHON, cwd=tmp_path)
    cli("run", "boxes.py", "one", "two", "--output-format=records", *trust, cwd=tmp_path)
    assert cli("boxes.py", "two", "-", *trust, command=PYTHON, cwd=tmp_path).stdout == '0\t{"number": 9}\n'


@pytest.mark.skipif(sys.platform != "linux", reason="the allocators' settings are for Linux")
@pytest.mark.parametrize(
    ("options", "is_roomy"),
    [(["--workers=1", "--memory=1G"], True), (["--memory=400M"], False), (["-Dhowdah.memory=400M"], False)],
)
def test_workers_keep_freed_memory_only_where_the_limit_leaves_room(options, is_roomy, tmp_path):
    source = """
        import os
        import psutil
        import howdah

        class Asks(howdah.Job):
            def map(self, offset, line):
                yield "thp:always" in os.environ["_RJEM_MALLOC_CONF"], len(psutil.Process().parent().children())
    """
    cli("run", write(tmp_path / "asks.py", source), write(tmp_path / "in", "x\n"), tmp_path / "out", *options)
    assert text_of(tmp_path / "out") == f"{is_roomy}\t1\n"


def test_a_result_without_a_folder_is_trusted_as_the_next_input(tmp_path):
    class Wraps(howdah.Job):
        def map(self, offset, line):
            yield line, subprocess.CompletedProcess([line], 0)

    ((_, value),) = howdah.Job().run(Wraps().run(write(tmp_path / "in", "x\n")))
    assert value.args == ["x"]
    with pytest.raises(howdah.JobFailed, match="--input-format records"):
        howdah.Job().run(Wraps().run(tmp_path / "in", tmp_path / "kept", output_format="records"))
