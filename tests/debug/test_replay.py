import io
import json
import os
import re
import sys
import textwrap
from pathlib import Path

import pytest
from support import cli, write

import howdah
from howdah import testing
from howdah.history import History
from howdah.tasks import evidence

SALES = "a,1\nb,2\na,x\nb,4\n"
PARSE = """
def map(self, offset, line):
    key, text = line.split(",")
    yield key, int(text)
"""
SPLIT = 'def map(self, offset, line):\n    yield tuple(line.split(","))'


def job(*bodies, after=""):
    body = textwrap.indent("\n".join(map(textwrap.dedent, bodies)), "    ")
    return write("job.py", f"import json\nimport howdah\nclass J(howdah.Job):\n{body}\n{textwrap.dedent(after)}")


def edit(old, new, file="job.py"):
    assert old in Path(file).read_text()
    Path(file).write_text(Path(file).read_text().replace(old, new))


@pytest.fixture
def fail(here):
    def run(*flags, data=SALES, job="job.py"):
        err = here("run", job, write("in", data), "out", "--runner", "inline", *flags, status=1).err
        return re.search(r"To debug it: howdah replay (\S+)", err)[1]

    return run


@pytest.fixture
def debug(here, monkeypatch):
    """Replay, typing these commands, and give what was shown."""

    def run(*commands, flags=()):
        monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join([*commands, "q\n"])))
        return here("replay", *flags, status=1).text

    return run


def test_a_record_fails_is_debugged_and_passes_once_fixed(here, fail, debug):
    job(PARSE)
    run = fail()
    assert "('a,x', 'x')" in debug("p (line, text)")
    report = here("replay", run[-6:], "--no-debugger", status=1).text
    assert "in:3" in report
    assert "It still fails" in report
    assert "(Pdb)" not in report
    edit("int(text)", "int(text) if text.isdigit() else 0")
    passed = here("replay")
    assert "It passes now: the record at" in passed.out
    assert "has not changed" not in passed.err


def test_the_prompt_is_in_the_user_s_frame_and_not_a_library_s(fail, debug):
    job("def map(self, offset, line):\n    yield 1, parse(line)", after="def parse(text):\n    return json.loads(text)")
    fail(data="1\n{oops\n")
    shown = debug("p 'at', text", "up", "p 'above', offset", "up", "down", "down", "p 'below', s")
    assert all(part in shown for part in ["('at', '{oops')", "('above', 2)", "Oldest frame", "('below', '{oops')"])


def test_setup_state_options_settings_and_side_files_are_as_they_were(here, fail, debug):
    job("""
        most = howdah.Option(99)
        table = howdah.Option("", file=True)
        def map_setup(self):
            self.seen = [open(self.table).read(), open("extra").read(), self.conf["colour"]]
        def map(self, offset, line):
            self.seen.append(line)
            assert len(self.seen) < self.most
    """)
    fail("--most", 6, "--table", write("t", "T"), "-files", write("extra", "E"), "-D", "colour=red")
    os.chdir(write("elsewhere/file", "").parent)
    assert "['T', 'E', 'red', 'a,1', 'b,2', 'a,x']" in debug("p self.seen")
    assert "passes now" in here("replay", "--option", "most=7").out


def test_a_changed_input_is_noticed_and_the_kept_record_used(fail, debug):
    job(PARSE)
    fail()
    write("in", "a,1\n")
    shown = debug("p line")
    assert "has changed since the run" in shown
    assert "(Pdb) 'a,x'" in shown
    os.remove("in")
    assert "is no longer there" in debug()


def test_a_record_beyond_the_allowed_bad_ones_is_not_skipped(here, fail, debug):
    job(PARSE)
    fail("--max-bad-records", 1, data="a,y\na,z\n")
    assert "(Pdb) 'a,z'" in debug("p line")
    os.remove("in")
    assert "(Pdb) 'a,z'" in debug("p line")


@pytest.mark.parametrize("method", ["combine", "reduce"])
def test_a_key_is_replayed_without_its_input(here, fail, debug, method):
    job(SPLIT, "reduce = howdah.Max" if method == "reduce" else "def reduce(self, key, values):\n    yield key, values",
        f"def {method}(self, key, values):\n    yield key, sum(map(int, values))")  # fmt: skip
    fail()
    os.remove("in")
    shown = debug("p key, values")
    assert f"failed in {method}" in shown
    assert "(Pdb) ('a', ('1', 'x'))" in shown
    edit("map(int, values)", "map(len, values)")
    assert f"passes now: {method} of the key 'a'" in here("replay").out


def test_a_later_step_of_a_chain(fail, debug):
    job(SPLIT, "def reduce(self, key, values):\n    self.count('my', 'keys')\n    yield key, set(values)", after="""
        class K(howdah.Job):
            def map(self, key, values):
                yield key, max(map(int, values))
        both = howdah.chain(J, K)
    """)  # fmt: skip
    fail()
    assert "(['1', 'x'], 2)" in debug("p sorted(values), self.previous.counters['my']['keys']")


