"""Jobs on a SparkContext that the process already has."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from support import EXAMPLES, cli, is_alive, parts, text_of, wait_for, write
from yarn_support import PATIENCE, comparable

from howdah.errors import HowdahError, UsageError
from howdah.job.finding import find_job
from howdah.plan import JobFailed

pytestmark = pytest.mark.usefixtures("context", "master")
SPLIT = "mapreduce.input.fileinputformat.split.maxsize"


def job(name):
    return find_job(f"{Path(__file__).parent}/jobs/lines.py:{name}")()


def same_as_local(runnable, source, tmp_path, **options):
    here = runnable.run(source, tmp_path / "local", runner="local", **options)
    there = runnable.run(source, tmp_path / "spark", runner="spark", **options)
    assert parts(tmp_path / "spark") == parts(tmp_path / "local") != {}
    assert comparable(there.counters) == comparable(here.counters)
    assert not list(tmp_path.glob("*.howdah-*"))


@pytest.mark.parametrize("name", ["sort", "batch/join", "more/top"])
def test_example(name, tmp_path):
    found, data = find_job(f"{EXAMPLES}/{name}.py"), name.rpartition("/")[2].replace("top", "wordcount")
    same_as_local(found() if isinstance(found, type) else found, EXAMPLES / f"data/{data}.txt", tmp_path, reducers=2)


def test_values_keep_the_inputs_order_and_printing_is_harmless(tmp_path, capfd):
    source = write(tmp_path / "in", "".join(f"{number} {number**40}\n" for number in range(40_000)))
    same_as_local(job("InOrder"), source, tmp_path, reducers=1, conf={SPLIT: 2_500_000})
    assert "printed by a map" in capfd.readouterr().err.partition("on the spark runner")[2]


def test_a_task_has_a_fixed_seed_one_thread_and_a_packaged_howdah(context, tmp_path):
    source, conf = write(tmp_path / "in", "elephant\n"), {"service.password": "open-sesame"}
    job("Surroundings").run(source, tmp_path / "out", runner="spark", conf=conf, reducers=0)
    seeded = cli("print(hash('elephant'))", command=[sys.executable, "-c"], env={"PYTHONHASHSEED": "0"}).stdout.strip()
    hashed, threads, password_length, howdah_file = text_of(tmp_path / "out").split("\t")
    assert (hashed, threads, password_length) == (seeded, "1", "11")
    assert "howdah-runtime" in howdah_file
    assert "open-sesame" not in context.getConf().toDebugString()


def test_a_jobs_error_comes_home_once_and_can_be_replayed(context, tmp_path):
    source = write(tmp_path / "in", "1\n2\nthree\n")
    with pytest.raises(JobFailed) as raised:
        job("Numbers").run(source, tmp_path / "out", runner="spark", conf={"gate": tmp_path})

    report = str(raised.value)
    for part in (f"{source}:3", "'three'", "lines.py", "int(line)", "ValueError"):
        assert part in report
    assert "org.apache" not in report
    assert len(list(tmp_path.glob("map-*"))) == 1
    assert not (tmp_path / "out").exists()
    replayed = cli("replay", "--no-debugger", status=1)
    assert "invalid literal for int() with base 10: 'three'" in replayed.stdout + replayed.stderr
    assert context.parallelize([1, 2]).sum() == 3


@pytest.mark.matrix
def test_a_task_that_keeps_crashing_is_reported_without_java(tmp_path):
    with pytest.raises(HowdahError, match="map task 0 exited with status 9") as raised:
        job("Numbers").run(write(tmp_path / "in", "crash\n"), runner="spark", conf={"gate": tmp_path})
    assert "org.apache" not in str(raised.value)


def test_another_master_is_refused(master, tmp_path):
    with pytest.raises(UsageError, match=f"already uses Spark at {master}"):
        job("Numbers").run(write(tmp_path / "in", "1\n"), runner="spark", master="local")


def test_killing_a_worker_changes_neither_output_nor_counters(spark, tmp_path):
    victim = spark.start_worker()
    source, gate = write(tmp_path / "in", "".join(f"{number}\n" for number in range(1000, 1600))), tmp_path / "gate"
    gate.mkdir()
    options = {"reducers": 4, "conf": {SPLIT: 1000, "gate": gate, "together": 3}}
    with ThreadPoolExecutor() as pool:
        running = pool.submit(job("Gated").run, source, tmp_path / "spark", runner="spark", **options)
        try:
            wait_for(lambda: running.done() or len(list(gate.glob("reduce-*"))) == 3, PATIENCE)
            its_processes = psutil.Process(victim.pid).children(recursive=True)
            victim.kill()
            wait_for(lambda: not any(map(is_alive, its_processes)), PATIENCE)
        finally:
            (gate / "open").touch()
        there = running.result()

    assert len(list(gate.glob("map-*"))) > 3, "Spark should have recomputed the lost map"
    here = job("Gated").run(source, tmp_path / "local", runner="local", **options)
    assert parts(tmp_path / "spark") == parts(tmp_path / "local")
    assert comparable(there.counters) == comparable(here.counters)
    assert there.counters["lines"]["seen"] == 600
