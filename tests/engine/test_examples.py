"""The examples and the built-in jobs, as a user runs them."""

import gzip
import json
import sys

import pytest
from support import EXAMPLES, FRAMEWORK, cli, parts, text_of, write

from howdah.job.finding import find_job

EXPECTED = {
    "wordcount": "carries\t2\ncounts\t1\nelephant\t1\nhowdah\t2\nrider\t2\nthe\t6\nwords\t1\n",
    "maxtemp": "1949\t111\n1950\t22\n",
    "sort": "dd\t99999\na\t784\nb\t12\nc\t-11\n",
    "index": "carries\t1,2\ncounts\t10\nelephant\t1\nhowdah\t1,2\nrider\t2,10\nthe\t1,2,10\nwords\t10\n",
    "sessions": "ada\t2\t2\nlin\t1\t0\n",
    "join": "1\tAda\t300\n2\tLin\t1300\n3\tNoor\t0\n",
}


def example(name):
    return find_job(str(EXAMPLES / f"{name}.py"))()


@pytest.mark.parametrize("form", ["", "batch/"])
@pytest.mark.parametrize("name", EXPECTED)
def test_example(name, form, tmp_path):
    example(form + name).run(EXAMPLES / f"data/{name}.txt", tmp_path / "out")
    (part,) = parts(tmp_path / "out").values()
    assert (gzip.decompress(part) if name == "maxtemp" else part).decode() == EXPECTED[name]


@pytest.mark.parametrize("name", EXPECTED)
def test_vectorised_example_writes_the_same_bytes(name, tmp_path):
    cli(name, tmp_path / "in", "--mb", 0.2, command=[sys.executable, EXAMPLES.parent / "benchmarks/generate.py"])
    small = {"howdah.shuffle.buffer.bytes": 100_000}
    example(name).run(tmp_path / "in", tmp_path / "records", reducers=3)
    example(f"batch/{name}").run(tmp_path / "in", tmp_path / "frames", reducers=3, conf=small)
    assert parts(tmp_path / "frames") == parts(tmp_path / "records")


def test_descending_sort_reports_what_hadoop_reports(tmp_path):
    write(tmp_path / "in", b"a 784\r\nb 12\r\nc -11\r\ndd 99999")
    done = cli(tmp_path / "in", tmp_path / "out", command=[sys.executable, EXAMPLES / "sort.py"])
    assert parts(tmp_path / "out") == {"part-r-00000": b"dd\t99999\na\t784\nb\t12\nc\t-11\n"}
    assert {line.strip() for line in done.stderr.splitlines()} >= {
        "map 100% reduce 100%",
        "Map input records=4",
        "Map output records=4",
        "Reduce input groups=4",
        "Reduce output records=4",
        "Bytes Read=28",
        "Bytes Written=26",
    }
    assert done.stderr.startswith(
        f"Running SortByScore on the local runner (the default); output: file://{tmp_path}/out"
    )
    assert done.stdout == ""


def test_word_count_takes_several_inputs_of_any_kind(tmp_path):
    write(tmp_path / "one.txt", "a b\n")
    write(tmp_path / "folder/two.txt.gz", gzip.compress(b"b c\n"))
    write(tmp_path / "logs/3.log", "c\fd\t e\u00a0f \x0bg\n")
    done = cli("run", "wordcount", "one.txt", "folder", "logs/*.log", "-", "out", "--json", cwd=tmp_path, input="a\n")
    assert text_of(tmp_path / "out") == "\x0bg\t1\na\t2\nb\t2\nc\t2\nd\t1\ne\u00a0f\t1\n"
    counters = json.loads(done.stdout)["counters"]
    assert counters[FRAMEWORK]["Map input records"] == 4
    assert counters[FRAMEWORK]["Physical memory (bytes) snapshot"] > 0
    assert counters["File System Counters"]["FILE: Number of bytes read"] > 0


def test_max_temperature_on_local_files_while_the_site_files_point_at_hdfs(tmp_path, monkeypatch):
    write(
        tmp_path / "conf/core-site.xml",
        """<configuration>
        <property><name>fs.defaultFS</name><value>hdfs://127.0.0.1:1</value><final>true</final></property>
        <property><name>mapreduce.framework.name</name><value>yarn</value></property>
        </configuration>""",
    )
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path / "conf"))
    local = {"fs.default.name": "file:///", "mapred.job.tracker": "local"}
    result = example("maxtemp").run(EXAMPLES / "data/maxtemp.txt", tmp_path / "out", conf=local)
    assert result.files == ["part-r-00000.gz"]
    assert dict(result) == {"1949": "111", "1950": "22"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["", "10 a", "2.5 c", "9 b", "9 b", "9007199254740992 z", "9007199254740993 y"]),
        ({"numeric": True}, ["", "2.5 c", "9 b", "9 b", "10 a", "9007199254740992 z", "9007199254740993 y"]),
        (
            {"field": 2, "reverse": True},
            ["9007199254740992 z", "9007199254740993 y", "2.5 c", "9 b", "9 b", "10 a", ""],
        ),
    ],
)
def test_built_in_sort(options, expected, tmp_path):
    write(tmp_path / "in", "9 b\n9007199254740993 y\n10 a\n\n2.5 c\n9007199254740992 z\n9 b\n")
    find_job("sort")(**options).run(tmp_path / "in", tmp_path / "out", reducers=3)
    assert text_of(tmp_path / "out").splitlines() == expected


def test_built_in_grep_between_standard_streams():
    done = cli("run", "grep", "-", "-", "--pattern", r"dfs\.(\w+)", "--group", 1, input="dfs.b dfs.c\nx dfs.c dfs.a\n")
    assert done.stdout == "2\tc\n1\ta\n1\tb\n"


def test_csv_on_standard_output_has_one_header(tmp_path):
    write(
        tmp_path / "job.py", "import howdah\nclass Rows(howdah.Job):\n def map(self, at, line): yield None, {'n': line}"
    )
    options = ["--output-format=csv", "-Dmapred.max.split.size=2"]
    assert cli("run", "job.py", "-", "-", *options, input="1\n2\n3\n", cwd=tmp_path).stdout == "n\n1\n2\n3\n"
