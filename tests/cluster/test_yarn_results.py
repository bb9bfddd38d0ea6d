"""The yarn runner gives what the local runner gives, and what Java gives."""

import http.server
import sys
import threading

import pytest
from support import EXAMPLES, FRAMEWORK, ROOT, cli, write
from yarn_support import (
    ROUTES,
    api,
    assert_nothing_left,
    contents,
    from_job_history,
    job,
    last_run,
    local,
    put,
    same_as_local,
    take_route,
)

from howdah.errors import HowdahError
from howdah.job.finding import find_job

JAVA_WORD_COUNT = """
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

public class JavaWordCount {
  public static void main(String[] args) throws Exception {
    Job job = Job.getInstance();
    job.setMapperClass(TokenCounterMapper.class);
    job.setReducerClass(IntSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(IntWritable.class);
    job.setNumReduceTasks(3);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    System.exit(job.waitForCompletion(false) ? 0 : 1);
  }
}
"""
SPLIT = "mapreduce.input.fileinputformat.split.maxsize"
WORKLOADS = ["wordcount", "maxtemp", "sort", "index", "sessions", "join"]
MORE = {
    "chinese": "more/data/chinese.txt",
    "json_logs": "more/data/requests.jsonl",
    "map_join": "more/data/orders.txt",
    "pairs": "data/wordcount.txt",
    "stripes": "data/wordcount.txt",
    "terasort": "data/wordcount.txt",
    "tfidf": "data/index.txt",
    "top": "data/wordcount.txt",
}


def generated(name, mb, tmp_path):
    cli(name, tmp_path / "in", "--mb", mb, command=[sys.executable, ROOT / "benchmarks/generate.py"])
    return b"".join(file.read_bytes() for file in sorted((tmp_path / "in").iterdir()))


def example(name, **options):
    return find_job(str(EXAMPLES / f"{name}.py"))(**options)


@pytest.mark.parametrize("route", ROUTES)
def test_word_count_over_several_blocks_equals_javas(route, cluster, hadoop, yarn_home, tmp_path, monkeypatch):
    text = generated("wordcount", 0.1, tmp_path) + "naïve 象 naïve\n".encode()
    source, output = put(f"{yarn_home}/a text, #1", text, block_bytes=16384), f"{yarn_home}/out [1]"
    conf = {SPLIT: 65536, **take_route(route, cluster, monkeypatch)}
    result = same_as_local(example("wordcount"), source, output, tmp_path, reducers=3, conf=conf)

    hadoop.java(JAVA_WORD_COUNT, write(tmp_path / "text", text), tmp_path / "java")
    for name in result.files:
        assert contents(output)[name] == (tmp_path / "java" / name).read_bytes()
    assert len(result.files) == 3
    (application,) = last_run().applications
    report = api().report(application.id)
    assert (report.name, report.user, report.outcome) == ("WordCount", "alice", "succeeded")
    recorded = from_job_history(lambda: api().job(application.id))
    assert (recorded["name"], recorded["mapsTotal"]) == ("WordCount", 2)
    if route == "rest":
        assert api().counters(application.id)["org.apache.hadoop.mapreduce.JobCounter"]["DATA_LOCAL_MAPS"] >= 2
    assert_nothing_left(output)


@pytest.mark.parametrize("route", ROUTES)
def test_local_files_a_helper_a_side_file_and_a_dependency(route, cluster, yarn_home, tmp_path, monkeypatch, capfd):
    write(tmp_path / "in/one", "hen\nkäfer\nelephant\n")
    write(tmp_path / "in/two", "elephant\nhen\n")
    secrets = {"service.password": "open-sesame", "yarn.some.secret": "open-sesame"}
    conf, output = {**secrets, **take_route(route, cluster, monkeypatch)}, local(tmp_path / "out")
    result = same_as_local(job("animals.py"), local(tmp_path / "in"), output, tmp_path, reducers=3, conf=conf)

    assert contents(output)["part-r-00001"] == b""
    assert b"xn--kfer-loa" in contents(output)["part-r-00002"]
    assert result.counters["animals"] == {"h": 2, "k": 1, "e": 2}
    assert "INFO root: reducing 6 legs" in capfd.readouterr().err.partition("on the yarn runner")[2]
    (application,) = last_run().applications
    settings = from_job_history(lambda: api().job_conf(application.id))
    assert settings["mapreduce.job.name"] == "Animals"
    assert "open-sesame" not in str(settings)
    assert "printed" not in api().counters(application.id)
    assert not [file for file in tmp_path.parent.glob("home*/data/*.sqlite") if b"open-sesame" in file.read_bytes()]
    assert_nothing_left(output)


