"""Seeded faults in real cluster runs, on demand. The output is whole and right, or the earlier one is whole."""

import contextlib
import random
import signal
import time

import psutil
import pytest
from support import cli, wait_for, write
from yarn_support import PATIENCE, application_in, contents, last_run, put, start

pytestmark = pytest.mark.matrix

# Each task takes two seconds, so that a random moment finds one running.
JOB = """
import time
import howdah

class Unhurried(howdah.Job):
    reducers = 2

    def map(self, offset, line):
        self.count("lines", "seen")
        for word in line.split():
            yield word, 1

    def reduce(self, word, counts):
        yield word, sum(counts)

    def map_cleanup(self):
        time.sleep(2)

    reduce_cleanup = map_cleanup
"""


def containers(application, main_class):
    """This run's own processes: the test cluster's one node is this machine."""
    found = psutil.process_iter(["cmdline", "name"])
    wanted = application.removeprefix("application_"), main_class
    return [
        each for each in found if each.info["name"] == "java" and all(w in str(each.info["cmdline"]) for w in wanted)
    ]


def kill_one(r, processes):
    with contextlib.suppress(psutil.NoSuchProcess, IndexError):
        r.choice(processes).kill()


def kill_a_container(r, client, application, cluster):
    wait_for(lambda: client.poll() is not None or containers(application, "YarnChild"), PATIENCE)
    with contextlib.suppress(psutil.NoSuchProcess):
        kill_one(r, [each for jvm in containers(application, "YarnChild") for each in (jvm, *jvm.children())])


def kill_the_application_master(r, client, application, cluster):
    kill_one(r, containers(application, "MRAppMaster"))


def restart_the_node_manager(r, client, application, cluster):
    cluster.restart_nodemanager()


def cut_the_client_off(r, client, application, cluster):
    if r.random() < 0.5:
        client.kill()
        return
    client.send_signal(signal.SIGSTOP)
    time.sleep(r.uniform(5, 15))
    client.send_signal(signal.SIGCONT)


@pytest.mark.parametrize(
    "fault", [kill_a_container, kill_the_application_master, restart_the_node_manager, cut_the_client_off]
)
@pytest.mark.parametrize("seed", range(5))
def test_nothing_is_lost(fault, seed, cluster, yarn_home, tmp_path, record_property):
    r, log, output = random.Random(f"{fault.__name__} {seed}"), tmp_path / "log", f"{yarn_home}/out"
    put(f"{yarn_home}/in", b"a b\nb c\n")
    put(f"{output}/part-r-00000", b"earlier\n")
    job = write(tmp_path / "unhurried.py", JOB)
    client = start("run", job, f"{yarn_home}/in", output, "--overwrite", "-Dmapred.max.split.size=4", log=log)
    try:
        wait_for(lambda: client.poll() is not None or "application_" in log.read_text(), PATIENCE)
        application = application_in(log.read_text())
        wait_for(lambda: containers(application, "YarnChild"), PATIENCE)
        time.sleep(r.uniform(0, 7))
        fault(r, client, application, cluster)
        status, message = client.wait(PATIENCE), log.read_text()
    finally:
        client.kill()
    if status == -signal.SIGKILL and last_run().state == "detached":
        status, message = 0, cli("job", "wait", last_run().id, timeout=PATIENCE).stderr
    record_property("status", status)
    parts = [data for name, data in contents(output).items() if name != "_SUCCESS"]
    if status == 0:
        assert parts == [b"a\t1\nc\t1\n", b"b\t2\n"]
        assert "seen=2" in message
    else:
        assert parts == [b"earlier\n"]
        assert "Error: " in message
    assert "Traceback" not in message
