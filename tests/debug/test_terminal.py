"""Debuggers at a real terminal."""

import shlex
import sys
from pathlib import Path

import pytest
from support import HOWDAH, cli, text_of, write
from terminals import terminal

JOB = """
import howdah

class J(howdah.Job):
    def map(self, offset, line):
        if line.startswith("stop"):
            print("before the stop")
            {stop}
        yield line[0], 1 // len(line.strip("0"))

    reduce = howdah.Sum
"""


@pytest.fixture(autouse=True)
def in_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("job.py", JOB.format(stop="breakpoint()"))


@pytest.mark.parametrize("runner", ["local", "inline"])
def test_a_breakpoint_works_when_standard_input_is_the_data(runner):
    pipeline = f"printf 'a\\nstop here\\n' | {shlex.join(HOWDAH)} run job.py - - --runner {runner} > result"
    with terminal("sh", "-c", pipeline) as screen:
        assert "before the stop" in screen.until_prompt()
        assert "'stop here'" in screen.type("p line")
        screen.type("line = 'z'")
        screen.sendline("c")
        assert screen.until_exit() == 0
    assert Path("result").read_text() == "a\t1\nz\t1\n"


def test_workers_take_turns_at_the_terminal():
    write("a", "stop a\n"), write("b", "stop b\n")
    flags = ["--workers", "2", "-D", "mapreduce.input.fileinputformat.split.maxsize=7"]
    with terminal(*HOWDAH, "run", "job.py", "a", "b", "out", *flags) as screen:
        assert screen.until_prompt().count("-> ") == 1
        first = screen.type("p line[-1] * 3").split()[-1]
        assert screen.type("c").count("-> ") == 1
        assert {first, screen.type("p line[-1] * 3").split()[-1]} == {"'aaa'", "'bbb'"}
        screen.sendline("c")
        assert screen.until_exit() == 0
    assert text_of("out") == "s\t0\n"


def test_a_job_that_exits_has_not_quit_a_debugger():
    write("job.py", JOB.format(stop="raise SystemExit(1)"))
    assert "J failed in map" in cli("run", "job.py", write("in", "stop\n"), "out", status=1).stderr


@pytest.mark.parametrize("runner", ["local", "inline"])
def test_quitting_stops_the_run_cleanly(tmp_path, runner):
    write("job.py", JOB.format(stop="import pdb; pdb.set_trace()"))
    with terminal(*HOWDAH, "run", "job.py", write("in", "stop\n"), "out", "--runner", runner) as screen:
        screen.until_prompt()
        screen.sendline("q")
        if sys.version_info >= (3, 14):  # pdb asks, and then calls sys.exit.
            screen.sendline("y")
        assert screen.until_exit() == 1
        assert "stopped at a breakpoint" in screen.before
        assert "howdah/" not in screen.before
    assert {path.name for path in tmp_path.iterdir()} - {"__pycache__"} == {"job.py", "in"}


def test_a_breakpoint_with_no_terminal_says_so_and_can_be_turned_off(monkeypatch):
    arguments = ["run", "job.py", "-", "-"]
    assert "PYTHONBREAKPOINT=0" in cli(*arguments, input="stop\n", start_new_session=True, status=1).stderr
    monkeypatch.setenv("PYTHONBREAKPOINT", "0")
    assert cli(*arguments, input="stop\n").stdout == "s\t0\n"


def test_pdb_stops_at_the_first_exception():
    with terminal("sh", "-c", f"printf 'a\\n00\\n0\\n' | {shlex.join(HOWDAH)} run job.py - out --pdb") as screen:
        shown = screen.until_prompt()
        assert all(part in shown for part in ["inline runner (--pdb)", "<stdin>:2", "ZeroDivisionError"])
        assert "'00'" in screen.type("p line")
        screen.sendline("q")
        assert screen.until_exit() == 1
        assert "howdah replay" in screen.before


def test_under_pdb_a_job_runs_in_the_same_process():
    with terminal(sys.executable, "-m", "pdb", "-m", "howdah", "run", "job.py", write("in", "a\n"), "out") as screen:
        screen.until_prompt()
        screen.type("break job.py:6")
        assert "a debugger is attached" in screen.type("c")
        assert "'a'" in screen.type("p line")


def test_a_replay_passes_the_breakpoints_of_earlier_records(monkeypatch):
    write("job.py", JOB.format(stop="breakpoint(); assert line != 'stop 3'"))
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONBREAKPOINT", "0")
        cli("run", "job.py", write("in", "stop 1\nstop 2\nstop 3\n"), "out", status=1)
    with terminal(*HOWDAH, "replay") as screen:
        screen.until_prompt()
        assert "'stop 3'" in screen.type("p line")
