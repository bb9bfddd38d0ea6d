import ntpath
import os
import types

import pytest
from support import WordCount, cli, text_of, write

from howdah.conf import Configuration
from howdah.driver.inputs import find_inputs
from howdah.errors import UsageError
from howdah.fs import Storage, Uri
from howdah.fs import uri as uri_module
from howdah.fs.glob import split_commas

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX names, links and pipes")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names):
    for name in names:
        write(name, "word\n")


def inputs(*paths, conf=(), notice=pytest.fail):
    found = find_inputs({"": paths}, Storage(Configuration().with_values(dict(conf))), notice)
    return [os.path.relpath(status.uri.local_path).replace(os.sep, "/") for _, status in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hdfs://nn:8020/a//b/../c/", ("hdfs", "nn:8020", "/a/c")),
        ("HDFS://nn", ("hdfs", "nn", "/")),
        ("s3a://bucket/a b%20#?", ("s3a", "bucket", "/a b%20#?")),
        ("file:/data", ("file", "", "/data")),
        ("C:\\My Data\\in.txt", ("file", "", "/C:/My Data/in.txt")),
        ("c:/data", ("file", "", "/c:/data")),
        ("file:///C:\\data\\in", ("file", "", "/C:/data/in")),
        ("file://C:/data", ("file", "", "/C:/data")),
        ("log-12:30.txt", None),
        ("/a/hdfs://b", None),
    ],
)
def test_parsing(text, expected):
    assert Uri.parse(text) == expected


@pytest.mark.parametrize("path", ["C:\\", "C:\\My Data\\数据 [1].txt", "\\\\server\\share\\in.txt"])
def test_a_windows_path_comes_back_as_it_was(monkeypatch, path):
    windows = types.SimpleNamespace(name="nt", sep="\\", path=ntpath)
    monkeypatch.setattr(uri_module, "os", windows)
    assert Uri.parse(str(Uri.of_local(path))).local_path == path


def test_containment_goes_by_whole_names():
    out = Uri.parse("hdfs://nn/out")
    assert [out.contains(Uri.parse(f"hdfs://{rest}")) for rest in ("nn/out", "nn/out/x", "nn/out2", "b/out")] == [
        True,
        True,
        False,
        False,
    ]


def test_a_path_takes_its_server_from_the_default_and_then_the_cluster():
    def resolve(path, **conf):
        return str(Storage(Configuration().with_values(conf)).resolve(path))

    cluster = {"howdah.cluster.fs": "hdfs://named"}
    assert resolve("hdfs:///p", **cluster) == "hdfs://named/p"
    assert resolve("hdfs:///p", **cluster, **{"fs.default.name": "nn:9000"}) == "hdfs://nn:9000/p"
    assert resolve("p", **cluster) == str(Uri.of_local("p"))
    with pytest.raises(UsageError, match="names no server"):
        resolve("hdfs:///p")


@pytest.mark.parametrize(
    ("path", "message"),
    [("", "is empty"), ("ftp://x/y", "no filesystem for ftp"), ("s3a://KEY:hush/hush@bucket/x", "holds a login")],
)
def test_paths_that_are_refused(path, message):
    with pytest.raises(UsageError, match=message) as refusal:
        inputs(path)
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize("name", ["a b", "a,b", "[ab]", "{a,b}", "数据 文件", "100%20"])
def test_a_job_reads_and_writes_odd_names_and_the_literal_name_comes_first(name):
    make("a/in", "b/in")
    write(f"{name}/{name}.txt", "right\n")
    result = WordCount().run([name, f"{name}/{name}.txt", f"{name}/*.txt"], f"out {name}", runner="inline")
    assert text_of(f"out {name}") == "right\t3\n"
    assert list(WordCount().run(result, runner="inline")) == [("3", 1), ("right", 1)]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.txt", "a.txt b.txt c1.txt"),
        ("?.txt", "a.txt b.txt"),
        ("[a-b].*", "a.txt b.txt"),
        ("[^a].txt", "b.txt"),
        ("[!a].txt", "b.txt"),
        ("{b,a,a}.txt", "a.txt b.txt"),
        ("{d/{x,y},c1.txt}", "c1.txt d/x d/y"),
        ("*/x", "d/x e/x"),
        ("[de]", "d/x d/y e/x"),
        ("b.txt,a.txt,b.txt", "b.txt a.txt b.txt"),
        ("{a,b}.txt,e,", "a.txt b.txt e/x"),
    ],
)
def test_patterns_and_lists(pattern, expected):
    make("a.txt", "b.txt", "c1.txt", "A.TXT.gz", "_h.txt", "d/x", "d/y", "e/x")
    assert inputs(pattern) == expected.split()


