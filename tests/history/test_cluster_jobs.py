"""`howdah job` against real Hadoop."""

import json
import re
import subprocess

import pytest
from support import EXAMPLES, HOWDAH, cli, wait_for, write

from howdah.fs import Storage
from howdah.history import History

SLEEPING_JOB = """
    import time
    import howdah

    class Sleeps(howdah.Job):
        def map(self, offset, line):
            time.sleep(600)
"""


@pytest.fixture
def words(yarn_home):
    storage = Storage()
    storage.write_bytes(storage.resolve(f"{yarn_home}/in"), b"b\na\nc\n")
    return f"{yarn_home}/in"


def report_of(*name):
    return json.loads(cli("job", "report", *name, "--json").stdout)


def test_a_java_job_is_reported_with_the_counters_that_it_printed(cluster, yarn_home, words):
    settings = ["-D", "mapreduce.job.maps=1", "-D", "dfs.replication=2", "-D", "mapreduce.job.name=Java's own"]
    paths = ["-input", words, "-output", f"{yarn_home}/out"]
    done = cluster.hadoop.run("mapred", "streaming", *settings, *paths, "-mapper", "sh -c 'echo hello >&2; cat'")
    printed = done.stderr.decode()
    job = re.search(r"job_\d+_\d+", printed)[0]
    counted = {name.strip(): int(value) for name, value in re.findall(r"^\t\t(.+)=(\d+)$", printed, re.MULTILINE)}
    report = wait_for(lambda: (found := report_of(job))["state"] == "succeeded" and found["counters"] and found, 300)
    assert {name: value for group in report["counters"].values() for name, value in group.items()} == counted

    hdfs = counted["HDFS: Number of bytes read"] + 2 * counted["HDFS: Number of bytes written"]
    local = counted["FILE: Number of bytes read"] + counted["FILE: Number of bytes written"]
    assert report["resources"]["disk_bytes"] == hdfs + local
    assert report["resources"]["network_bytes_estimate"] == hdfs + counted["Reduce shuffle bytes"]
    assert report["resources"]["heap_bytes"] == counted["Total committed heap usage (bytes)"]
    assert [(task["phase"], task["records_in"]) for task in report["attempts"]] == [("map", 3), ("reduce", 3)]
    assert "Network (estimate)" in cli("job", "report", job, "--html").stdout
    assert re.search(rf"{job[3:]} +succeeded .* Java's own", cli("job", "list", "--remote", "-n", 1000).stdout)
    assert "_m_000000_0\thello\n" in cli("job", "logs", job).stdout
    assert "has no job job_1_1" in cli("job", "status", "job_1_1", status=2).stderr


@pytest.mark.matrix
def test_a_detached_run_is_finished_and_reported(yarn_home, words):
    output = f"{yarn_home}/out"
    cli(
        "run",
        EXAMPLES / "wordcount.py",
        words,
        output,
        "--runner",
        "yarn",
        "--detach",
        "--profile",
        "-Ddfs.replication=2",
    )
    assert re.search("howdah job wait .* The cluster says", cli("job", "status").stdout)
    assert "Network (estimate)" in cli("job", "wait", timeout=600).stderr
    with History() as history:
        own = history.find().counters["File System Counters"]["FILE: Number of bytes written"]
    report = wait_for(lambda: (found := report_of())["resources"]["heap_bytes"] and found, 300)
    assert (report["state"], report["steps"][0]["replicas"]) == ("succeeded", 2)
    assert report["counters"]["File System Counters"]["FILE: Number of bytes written"] > own
    assert report["counters"]["Map-Reduce Framework"]["Map input records"] == 3
    assert any(line["function"].startswith("Howdah") for line in report["profile"])
    assert report_of() == report
    assert report["counters"]["File System Counters"]["HDFS: Number of bytes written"] >= len("a\t1\nb\t1\nc\t1\n")
    assert report_of(report["applications"][0]["id"])["id"] == report["id"]
    assert cli("fs", "-cat", f"{output}/part-r-00000").stdout == "a\t1\nb\t1\nc\t1\n"


@pytest.mark.matrix
@pytest.mark.parametrize("flags", [[], ["--detach"]])
def test_a_cluster_run_is_killed(yarn_home, words, tmp_path, flags):
    job = write(tmp_path / "sleeps.py", SLEEPING_JOB)
    with subprocess.Popen([*HOWDAH, "run", job, words, f"{yarn_home}/out", "--runner", "yarn", *flags]) as driver:
        with History() as history:
            [run] = wait_for(lambda: [run for run in history.runs() if run.applications], 600)
        if flags:
            driver.wait()
        cli("job", "kill", run.id)
    assert report_of()["state"] == "killed"
    assert re.search(f"{run.applications[0].id} +killed", cli("job", "list", "--remote", "-n", 1000).stdout)
