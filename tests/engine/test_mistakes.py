"""The classic mistakes: each message names the cause and the fix, and shows no frame of Howdah's."""

import os
import sys
from collections.abc import Iterator

import pytest
from support import WordCount, cli, write

import howdah
from howdah.cli.commands import howdah_command
from howdah.cli.reporting import run_command

PACKAGE = os.path.dirname(howdah.__file__)


@pytest.fixture
def fails(tmp_path, monkeypatch, capfd):
    """Run a command line in this process, and return what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.setattr("signal.signal", lambda number, handler: handler)
    write("input.txt", "a b\nb c\n")

    def run(arguments, status=2):
        with pytest.raises(SystemExit) as caught:
            run_command(howdah_command, arguments.split(), "howdah")
        message = capfd.readouterr().err
        assert caught.value.code == status, message
        assert PACKAGE not in message
        assert not os.path.exists("out")
        return message

    return run


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("run wordcount inptu.txt out", "inptu.txt does not exist. Did you mean input.txt?"),
        ("run wordcount input.txt .", "already exists. Choose another, or add --overwrite"),
        ("run wordcount input.txt input.txt", "is a file. The last argument must name a folder to create"),
        ("run wordcount input.txt", "at least one INPUT and then an OUTPUT, but only input.txt was given"),
        ("run wordcont input.txt out", "Cannot find the job wordcont. Did you mean wordcount?"),
        ("run job.py input.txt out", "Cannot find the job job.py"),
        ("run support:WordCont input.txt out", "no job named WordCont. Did you mean WordCount?"),
        ("run sort input.txt out --numerc", "--numeric"),
        ("run wordcount input.txt out --overwite", "--overwrite"),
        ("run grep input.txt out", "Missing option '--pattern'"),
        ("run grep input.txt out --pattern (", "not a regular expression"),
        ("run wordcount input.txt out -D key", "Write -D key=value"),
        ("run wordcount input.txt out --memory lots", "must be a size, such as 512M"),
        ("run wordcount input.txt out --memory 1000", "is too little"),
        ("run wordcount input.txt out --runner lokal", "Did you mean local?"),
        ("run wordcount input.txt out -files absent", "absent does not exist"),
        ("rnu", "Did you mean run?"),
    ],
)
def test_wrong_usage(arguments, expected, fails):
    assert expected in fails(arguments)


def test_file_with_several_jobs_or_a_fault(fails):
    write("two_jobs.py", "import howdah\nclass A(howdah.Job): pass\nclass B(howdah.Job): pass\n")
    write("broken_job.py", "import howdah\nimport absent_module\n")
    assert "several jobs: A, B. Name one, as in two_jobs.py:A" in fails("run two_jobs.py input.txt out")
    assert 'broken_job.py", line 2' in fails("run broken_job.py input.txt out", status=1)


def job(base=howdah.Job, **members):
    return type("Mine", (base,), members)()


def passing(self, key, values):
    yield key, 1


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ({"mapper": passing}, "defines mapper, which Howdah never uses. Did you mean map?"),
        ({"reduce": passing, "reduce_clean_up": print}, "Did you mean reduce_cleanup?"),
        ({"reduce": passing, "decending": True}, "Did you mean descending?"),
        ({"map": lambda self, line: ()}, r"def map\(self, key, value\)"),
        ({"descending": True}, "has descending but no reduce"),
        ({"combine": passing}, "has combine but no reduce"),
        ({"base": WordCount, "reduce": passing}, "inherits `combine = reduce` from WordCount"),
        ({"memory": howdah.Option(1)}, "Howdah uses that name"),
        ({"size": howdah.Option()}, "needs its option size. Give --size"),
        ({"reduce": passing, "reducers": "many"}, 'a whole number or "auto"'),
        ({"reduce": passing, "sort_values": "up"}, 'must be True, "descending"'),
        ({"reduce": passing, "total_order": True, "partition": passing}, "both total_order and partition"),
        ({"reduce": passing, "combine": howdah.Mean}, "would change the result"),
    ],
)
def test_mistake_in_the_class(members, expected, tmp_path):
    with pytest.raises(howdah.UsageError, match=expected):
        job(**members).run(write(tmp_path / "in", "x"), tmp_path / "out")
    assert os.listdir(tmp_path) == ["in"]


def test_own_names_that_are_used_are_no_mistake(tmp_path):
    class Mine(howdah.Job):
        limit = howdah.Option(2)

        def mapper(self, line):
            return line * self.limit

        def map(self, offset, line):
            self.task = self.count = None
            yield self.mapper(line), None

    assert list(Mine().run(write(tmp_path / "in", "x"))) == [("xx", None)]
    with pytest.raises(howdah.UsageError, match=r"no option limt\. Did you mean limit\?"):
        Mine(limt=3)


def yields(*items):
    def map(self, offset, line):
        yield items[int(line) % len(items)]

    return {"map": map, "reduce": passing}


def annotated(self, key: str, values) -> Iterator[tuple[str, int]]:
    yield key, 1


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        (yields((["a"], 1)), r"cannot be or hold a list.*tuple\(key\)"),
        (yields((1.0, 1), (float("nan"), 1)), "cannot be NaN"),
        (yields(("1", 1), (1, 1)), "'1' and 1 differ in type: str and int"),
        (yields((1, 1), (1.0, 1)), "int and float"),
        (yields((("doc", 7), 1), (("doc", "7"), 1)), "int and str"),
        ({**yields((1, 1)), "reduce": annotated}, "annotation of reduce says str"),
        (yields(("a", "b"), "ab"), r"yielded 'ab', which is not a \(key, value\) pair"),
        (yields(("a", 1), "ab"), "yielded 'ab'"),
        (yields(("a", 1), ("a", 1, 2)), r"yield key, \(first, second\)"),
        (yields(("a", 1), None), "yielded None"),
        (yields(("a", (x for x in ()))), "cannot be pickled"),
        ({"map": lambda self, offset, line: (line, 1)}, "Use `yield key, value` in place of `return`"),
        ({"map": lambda self, offset, line: next(iter(()))}, "StopIteration"),
        ({**yields(("a", 1)), "combine": lambda self, key, values: [("b", 1)]}, "key 'a' and yielded the key 'b'"),
        ({**yields(("a", 1)), "partition": lambda self, key, reducers: 1}, "partition returned 1 for the key 'a'"),
        ({**yields(("a", 1)), "descending": (True, False)}, "'a' is not a tuple of 2"),
        ({**yields(("a", 1), ("a", "b")), "sort_values": True}, "values cannot be sorted"),
        ({"reduce": lambda self, key, values: [(self.task.input_file, 1)]}, "only known in map"),
        ({"map": lambda self, offset, line: self.count("g", "n", 0.5)}, "a whole number"),
        ({"map": lambda self, offset, line: [(object(), 1)]}, "no text of its own"),
    ],
)
def test_mistake_in_a_task(members, expected, tmp_path):
    with pytest.raises(howdah.JobFailed, match=expected) as caught:
        job(**members).run(write(tmp_path / "in", "0\n1\n2\n"), tmp_path / "out")
    assert PACKAGE not in str(caught.value)
    assert os.listdir(tmp_path) == ["in"]


@pytest.mark.parametrize("keys", [("1", 1), (1, 1.0), (True, 1), (("doc", 7), ("doc", "a")), ("a", ("a",))])
def test_clashing_keys_from_different_tasks_and_partitions(keys, tmp_path):
    clashing = job(**yields(*[(key, 1) for key in keys]), reducers=7)
    with pytest.raises(howdah.JobFailed, match="differ in type"):
        clashing.run(write(tmp_path / "in", "0\n1\n"), runner="inline", conf={"mapred.max.split.size": 2})


def test_failure_shows_the_record_and_only_the_jobs_frames(tmp_path):
    write(tmp_path / "in/a.txt", "1\n" * 50_000 + "x\x1b[2J\n2\n")
    write(
        tmp_path / "job.py",
        """\
        import howdah

        class Parse(howdah.Job):
            def map(self, offset, line):
                yield int(line), None

        Parse.main()
        """,
    )
    for start in (["-m", "howdah", "run"], []):
        arguments = [*start, "job.py", "in", "out", "-D", "mapred.max.split.size=30000"]
        message = cli(*arguments, command=[sys.executable], cwd=tmp_path, status=1).stderr
        assert f"{tmp_path}/in/a.txt:50001" in message
        assert "record: 'x\\x1b[2J'" in message
        assert 'job.py", line 5, in map\n    yield int(line), None' in message
        assert message.count('  File "') == 1
        assert "\x1b" not in message


def test_bad_key_shows_the_line_that_yielded_it_and_reduce_shows_the_key(tmp_path):
    class Mine(howdah.Job):
        as_list = howdah.Option(False)

        def map(self, offset, line):
            yield [line] if self.as_list and offset else line, 0

        def reduce(self, key, values):
            yield key, 1 / (key != "b")

    write(tmp_path / "in", "a\nb\nc\n")
    with pytest.raises(howdah.JobFailed, match=r"(?s)in:2.*yield \[line\] if self.as_list"):
        Mine(as_list=True).run(tmp_path / "in")
    with pytest.raises(howdah.JobFailed, match=r"(?s)failed in reduce.*key: +'b'.*values: \[0\]") as caught:
        Mine().run(tmp_path / "in")
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_run_takes_a_format_only_by_name(tmp_path):
    with pytest.raises(howdah.UsageError, match="takes a name"):
        howdah.Job().run(write(tmp_path / "in", "a\n"), input_format=howdah.formats.Csv())
