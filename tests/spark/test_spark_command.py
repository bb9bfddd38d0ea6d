"""`howdah run --runner spark`, which starts and stops a Spark application of its own."""

import signal
import sys
from pathlib import Path

import psutil
import pytest
from support import EXAMPLES, cli, is_alive, parts, wait_for, write
from yarn_support import PATIENCE, contents, last_run, local, put, start

from benchmarks.spark_cluster import free_port
from howdah.errors import HowdahError, UsageError
from howdah.job.finding import find_job

WORD_COUNT = EXAMPLES / "wordcount.py", EXAMPLES / "data/wordcount.txt"
WordCount = find_job(str(WORD_COUNT[0]))


def test_a_run_is_quiet_and_sparks_settings_reach_it(spark, master, tmp_path):
    cli("run", *WORD_COUNT, tmp_path / "local", "--reducers", 3)
    settings = "-Dspark.app.name=Counting", "-Dspark.cores.max=1"
    done = cli("run", *WORD_COUNT, tmp_path / "spark", "--reducers", 3, "--runner=spark", "--master", master, *settings)

    assert parts(tmp_path / "spark") == parts(tmp_path / "local")
    assert not done.stdout
    assert not [noise for noise in ("WARN", "INFO", "org.apache", "Stage", "Traceback") if noise in done.stderr]
    assert last_run().state == "succeeded"
    assert wait_for(lambda: [app for app in spark.state()["completedapps"] if app["name"] == "Counting"])


def test_ctrl_c_ends_the_application_and_its_tasks(spark, master, tmp_path):
    source, job = write(tmp_path / "in", "1\n"), f"{Path(__file__).parent}/jobs/lines.py:Gated"
    options = "--runner=spark", "--master", master, f"-Dgate={tmp_path}", "-Dtogether=2", "-Dspark.cores.max=1"
    with start("run", job, source, tmp_path / "out", *options, log=tmp_path / "log") as client:
        try:
            (mark,) = wait_for(lambda: list(tmp_path.glob("map-*")), PATIENCE)
            processes = [psutil.Process(int(mark.name[4:])), *psutil.Process(client.pid).children()]
        finally:
            client.send_signal(signal.SIGINT)

    assert client.returncode == 130
    assert "Traceback" not in (tmp_path / "log").read_text()
    wait_for(lambda: not any(map(is_alive, processes)) and not spark.state()["activeapps"])
    assert not list(tmp_path.glob("*out*"))


def test_an_unreachable_master_is_an_error_and_not_a_local_run(tmp_path):
    pytest.importorskip("pyspark")
    with pytest.raises(HowdahError, match=r"Cannot reach the Spark master at spark://127\.0\.0\.1"):
        WordCount().run(WORD_COUNT[1], tmp_path / "out", runner="spark", master=f"spark://127.0.0.1:{free_port()}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("master", "advice"), [(None, "needs a master"), ("spark://127.0.0.1", "spark://HOST:7077")])
def test_a_master_must_be_named_in_full(master, advice):
    pytest.importorskip("pyspark")
    with pytest.raises(UsageError, match=advice):
        WordCount().run(WORD_COUNT[1], runner="spark", conf={"spark.master": master})


def test_without_pyspark_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(UsageError, match=r"howdah\[spark\]"):
        WordCount().run(WORD_COUNT[1], runner="spark", master="local")


@pytest.mark.matrix
def test_executors_without_the_python_say_so(master, tmp_path):
    options = "--runner=spark", "--master", master, "--node-python", tmp_path / "no-python"
    said = cli("run", *WORD_COUNT, tmp_path / "out", *options, status=1).stderr
    assert "no-python" in said
    assert "--node-python" in said
    assert "org.apache" not in said


@pytest.mark.matrix
@pytest.mark.parametrize("on_yarn", [False, True], ids=["standalone", "yarn"])
def test_local_files_travel_through_hdfs(on_yarn, master, hdfs_home, tmp_path):
    sources = local(WORD_COUNT[1]), put(f"{hdfs_home}/in", b"one more line\n")
    cli("run", WORD_COUNT[0], *sources, local(tmp_path / "local"), "--runner=local", "--reducers=2")
    options = "--runner=spark", "--master", "yarn" if on_yarn else master, "-Dspark.executor.instances=1"
    cli("run", WORD_COUNT[0], *sources, f"{hdfs_home}/out", "--reducers=2", *options, timeout=PATIENCE)
    assert contents(f"{hdfs_home}/out") == contents(local(tmp_path / "local"))


def test_without_java_the_error_says_so(master, tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    said = cli("run", *WORD_COUNT, tmp_path / "out", "--runner=spark", "--master", master, status=1).stderr
    assert "Spark needs Java 17" in said
    assert "Traceback" not in said


@pytest.mark.matrix
def test_one_process_can_start_spark_twice(master):
    for reducers in (1, 2):
        found = WordCount().run(WORD_COUNT[1], runner="spark", master="local[2]", reducers=reducers)
        assert dict(found) == dict(WordCount().run(WORD_COUNT[1]))
        assert not [child for child in psutil.Process().children() if "SparkSubmit" in " ".join(child.cmdline())]


@pytest.mark.matrix
def test_ctrl_c_while_spark_starts(spark, master, tmp_path):
    def jvms():
        return [child for child in psutil.Process(client.pid).children() if child.name() == "java"]

    options = "--runner=spark", "--master", master
    with start("run", *WORD_COUNT, tmp_path / "out", *options, log=tmp_path / "log") as client:
        (jvm,) = wait_for(jvms, PATIENCE)
        client.send_signal(signal.SIGINT)

    assert client.returncode == 130
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert not is_alive(jvm)