@pytest.mark.parametrize("route", ROUTES)
def test_a_total_order_that_spills_stays_inside_its_containers(route, cluster, yarn_home, tmp_path, monkeypatch):
    source = put(f"{yarn_home}/in", generated("sort", 15, tmp_path))
    conf = take_route(route, cluster, monkeypatch)
    result = same_as_local(example("sort"), source, f"{yarn_home}/out", tmp_path, reducers=2, memory="220M", conf=conf)

    counters = result.counters
    assert counters[FRAMEWORK]["Map output bytes"] > 20 << 20  # What 220M leaves for the buffer.
    assert counters[FRAMEWORK]["Spilled Records"] >= counters[FRAMEWORK]["Map output records"]
    assert counters["Job Counters"]["Failed map tasks"] == counters["Job Counters"]["Failed reduce tasks"] == 0
    settings = from_job_history(lambda: api().job_conf(last_run().applications[0].id))
    assert settings["mapreduce.map.memory.mb"] == "732"
    assert settings["yarn.nodemanager.pmem-check-enabled"] == "true"
    assert settings["yarn.nodemanager.resource.memory.enforced"] == "false"


def test_a_cluster_that_wants_a_login_is_reached_through_hadoops_client(cluster, yarn_home, tmp_path, monkeypatch):
    """The test cluster has no Kerberos, so a server that refuses everyone stands at its web address."""

    class Refuser(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(401)

    with http.server.HTTPServer(("127.0.0.1", 0), Refuser) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        conf = {"yarn.resourcemanager.webapp.address": f"127.0.0.1:{server.server_port}"}
        source = put(f"{yarn_home}/in", b"b a\nb\n")
        try:
            with pytest.raises(HowdahError, match=r"(?s)takes no jobs by REST.*401.*HADOOP_HOME"):
                example("wordcount").run(source, f"{yarn_home}/out", conf=conf)
            take_route("java", cluster, monkeypatch)
            same_as_local(example("wordcount"), source, f"{yarn_home}/out", tmp_path, conf=conf)
        finally:
            server.shutdown()
    assert contents(f"{yarn_home}/out")["part-r-00000"] == b"a\t1\nb\t2\n"


@pytest.mark.matrix
@pytest.mark.parametrize("route", ["rest", "java"])
@pytest.mark.parametrize("reducers", [1, 3])
@pytest.mark.parametrize("name", MORE)
def test_further_example(name, reducers, route, cluster, yarn_home, tmp_path, monkeypatch):
    found = find_job(str(EXAMPLES / f"more/{name}.py"))
    runnable, source = found() if isinstance(found, type) else found, local(EXAMPLES / MORE[name])
    count = {} if name == "map_join" else {"reducers": reducers}
    same_as_local(runnable, source, f"{yarn_home}/out", tmp_path, conf=take_route(route, cluster, monkeypatch), **count)


@pytest.mark.matrix
@pytest.mark.parametrize(("name", "data"), [("kmeans", "points"), ("pagerank", "links")])
def test_example_with_a_driver_loop(name, data, yarn_home, tmp_path, monkeypatch):
    """The site files choose the runner."""
    command, source = [sys.executable, EXAMPLES / f"more/{name}.py"], EXAMPLES / f"more/data/{data}.txt"
    assert "on the yarn runner" in cli(local(source), local(tmp_path / "yarn"), command=command, timeout=3600).stderr
    monkeypatch.delenv("HADOOP_CONF_DIR")
    cli(source, tmp_path / "local", command=command)
    assert contents(local(tmp_path / "yarn")) == contents(local(tmp_path / "local"))


@pytest.mark.matrix
def test_empty_input(yarn_home, tmp_path):
    same_as_local(example("wordcount"), put(f"{yarn_home}/in", b""), f"{yarn_home}/out", tmp_path, reducers=2)


@pytest.mark.matrix
@pytest.mark.parametrize("route", ["rest", "java"])
@pytest.mark.parametrize("reducers", [1, 3])
@pytest.mark.parametrize("name", [*WORKLOADS, *(f"batch/{name}" for name in WORKLOADS)])
def test_example(name, reducers, route, cluster, yarn_home, tmp_path, monkeypatch):
    source = put(f"{yarn_home}/in", generated(name.rpartition("/")[2], 0.1, tmp_path), block_bytes=16384)
    conf = {SPLIT: 65536, **take_route(route, cluster, monkeypatch)}
    same_as_local(example(name), source, f"{yarn_home}/out", tmp_path, reducers=reducers, conf=conf)
