"""What the commands make of odd declarations, values and names."""

import os
import signal
import sys

import pytest
from support import cli, write

from howdah.driver.interrupts import uninterrupted


def job(body):
    return write("job.py", f"import datetime, decimal, howdah\nclass J(howdah.Job):\n    {body}\n")


@pytest.mark.parametrize(
    "declaration", ['inputs = ["a.txt"]', 'inputs = {"a": len}', "files = [5]", 'conf = ["a=b"]', "job_name = 5"]
)
def test_a_declaration_of_the_wrong_form_is_shown_the_right_one(here, declaration):
    name = declaration.split()[0]
    assert f"J must give {name} as in {name} = " in here("run", job(declaration), write("in", ""), "o", status=2).err


@pytest.mark.parametrize(("word", "fix"), [("howdah.Top", "howdah.Top(10)"), ("sum", "reduce = howdah.Sum")])
def test_a_reducer_that_is_nearly_one_of_howdah_s_is_corrected(here, word, fix):
    assert fix in here("run", job(f"reduce = {word}"), write("in", ""), "o", status=2).err


def test_a_job_in_place_of_a_command_is_pointed_to_run(here):
    assert "howdah run job.py INPUT" in here("job.py", "in", "o", status=2).err


@pytest.mark.parametrize("default", ["decimal.Decimal(1)", "datetime.timedelta(1)"])
def test_a_value_that_an_option_s_type_refuses_is_wrong_usage(here, default):
    done = here("run", job(f"size = howdah.Option({default})"), write("in", ""), "o", "--size", "x", status=2)
    assert "Invalid value for '--size': 'x'" in done.err


def test_standard_output_drops_no_named_output_that_looks_like_a_part(here):
    job('def map(self, offset, line): self.write("part-time", line, 1)')
    done = here("run", "job.py", write("in", "a\n"), "-", "--runner", "inline", status=1)
    assert "also wrote part-time-m-00000" in done.err
    assert "succeeded" not in done.err


def test_bad_records_can_be_skipped_on_the_way_to_standard_output(here):
    job("def map(self, offset, line): yield int(line), None")
    done = here("run", "job.py", write("in", "1\nx\n"), "-", "--runner", "inline", "--max-bad-records", 1)
    assert done.out == "1\n"
    assert "Map skipped records=1" in done.err


def test_sort_orders_long_integers_that_have_spaces_around_them(here):
    lines = [f"a, {2**53 + 1}\n", f"b, {2**53}\n"]
    flags = ["--numeric", "--separator", ",", "--runner", "inline"]
    assert here("run", "sort", write("in", "".join(lines)), "-", "--field", 2, *flags).out == "".join(lines[::-1])
    assert "counted from 1" in here("run", "sort", "in", "-", "--field", -1, *flags, status=2).err


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file name that is not UTF-8")
def test_a_file_name_that_is_not_unicode_is_printed(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8:strict")  # As in most locales.
    file = write(tmp_path / os.fsdecode(b"caf\xe9"), "a\n")
    assert cli("fs", "-ls", "-C", tmp_path, encoding=None).stdout == os.fsencode(file) + b"\n"
    assert "caf\\udce9:1" in cli("why", "wordcount", tmp_path, "--key", "a").stdout


@pytest.mark.skipif(os.name != "posix", reason="needs SIGHUP")
def test_a_closing_terminal_waits_for_what_must_not_stop_halfway():
    events = []
    before = signal.signal(signal.SIGHUP, lambda *_: events.append("signal"))
    try:
        with uninterrupted():
            signal.raise_signal(signal.SIGHUP)
            events.append("done")
    finally:
        signal.signal(signal.SIGHUP, before)
    assert events == ["done", "signal"]
