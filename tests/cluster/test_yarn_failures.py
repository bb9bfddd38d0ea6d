"""Failures come home, and faults change nothing."""

import sys

import pytest
from support import cli
from yarn_support import (
    JOBS,
    PATIENCE,
    ROUTES,
    api,
    application_in,
    assert_nothing_left,
    contents,
    definitions,
    job,
    last_run,
    put,
    same_as_local,
    take_route,
)

from howdah.conf import keys, load_configuration
from howdah.errors import HowdahError
from howdah.packaging.targets import Node, remember

TWO_MAPS = {"mapreduce.input.fileinputformat.split.maxsize": 14}
TEXT = b"a b\nc mid d\na\nb c\nd e\nf\n"
ONE_ATTEMPT = {"mapreduce.map.maxattempts": 1}


@pytest.mark.parametrize("route", ROUTES)
def test_an_exception_comes_home_at_once_and_the_earlier_output_stays(route, cluster, yarn_home, monkeypatch):
    source, output = put(f"{yarn_home}/in", b"good\nvery bad\n"), f"{yarn_home}/out"
    put(f"{output}/part-r-00000", b"earlier\n")
    options = definitions(take_route(route, cluster, monkeypatch))
    done = cli("run", JOBS / "troubles.py:Picky", source, output, "--overwrite", *options, status=1, timeout=PATIENCE)

    for expected in (f"{source}:2", "very bad", f'File "{JOBS}/troubles.py"', 'raise ValueError("not that word")'):
        assert expected in done.stderr
    assert "subprocess failed" not in done.stderr
    assert contents(output) == {"part-r-00000": b"earlier\n"}
    assert (last_run().state, last_run().failure.attempt_id) == ("failed", "1_m_000000_0")
    assert api().report(application_in(done.stderr)).outcome == "killed"
    assert_nothing_left(output)


@pytest.mark.parametrize("route", ROUTES)
def test_killed_containers_change_nothing(route, cluster, yarn_home, tmp_path, monkeypatch):
    conf = {**TWO_MAPS, **take_route(route, cluster, monkeypatch)}
    source, output = put(f"{yarn_home}/in", TEXT), f"{yarn_home}/out"
    result = same_as_local(job("troubles.py:Killed", marks=str(tmp_path)), source, output, tmp_path, conf=conf)

    assert result.counters["words"] == {"seen": 11, "distinct": 7}
    assert sorted(mark.name for mark in tmp_path.glob("killed-*")) == ["killed-m", "killed-r"]
    assert result.counters["Job Counters"]["Launched reduce tasks"] >= 2
    assert_nothing_left(output)


@pytest.mark.parametrize("route", ROUTES)
def test_a_speculative_twin_changes_nothing(route, cluster, yarn_home, tmp_path, monkeypatch):
    """The first attempt would take an hour, so only a twin can finish the job."""
    conf = {**TWO_MAPS, **take_route(route, cluster, monkeypatch)}
    source, output = put(f"{yarn_home}/in", TEXT), f"{yarn_home}/out"
    result = same_as_local(job("troubles.py:Straggler"), source, output, tmp_path, conf=conf)

    assert result.counters["words"] == {"seen": 11, "distinct": 7}
    assert result.counters["Job Counters"]["Launched map tasks"] >= 3
    assert_nothing_left(output)


@pytest.mark.matrix
def test_a_slow_record_does_not_trip_the_task_timeout(yarn_home):
    conf = {"mapreduce.task.timeout": 40_000, "mapreduce.task.timeout.check-interval-ms": 1000, **ONE_ATTEMPT}
    result = job("troubles.py:Slow").run(put(f"{yarn_home}/in", b"slow\n"), f"{yarn_home}/out", conf=conf)
    assert dict(result) == {"slow": "1"}


def test_a_crash_brings_home_the_line_that_crashed(yarn_home):
    with pytest.raises(HowdahError, match=r'(?s)Segmentation fault.*troubles.py", line \d+ in before.*Python crashed'):
        job("troubles.py:Crashing").run(put(f"{yarn_home}/in", TEXT), f"{yarn_home}/out", conf=ONE_ATTEMPT)
    assert_nothing_left(f"{yarn_home}/out")


@pytest.mark.matrix
def test_a_task_that_outgrows_its_container_is_told_so(yarn_home):
    with pytest.raises(HowdahError, match=r"(?si)physical.? memory.*Raise --memory"):
        job("troubles.py:Greedy").run(put(f"{yarn_home}/in", TEXT), f"{yarn_home}/out", memory="200M", conf=ONE_ATTEMPT)


@pytest.mark.matrix
def test_a_node_without_that_python_is_named(yarn_home):
    with pytest.raises(HowdahError, match=r"The node localhost has no python9\..*--node-python"):
        job("troubles.py:Count").run(put(f"{yarn_home}/in", TEXT), node_python="python9", conf=ONE_ATTEMPT)


@pytest.mark.matrix
def test_libraries_for_the_wrong_nodes_are_replaced_once(yarn_home, capfd):
    """An unusual name for the nodes' Python keeps what is learnt here apart from the other tests'."""
    conf = {keys.NODE_PYTHON: sys.executable, **ONE_ATTEMPT}
    other = Node.here()._replace(machine="x86_64" if Node.here().machine == "aarch64" else "aarch64")
    remember(other, load_configuration().with_values(conf), api().url)
    result = job("troubles.py:Count").run(put(f"{yarn_home}/in", b"a a\n"), conf=conf)
    assert list(result) == [("a", 2)]
    assert "Submitting again" in capfd.readouterr().err
    assert len(last_run().applications) == 2


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"queue": "nowhere"}, "(?s)unknown queue.*--queue"),
        pytest.param({"memory": "100G"}, "(?s)capability required is more than.*--memory", marks=pytest.mark.matrix),
    ],
)
def test_what_yarn_refuses_is_explained(options, expected, yarn_home):
    with pytest.raises(HowdahError, match=expected):
        job("troubles.py:Count").run(put(f"{yarn_home}/in", TEXT), f"{yarn_home}/out", **options)
    assert_nothing_left(f"{yarn_home}/out")
