"""Seeded faults in real cluster runs, on demand. The output is whole and right, or the earlier one is whole."""

import contextlib
import random
import select
import signal
import socket
import socketserver
import threading
import time

import psutil
import pytest
from support import cli, wait_for, write
from yarn_support import PATIENCE, api, application_in, contents, last_run, put, start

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


class Link(socketserver.ThreadingTCPServer):
    """Carries connections to a port on loopback, until it is cut."""

    daemon_threads = True
    is_cut = False

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port = port
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, near, address):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as far:
            while (ready := select.select([near, far], [], [])[0]) and not self.is_cut:
                if not (data := ready[0].recv(65536)):
                    return
                (far if ready[0] is near else near).sendall(data)


@pytest.mark.parametrize("patience", [300, 2])
def test_a_client_that_loses_the_resource_manager(patience, yarn_home, tmp_path):
    """It carries on if the link comes back in time. Otherwise it leaves the job running, for `howdah job wait`."""
    log, output, job = tmp_path / "log", f"{yarn_home}/out", write(tmp_path / "unhurried.py", JOB)
    with Link(int(api().url.rpartition(":")[2])) as link:
        address = f"-Dyarn.resourcemanager.webapp.address=127.0.0.1:{link.server_address[1]}"
        options = address, f"-Dhowdah.yarn.reconnect.seconds={patience}"
        client = start("run", job, put(f"{yarn_home}/in", b"a b\nb c\n"), output, *options, log=log)
        try:
            wait_for(lambda: "application_" in log.read_text(), PATIENCE)
            link.is_cut = True
            wait_for(lambda: "Trying again" in log.read_text() if patience > 2 else client.poll(), PATIENCE)
            link.is_cut = False
            if patience == 2:
                assert "howdah job wait" in log.read_text()
                cli("job", "wait", last_run().id, timeout=PATIENCE)
            assert client.wait(PATIENCE) == (0 if patience > 2 else 1)
        finally:
            client.kill()
            link.shutdown()
    assert [data for name, data in contents(output).items() if name != "_SUCCESS"] == [b"a\t1\nc\t1\n", b"b\t2\n"]
    assert "Traceback" not in log.read_text()
