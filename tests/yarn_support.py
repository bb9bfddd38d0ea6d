"""For tests of the yarn runner. Jobs are in files of their own, since nodes import them and have no pytest."""

import re
import subprocess
from pathlib import Path

import pytest
from hadoop_cluster import ENVIRONMENT
from support import FRAMEWORK, HOWDAH, ROOT, wait_for

from howdah.conf import load_configuration
from howdah.counters import HADOOP_GROUPS
from howdah.fs import Storage
from howdah.history import History
from howdah.job.finding import find_job
from howdah.runners.yarn.rest import NotFound, YarnApi, job_id

JOBS = ROOT / "tests/cluster/jobs"
RECORD_COUNTERS = (
    "Map input records",
    "Map output records",
    "Reduce input groups",
    "Reduce output records",
)
ROUTES = ["rest", pytest.param("java", marks=pytest.mark.matrix)]
PATIENCE = 600


def take_route(route, cluster, monkeypatch):
    """Returns the settings that choose it."""
    if route == "java":
        monkeypatch.setenv("PATH", ENVIRONMENT["PATH"])
        monkeypatch.setenv("HADOOP_HOME", str(cluster.hadoop.home))
        monkeypatch.setenv("JAVA_HOME", str(cluster.hadoop.java_home))
    return {"howdah.yarn.submit": route}


def job(name, **options):
    return find_job(str(JOBS / name))(**options)


def definitions(conf):
    return [f"-D{key}={value}" for key, value in conf.items()]


def local(path):
    return f"file://{path}"


def storage(**settings):
    return Storage(load_configuration().with_values(settings))


def put(uri, data, block_bytes=None):
    files = storage(**{"dfs.blocksize": block_bytes})
    files.filesystem(files.resolve(uri)).make_folder(files.resolve(uri).parent)
    files.write_bytes(files.resolve(uri), data)
    return uri


def contents(uri):
    """Every file under a folder, by relative name."""
    files = storage()
    root = files.resolve(uri)
    found = [status.uri for status in files.walk(root) if not status.is_folder]
    return {file.path.removeprefix(root.path + "/"): files.read_bytes(file) for file in found}


def names(uri):
    files = storage()
    return [child.uri.name for child in files.filesystem(files.resolve(uri)).children(files.resolve(uri))]


def comparable(counters):
    """Those that every runner must agree on. What a combiner saves depends on the splits."""
    records = {name: counters[FRAMEWORK][name] for name in RECORD_COUNTERS}
    if not counters[FRAMEWORK]["Combine input records"]:
        records["Reduce input records"] = counters[FRAMEWORK]["Reduce input records"]
    return records, {group: values for group, values in counters.items() if group not in HADOOP_GROUPS}


def same_as_local(runnable, source, output, tmp_path, **options):
    """Runs on both runners, and returns the cluster's result."""
    here = runnable.run(source, local(tmp_path / "on-local"), runner="local", **options)
    there = runnable.run(source, output, runner="yarn", **options)
    assert contents(output) == contents(local(tmp_path / "on-local"))
    assert comparable(there.counters) == comparable(here.counters)
    return there


def last_run():
    with History() as history:
        return history.find()


def api():
    return YarnApi(load_configuration())


def from_job_history(ask):
    """JobHistory hears of a job a moment after its end."""

    def answer():
        try:
            return ask()
        except NotFound:
            return None

    return wait_for(answer, PATIENCE)


def assert_nothing_left(output):
    run, files = last_run(), storage()
    assert not [name for name in names(output.rpartition("/")[0]) if ".howdah-" in name]
    assert not files.status(files.resolve(f"/user/alice/.howdah/runs/{run.id}"))
    for application in run.applications:
        folder = files.resolve(f"/tmp/hadoop-yarn/staging/alice/.staging/{job_id(application.id)}")
        wait_for(lambda folder=folder: not files.status(folder), PATIENCE)  # After success, Hadoop removes it.


def start(*arguments, log):
    with Path(log).open("w") as file:
        return subprocess.Popen([*HOWDAH, *map(str, arguments)], stderr=file)


def application_in(text):
    return re.search(r"application_\d+_\d+", text)[0]
