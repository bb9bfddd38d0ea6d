import logging
import os
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
from support import FRAMEWORK, WordCount, text_of, wait_for, write

import howdah
from howdah.driver import recorder
from howdah.errors import HowdahError, UsageError
from howdah.history import Application, History, RunRecord
from howdah.history.store import LOG_CHARACTERS
from howdah.processes import Process


@pytest.fixture
def words(tmp_path):
    return write(tmp_path / "words.txt", "b a\na c a\n")


@pytest.fixture
def history():
    with History() as history:
        yield history


def log_of(history, run_id):
    return "".join(entry.text for entry in history.logs(run_id))


def dead_process():
    with subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=subprocess.PIPE) as child:
        process = Process.of(child.pid)
        assert process.is_running()
        child.communicate(b"\n")
    return process


def test_a_run_is_recorded_with_its_steps_attempts_and_settings(words, history):
    class Lengths(howdah.Job):
        def map(self, word, count):
            yield len(word), count

    result = howdah.chain(WordCount, Lengths).run(words, conf={"my.setting": "7"})
    run = history.find()
    assert (run.id, run.state, run.runner) == (result.run_id, "succeeded", "local")
    assert run.counters == result.counters
    assert [step.progress for step in run.steps] == [{"map": 1, "reduce": 1}, {"map": 1}]
    assert run.plan["steps"][0]["conf"]["my.setting"] == "7"
    assert [(one.id, one.state, one.records_in, one.records_out) for one in history.attempts(run)] == [
        ("1_m_000000_0", "succeeded", 2, 5),
        ("1_r_000000_0", "succeeded", 3, 3),
        ("2_m_000000_0", "succeeded", 3, 3),
    ]
    assert history.attempt_counters(run.id, "1_r_000000_0")[FRAMEWORK]["Reduce input groups"] == 3
    assert os.name == "nt" or history.file.stat().st_mode & 0o777 == 0o600


class Chatty(howdah.Job):
    def map(self, offset, line):
        print("saw", line)
        print("unfinished", end="", file=sys.stderr)
        logging.warning("careful")
        yield line, 1


@pytest.mark.parametrize("settings", [{"runner": "inline"}, {"workers": 1}])
def test_printing_is_logged_once_and_still_shown(tmp_path, history, capsys, monkeypatch, settings):
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler()])
    streams = sys.stdout, sys.stderr, logging.root.handlers[0].stream
    result = Chatty().run(write(tmp_path / "in", "x\n"), **settings)
    [entry] = history.logs(result.run_id)
    assert entry.attempt == "1_m_000000_0"
    assert [entry.text.count(word) for word in ("saw x\n", "unfinished", "careful")] == [1, 1, 1]
    assert "".join(capsys.readouterr()).count("saw x") == 1
    assert (sys.stdout, sys.stderr, logging.root.handlers[0].stream) == streams


def test_only_the_end_of_a_flood_of_printing_is_kept(words, history, monkeypatch):
    class Flood(howdah.Job):
        def map_cleanup(self):
            for number in range(3000):
                print(number, "x" * 1000)
                time.sleep(0.02 * (number % 500 == 0))
            print("y" * 1_000_000)
            print("the end")

    monkeypatch.setattr(recorder, "_SECONDS_BETWEEN_WRITES", 0.01)
    run_id = Flood().run(words).run_id
    log = log_of(history, run_id)
    assert LOG_CHARACTERS / 2 < len(log) <= 2 * LOG_CHARACTERS
    assert log.endswith("y [...]\nthe end\n")
    assert history.logs(run_id)[0].start > 1_000_000


def test_no_secret_reaches_the_disk(tmp_path, monkeypatch):
    class Leaky(howdah.Job):
        api_token = howdah.Option("from-an-option")

        def map(self, offset, line):
            for letter in self.conf["db.password"]:
                print(letter, end="")
            print("", self.conf["db.url"].split(":")[2].split("@")[0], self.conf["tls.private.key"], "visible")
            raise ValueError(f"refused {self.api_token} {os.environ['MY_SECRET']} {self.conf['db.password']!r}")

    monkeypatch.setenv("MY_SECRET", "from-the-environment")
    conf = {
        "db.password": "hunter\\two",
        "db.url": "postgres://me:inside-a-url@db/x",
        "tls.private.key": "first-line\nsecond-line",
        "harmless": "copy of ${db.password}",
    }
    with pytest.raises(howdah.JobFailed):
        Leaky().run(write(tmp_path / "in", "x\n"), conf=conf)
    with History() as history:
        stored, run = history.file.read_bytes(), history.find()
        assert log_of(history, run.id) == "<redacted> <redacted> <redacted> visible\n"
    assert run.failure.error == "ValueError: refused <redacted> <redacted> '<redacted>'"
    for secret in ("hunter", "inside-a-url", "first-line", "second-line", "from-an-option", "from-the-environment"):
        assert secret.encode() not in stored


