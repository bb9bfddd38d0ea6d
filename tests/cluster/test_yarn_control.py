"""Stopping a run, leaving it, and finishing it from elsewhere."""

import signal
import sys

import pytest
from support import cli, wait_for, write
from yarn_support import (
    JOBS,
    PATIENCE,
    ROUTES,
    api,
    assert_nothing_left,
    contents,
    definitions,
    last_run,
    local,
    names,
    put,
    start,
    take_route,
)


@pytest.fixture
def gated(yarn_home, tmp_path):
    """Starts a run that would replace an earlier output, and returns its process once the map is running."""
    put(f"{yarn_home}/in", b"b a b\n")
    put(f"{yarn_home}/out/part-r-00000", b"earlier\n")
    gate, processes = tmp_path / "gate", []

    def run(*options, until=lambda: (tmp_path / "gate.reached").exists()):
        arguments = JOBS / "troubles.py:Gated", f"{yarn_home}/in", f"{yarn_home}/out", "--overwrite", "--gate", gate
        processes.append(process := start("run", *arguments, *options, log=tmp_path / "log"))
        wait_for(lambda: until() or process.poll(), PATIENCE)
        assert not process.poll(), (tmp_path / "log").read_text()
        return process

    yield run
    gate.touch()
    for process in processes:
        process.terminate()
        process.wait()


def assert_killed(yarn_home):
    assert last_run().state == api().report(last_run().applications[-1].id).outcome == "killed"
    assert contents(f"{yarn_home}/out") == {"part-r-00000": b"earlier\n"}
    assert_nothing_left(f"{yarn_home}/out")


@pytest.mark.parametrize("route", ROUTES)
def test_ctrl_c_kills_the_job(route, gated, cluster, yarn_home, monkeypatch):
    process = gated(*definitions(take_route(route, cluster, monkeypatch)))
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 130
    assert_killed(yarn_home)


def test_a_detached_run_is_killed_from_another_terminal(gated, yarn_home, monkeypatch):
    assert gated("--detach").wait(PATIENCE) == 0
    assert last_run().state == "detached"
    with monkeypatch.context() as elsewhere:
        elsewhere.delenv("HADOOP_CONF_DIR")
        elsewhere.delenv("HADOOP_USER_NAME")
        cli("job", "kill", last_run().id)
    assert_killed(yarn_home)


@pytest.mark.matrix
def test_a_job_killed_on_the_cluster_ends_its_run(gated, yarn_home, tmp_path):
    process = gated()
    api().kill(last_run().applications[-1].id)
    assert process.wait(PATIENCE) == 1
    assert "was killed" in (tmp_path / "log").read_text()
    assert_killed(yarn_home)


@pytest.mark.matrix
def test_a_job_that_waits_says_for_what(gated, yarn_home, tmp_path):
    """The container is as large as the node, so it cannot start beside the application master."""
    said = "Waiting for a task's container of 8,192 MB to start. The cluster has"
    process = gated("--memory", "7680M", until=lambda: said in (tmp_path / "log").read_text())
    process.send_signal(signal.SIGINT)
    process.wait(PATIENCE)
    assert_killed(yarn_home)


def test_a_run_that_was_cut_off_is_kept_and_can_be_finished(gated, yarn_home, tmp_path):
    process = gated()
    process.kill()
    process.wait()
    run = last_run()
    cli("run", "wordcount", f"{yarn_home}/in", f"{yarn_home}/out", "--runner", "inline", "--overwrite")
    assert f".out.howdah-{run.id}" in names(yarn_home)
    put(f"{yarn_home}/out/part-r-00001", b"to be replaced\n")

    (tmp_path / "gate").touch()
    assert "seen=3" in cli("job", "wait", run.id, timeout=PATIENCE).stderr
    assert names(f"{yarn_home}/out") == ["_SUCCESS", "part-r-00000"]
    assert contents(f"{yarn_home}/out")["part-r-00000"] == b"a\t1\nb\t2\n"
    assert_nothing_left(f"{yarn_home}/out")


@pytest.mark.parametrize("route", ROUTES)
def test_a_detached_chain_is_finished_by_job_wait(route, cluster, yarn_home, tmp_path, monkeypatch):
    source, output = local(write(tmp_path / "in", "b a b\nb\n")), local(tmp_path / "out")
    options = definitions(take_route(route, cluster, monkeypatch))
    done = cli(source, output, "--detach", *options, command=[sys.executable, JOBS / "shares.py"], timeout=PATIENCE)
    assert f"howdah job wait {last_run().id}" in done.stderr
    assert not (tmp_path / "out").exists()

    (tmp_path / "in").unlink()
    cli("job", "wait", last_run().id, cwd=tmp_path, timeout=PATIENCE)
    assert contents(output)["part-m-00000"] == b"a\t0.25\nb\t0.75\n"
    assert last_run().state == "succeeded"
    assert [api().report(each.id).name for each in last_run().applications] == ["Count (1/2)", "Share (2/2)"]
    assert_nothing_left(output)