def test_a_reducer_that_keeps_state_needs_the_whole_job(here, fail, debug):
    job(SPLIT, "n = 0\ndef reduce(self, key, values):\n    self.n += 1\n    yield key, 1 / (2 - self.n)")
    fail()
    assert "--whole" in here("replay").err
    assert "passes already" in here("replay", "--as-test").err
    assert "(Pdb) ('b', 2)" in debug("p key, self.n", flags=["--whole"])


def test_a_key_with_too_many_values_to_keep(here, fail, debug):
    job(
        "def map(self, offset, line):\n    yield from ((0, n) for n in range(300_000))",
        "def reduce(self, key, values):\n    yield key, 1 / (300_000 - len(values))",
    )
    fail(data="x\n")
    assert "(Pdb) 300000" in debug("p len(values)")
    os.remove("in")
    assert "only be replayed from the run's input" in here("replay", status=2).err


@pytest.mark.parametrize(
    "method",
    [
        "map_setup(self)",
        "map_cleanup(self)",
        "reduce_setup(self)",
        "reduce_cleanup(self)",
        "sort_key(self, key)",
        "value_sort_key(self, value)",
        "reduce_batch(self, frame)",
    ],
)
def test_failures_outside_a_record(here, fail, debug, method):
    reduce = "" if "batch" in method else "def reduce(self, key, values):\n    yield key, 1"
    job(SPLIT, reduce, f"def {method}:\n    mark = 'here'\n    1 / 0")
    fail()
    assert "(Pdb) 'here'" in debug("p mark")
    edit("1 / 0", "pass")
    assert "passes now" in here("replay").out


def test_a_vectorised_mapper_stops_on_its_frame(fail, debug):
    job("def map_batch(self, frame):\n    return frame['line'].cast(int)")
    fail(data="1\nx\n")
    assert "(Pdb) ['1', 'x']" in debug("p frame['line'].to_list()")


def test_a_broken_rule_stops_at_the_yield(fail, debug):
    job("def map(self, offset, line):\n    yield line.split(), 1", "reduce = howdah.Sum")
    fail()
    assert "-> yield line.split(), 1" in debug()


def test_secrets_are_not_kept_and_can_be_given_again(here, fail, debug):
    job("api_token = howdah.Option()", PARSE)
    run = fail("--api-token", "hunter2", "-D", "db.password=hunter3", "-D", "db.url=pg://me:hunter4@db/")

    with History() as history:
        kept = history.attachment(run, "replay")
    assert "hunter" not in json.dumps(kept)
    assert kept["jobs"][0]["attributes"] == {}
    assert "--option api_token=VALUE" in here("replay", status=2).err
    shown = debug(
        "p self.api_token, self.conf['db.password']", flags=["--option", "api_token=t", "-D", "db.password=p"]
    )
    assert "(Pdb) ('t', 'p')" in shown
    assert "-D db.url=VALUE" in shown


def test_a_driver_with_no_guard_is_not_run_again(here, debug):
    write(
        "driver.py",
        """
        import dataclasses, sys
        import howdah
        SCALE = 2
        OFFSET = int(sys.argv[1])

        @dataclasses.dataclass
        class Reading:
            value: int

        class J(howdah.Job):
            unit, places = "m", 1
            label = "old"
            def __init__(self, floor):
                self.floor = floor
            def map(self, offset, line):
                yield "k", Reading(int(line))
            def reduce(self, key, readings):
                yield key, OFFSET / (readings[0].value * SCALE - self.floor)

        open("started", "a").write("once")
        J.label, J.added = "new", True
        job = J(6)
        job.database = {"password": "hunter2"}
        job.run("in", workers=1)
        """,
    )
    write("in", "3\n")
    assert "howdah replay" in cli("driver.py", 40, command=[sys.executable], status=1).stderr
    shown = debug("p readings, OFFSET, self.floor, hasattr(self, 'database')")
    assert "((Reading(value=3),), 40, 6, False)" in shown
    edit('"m", 1', '"km", 1', "driver.py")
    assert "('km', 'new', True)" in debug("p self.unit, self.label, self.added")
    assert "passes already" not in here("replay", "--as-test").err
    edit("SCALE = 2", "SCALE = 3", "driver.py")
    assert "passes now" in here("replay").out
    assert "1 passed" in cli("-q", command=[sys.executable, "-B", "-m", "pytest"]).stdout
    assert Path("started").read_text() == "once"


def test_a_script_with_main_and_a_module(here, fail, debug):
    job(PARSE, after="if __name__ == '__main__':\n    J.main()")
    cli("job.py", write("in", SALES), "out", command=[sys.executable], status=1)
    assert "(Pdb) 'a,x'" in debug("p line")
    write("pack/__init__.py", "")
    os.rename("job.py", "pack/sales.py")
    assert "--job FILE.py:J" in here("replay", status=2).err
    assert "(Pdb) 'a,x'" in debug("p line", flags=["--job", "pack.sales:J"])
    edit("import json", "from . import __doc__ as unused", "pack/sales.py")
    cli("-m", "pack.sales", write("in", "a,z\n"), "out", command=[sys.executable, "-B"], status=1)
    assert "(Pdb) 'a,z'" in debug("p line")
    fail(job="pack.sales:J", data="a,y\n")
    assert "(Pdb) 'a,y'" in debug("p line")