@posix
def test_a_backslash_escapes():
    make("a*", "ab", "x,y")
    assert inputs(r"a\*,x\,y") == ["a*", "x,y"]
    assert split_commas(r"a\,b,{c,{d,e}},f") == [r"a\,b", "{c,{d,e}}", "f"]


def test_a_list_longer_than_any_file_name():
    names = [f"file-{number:03}.txt" for number in range(400)]
    make(*names)
    assert inputs(",".join(names)) == names


def test_what_is_missing_is_named():
    make("words.txt")
    for path, message in [
        ("word.txt", "does not exist. Did you mean words.txt"),
        ("*.csv", "matches nothing"),
        ("words.txt,gone", "(?s)gone does not exist.*commas were taken to separate"),
        ("words.txt/x", "does not exist"),
        ("{a,b}" * 17, "over 100,000 paths"),
    ]:
        with pytest.raises(UsageError, match=message):
            inputs(path)


def test_hidden_and_half_copied_files_are_not_input():
    make("out/part-0", "out/_SUCCESS", "out/.part-0.crc", "out/_logs/history", "out/part-1._COPYING_")
    assert inputs("out") == inputs("out/*") == ["out/part-0"]
    assert inputs("out/_logs") == ["out/_logs/history"]
    notices = []
    assert inputs("out/_SUCCESS", "out/part-0", notice=notices.append) == ["out/part-0"]
    assert inputs("out/part-0,out/_SUCCESS", notice=notices.append) == ["out/part-0"]
    assert len(notices) == 2
    for path in "out/_SUCCESS", "out/_*":
        with pytest.raises(UsageError, match="start with _"):
            inputs(path)


def test_no_wildcard_leads_into_a_running_jobs_files():
    make("2026/01/part-0", ".2027.howdah-20270101-000000-abcdef/attempt/part-0")
    assert inputs("*/*/part-*") == ["2026/01/part-0"]


def test_a_folder_in_a_folder_is_refused_unless_a_setting_decides():
    make("in/a", "in/sub/b", "in/z")
    with pytest.raises(UsageError, match=r"holds the folder sub.*--recursive"):
        inputs("in")
    key = "mapreduce.input.fileinputformat.input.dir."
    assert inputs("in", conf={key + "recursive": True}) == ["in/a", "in/sub/b", "in/z"]
    assert inputs("in", conf={key + "nonrecursive.ignore.subdirs": True}) == ["in/a", "in/z"]


@posix
def test_a_broken_link_fails_the_job_and_is_not_skipped():
    make("in/a")
    os.symlink("gone", "in/b")
    with pytest.raises(Exception, match="in/b"):
        WordCount().run("in", "out", runner="inline")
    assert not os.path.exists("out")


@posix
def test_workers_get_what_is_behind_a_pipe_or_a_redirection():
    reader, writer = os.pipe()
    os.write(writer, b"piped\n")
    os.close(writer)
    with open(write("file", "redirected\n" * 50)) as stdin, open(reader):
        arguments = "/dev/stdin", f"/dev/fd/{reader}", "out", "-D", "mapred.max.split.size=200", "--workers", "2"
        cli("run", "wordcount", *arguments, stdin=stdin, pass_fds=[reader])
    assert text_of("out") == "piped\t1\nredirected\t50\n"