def test_a_secret_inside_another_assignment_is_masked(words, history):
    WordCount().run(words, runner="inline", conf={"flags": "-Durl=jdbc:mysql://db/sales?password=hunter2&ssl=true"})
    kept = history.find().plan["steps"][0]["conf"]["flags"]
    assert kept == "-Durl=jdbc:mysql://db/sales?password=<redacted>&ssl=true"


def test_concurrent_runs_are_all_recorded(words, history):
    threads = [threading.Thread(target=WordCount().run, args=[words]) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    wait_for(lambda: len(history.runs(state="succeeded")) == 6)
    assert [len(history.attempts(run)) for run in history.runs()] == [2] * 6


def test_many_tasks_are_written_in_few_transactions(tmp_path, history, monkeypatch):
    transactions = []
    begin = History.transaction
    monkeypatch.setattr(History, "transaction", lambda self: transactions.append(self) or begin(self))
    monkeypatch.setattr(recorder, "_SECONDS_BETWEEN_WRITES", 600)
    WordCount().run(write(tmp_path / "in", "a b\n"), reducers=50)
    assert len(history.attempts(history.find())) == 51
    assert len(transactions) == 2


@pytest.mark.parametrize("fault", ["damaged", "newer", "locked", "no folder"])
def test_a_history_that_cannot_be_written_does_not_fail_the_job(fault, words, tmp_path, history, monkeypatch, capsys):
    monkeypatch.setattr(recorder, "_PATIENCE_SECONDS", 0.05 if fault == "locked" else 60)
    with closing(sqlite3.connect(history.file, isolation_level=None)) as other:
        if fault == "damaged":
            history.file.write_bytes(b"not a database" * 100)
        elif fault == "no folder":
            monkeypatch.setenv("HOWDAH_HOME", str(words))
        else:
            other.execute("PRAGMA user_version = 99" if fault == "newer" else "BEGIN EXCLUSIVE")
        WordCount().run(words, tmp_path / "out")
    assert text_of(tmp_path / "out") == "a\t3\nb\t1\nc\t1\n"
    assert capsys.readouterr().err.count("missing from the history") == 1
    if fault == "locked":
        wait_for(lambda: history.runs(state="succeeded"))
    elif fault != "no folder":
        with pytest.raises(HowdahError, match="Upgrade" if fault == "newer" else "Delete it"):
            History()


def test_a_run_whose_process_died_does_not_stay_running(history):
    dead, me = dead_process(), Process.current()
    owners = {"dead": dead, "reused": me._replace(started="earlier"), "alive": me, "far": dead._replace(host="far")}
    for name, owner in {**owners, "submitted": dead}.items():
        history.start(RunRecord(name, name, "local", "", time.time(), owner=owner))
    history.add_application("submitted", Application("application_17_0001", 1))
    assert {run.id: run.state for run in history.runs()} == {
        "dead": "lost",
        "reused": "lost",
        "alive": "running",
        "far": "running",
        "submitted": "detached",
    }
    assert [history.take_over("submitted"), history.take_over("submitted")] == [True, False]
    assert history.find("job_17_0001").owner == me


def test_old_runs_expire_with_all_that_they_hold(words, history, monkeypatch):
    then = time.time() - 8 * 86400
    with monkeypatch.context() as past:
        past.setattr(time, "time", lambda: then)
        for name in ("old", "detached"):
            history.start(RunRecord(name, name, "yarn", "", time.time()))
        history.finish("old", "failed")
        history.detach("detached")
    history.attach("old", "note", [1])
    history.add_logs("old", {"": "text\n"})
    WordCount().run(words)
    assert history.attachment("old", "note") == [1]
    WordCount().run(words, conf={"howdah.history.days": 7})
    assert [run.name for run in history.runs()] == ["WordCount", "WordCount", "detached"]
    assert (history.attachment("old", "note"), history.logs("old")) == (None, [])


def test_a_run_is_found_by_either_end_of_its_id(history):
    for number, name in enumerate(["20270101-abc", "20270101-abd"]):
        history.start(RunRecord(name, "job", "local", "", number))
    history.finish("20270101-abc", "failed")
    assert [history.find(name).id[-3:] for name in (None, "abc", "20270101-abd")] == ["abd", "abc", "abd"]
    assert history.find(state="failed").id == "20270101-abc"
    for name, state, message in [("2027", None, "could be"), ("%", None, "no run %"), ("abd", "failed", "not failed")]:
        with pytest.raises(UsageError, match=message):
            history.find(name, state)
