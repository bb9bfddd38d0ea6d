import json
import os
import re
import subprocess
import sys
import time

import psutil
import pytest
from click.testing import CliRunner
from support import HOWDAH, WordCount, cli, text_of, wait_for, write

import howdah
from howdah.cli.job import command
from howdah.errors import HowdahError, UsageError
from howdah.history import History, RunRecord
from howdah.processes import Process

WAITING_JOB = """
    import os, time
    import howdah

    class Waiting(howdah.Job):
        def map(self, offset, line):
            print("waiting for", line, flush=True)
            while not os.path.exists(line):
                time.sleep(0.02)
            print("done waiting")
            yield "done", 1

        def reduce(self, key, values):
            yield key, sum(values)

    if __name__ == "__main__":
        try:
            Waiting().run("in", "out")
        except KeyboardInterrupt:
            print("the program goes on")
"""


def job(*arguments, status=0):
    done = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


@pytest.fixture
def start(tmp_path):
    """Starts a job that waits until the file `go` exists."""
    write(tmp_path / "job.py", WAITING_JOB)
    write(tmp_path / "in", f"{tmp_path / 'go'}\n")
    started = []

    def start(*command):
        command = command or [*HOWDAH, "run", "job.py", "in", "out"]
        started.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True))
        with History() as history:
            run = wait_for(lambda: [run for run in history.runs() if history.logs(run.id)], 120)[0]
        return started[-1], run.id

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_a_run_is_listed_followed_and_waited_for_from_another_process(start, tmp_path):
    process, run_id = start()
    assert re.search(rf"{run_id} +running \d+% +local .* Waiting", job("list"))
    assert "reduce 0%" in job("status")
    assert job("logs", run_id[-6:]) == f"1_m_000000_0\twaiting for {tmp_path / 'go'}\n"
    write(tmp_path / "go", "")
    assert job("logs", "--follow").endswith("go\n1_m_000000_0\tdone waiting\n")
    assert job("wait", run_id) == f"Run {run_id} succeeded.\n"
    assert (process.wait(60), text_of(tmp_path / "out")) == (0, "done\t1\n")
    assert job("logs", "--task", "r_0") == ""
    with pytest.raises(HowdahError, match="already ended"):
        job("kill", run_id)


def test_kill_stops_a_run_and_its_workers(start, tmp_path):
    process, run_id = start()
    workers = psutil.Process(process.pid).children()
    assert job("kill", run_id) == f"Run {run_id} was killed.\n"
    process.wait(60)
    assert workers
    assert psutil.wait_procs(workers, 60)[1] == []
    assert not (tmp_path / "out").exists()
    assert "killed" in job("wait", status=1)
    assert [attempt["state"] for attempt in json.loads(job("report", "--json"))["attempts"]] == ["stopped"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no signal for it")
def test_killing_a_programs_run_raises_keyboard_interrupt_there(start):
    handled = (
        "import signal, runpy; signal.signal(2, signal.default_int_handler); runpy.run_path('job.py', {}, '__main__')"
    )
    process, run_id = start(sys.executable, "-c", handled)
    job("kill", run_id)
    assert process.communicate(timeout=60)[0].endswith("the program goes on\n")


def test_a_run_that_is_killed_outright_is_lost(start):
    process, _ = start()
    process.kill()
    assert re.search("State +lost", job("wait", status=1))


def test_kill_spares_a_process_that_only_has_the_same_id():
    with (
        subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=subprocess.PIPE) as other,
        History() as history,
    ):
        owner = Process.of(other.pid)
        owners = {"reused": owner._replace(started="earlier"), "far": owner._replace(host="far"), "threaded": owner}
        for name, owner in owners.items():
            history.start(
                RunRecord(name, "", "local", "", time.time(), owner=owner, stop_signal=15 * (name != "threaded"))
            )
        for name, message in [("reused", "lost"), ("far", "is on far"), ("threaded", "that program"), ("", "empty")]:
            with pytest.raises(HowdahError, match=message):
                job("kill", name)
        other.communicate(b"\n")
    assert other.returncode == 0


class Broken(howdah.Job):
    job_name = "Broken\x1b[2J\nname"

    def map(self, offset, line):
        print(line)
        raise ValueError(line)


def test_a_failure_is_reported_as_text_without_its_replay_data(tmp_path):
    with pytest.raises(howdah.JobFailed):
        Broken().run(write(tmp_path / "in", "<b>\x1b]0;title\x07\n"))
    with History() as history:
        run = history.find()
    forms = [job("report"), job("report", "--json"), job("report", "--html"), job("status", "--json")]
    replay_data = max(re.findall(r"[\w+/]{16,}", json.dumps(run.failure.evidence)), key=lambda text: text[0] == "g")
    for text in [*forms, job("list"), job("logs")]:
        assert not re.search("[\x1b\x07]", text)
        assert replay_data not in text
    assert all(f"howdah replay {run.id}" in text for text in forms[:3])
    assert json.loads(forms[3])["failure"]["place"]["line"] == 1
    assert "ValueError: &lt;b&gt;\\x1b" in forms[2]
    assert len(job("list").splitlines()) == 2


def test_a_report_has_the_same_figures_in_each_form(tmp_path):
    WordCount().run(write(tmp_path / "in", "a b a\n"))
    report = json.loads(job("report", "--json"))
    disk = f"{report['resources']['disk_bytes']:,} bytes"
    job("report", "--html", "-o", str(tmp_path / "report.html"))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert report["counters"]["Map-Reduce Framework"]["Map output records"] == 3
    assert all(disk in text and "Network" not in text for text in (job("report"), page))
    assert "Map output records=3" in job("report")
    assert not re.search(r"<script|<link|src=|href=|url\(", page)


def test_an_unknown_run_is_a_usage_error():
    with pytest.raises(UsageError, match="no runs yet"):
        job("status")
    assert "howdah job list" in cli("job", "report", "nothing", status=2).stderr