def test_a_job_with_no_file_is_replayed_where_it_lives(here, capfd):
    class Local(howdah.Job):
        def map(self, offset, line):
            yield int(line), None

    with pytest.raises(howdah.JobFailed) as raised:
        Local().run(write("in", "x\n"))
    assert "howdah.testing.replay(job)" in raised.value.__notes__[0]
    assert "cannot load it" in here("replay", status=2).err
    with pytest.raises(howdah.JobFailed, match="in:1"):
        testing.replay(Local)
    Local.map = lambda self, offset, line: None
    testing.replay(Local)
    assert "passes now" in capfd.readouterr().out


def test_a_test_is_written_that_fails_until_the_fix(here, fail):
    point = "import dataclasses\n@dataclasses.dataclass\nclass Point:\n    text: str"
    job("base = howdah.Option(16)", 'def map(self, offset, line):\n    yield int(line[2], self.base), Point(line[0])',
        "def reduce(self, key, points):\n    yield key, int(points[0].text)", after=point)  # fmt: skip
    fail("--base", 10)
    written = here("replay", "--as-test").out.split()[-1]
    assert "run_map(job, [(8, 'a,x')])" in Path(written).read_text()
    assert "exists already" in here("replay", "--as-test", status=2).err
    fail(data="a,1\n")
    here("replay", "--as-test")
    pytest_command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    assert "2 failed" in cli(command=pytest_command, status=1).stdout
    edit("int(line[2], self.base)", "line[2]")
    edit("int(points[0].text)", "points[0].text")
    assert "2 passed" in cli(command=pytest_command).stdout


def test_only_a_replay_unpickles(here, fail):
    trap = "class Trap:\n    def __reduce__(self):\n        return __import__('os').mkdir, ('sprung',)"
    job(SPLIT, "def reduce(self, key, values):\n    yield key, 1 / 0", after=trap)
    run = fail()

    with History() as history:
        failure = history.find(run).failure
        failure.evidence["packed"] = evidence.pack(("a", [sys.modules["job"].Trap()]))
        history.finish(run, "failed", failure)
    shown = here("job", "list").text + here("job", "status", run).text
    assert run in shown
    assert not os.path.exists("sprung")
    here("replay", "--no-debugger", status=1)
    assert os.path.exists("sprung")


def test_nothing_to_replay(here):
    assert "no failed run" in here("replay", status=2).err


def test_json_names_the_command_and_leaves_out_the_pickle(tmp_path):
    job = write(tmp_path / "job.py", "import howdah\nclass J(howdah.Job):\n map = lambda *_: 1 / 0")
    failure = json.loads(cli("run", job, job, job.with_name("out"), "--json", status=1).stdout)["failure"]
    assert failure["command"].startswith("howdah replay 2")
    assert "evidence" not in failure


def test_pdb_is_refused_for_a_cluster(here):
    assert (
        "howdah replay" in here("run", "wordcount", write("in", ""), "out", "--pdb", "--runner", "yarn", status=2).err
    )


def test_a_run_that_succeeds_loads_and_keeps_none_of_this(tmp_path):
    program = "import sys; from howdah.builtin.wordcount import *; WordCount().run(sys.argv[1]); print(*sys.modules)"
    loaded = cli("-c", program, write(tmp_path / "in", "a\n"), command=[sys.executable]).stdout.split()
    assert "howdah.tasks.map_task" in loaded
    assert not [name for name in loaded if re.search(r"^pdb$|^howdah.*(debug|evidence|recipe|excerpt|testing)", name)]
    with History() as history:
        assert history.attachment(history.find().id, "replay") is None


def test_options_are_given_as_in_a_run_and_a_misspelt_one_is_refused(here, fail):
    job("""
        from datetime import date
        since = howdah.Option(date(2020, 1, 1))
        def map(self, offset, line):
            assert self.since.year > 2020
    """)
    fail()
    assert "Did you mean since?" in here("replay", "--no-debugger", "--option", "sinse=2021-01-01", status=2).err
    assert "does not fit" in here("replay", "--no-debugger", "--option", "since=soon", status=2).err
    assert "passes now" in here("replay", "--no-debugger", "--option", "since=2021-01-01").out


def test_a_package_is_replayed_with_its_own_code_unless_a_job_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job("def map(self, offset, line): yield parse(open('given').read() + line), None", after="from helper import parse")
    write("helper.py", "parse = int")
    cli("package", "job.py", "-files", write("given", "1"))
    os.remove("given")
    cli("run", "job.pyz", write("in", "1\nx\n"), "out", "--workers", 1, status=1)
    write("helper.py", "parse = lambda text: text")
    shown = cli("replay", "--no-debugger", status=1).stderr
    assert all(part in shown for part in ["this is the package's code", "'1x'", "It still fails."])
    assert "passes now" in cli("replay", "--no-debugger", "--job", "job.py").stdout
