"""How programs are run, how they fail, and what is refused."""

import random
import shlex
import sys
from decimal import Decimal
from pathlib import Path

import psutil
import pytest
from support import FRAMEWORK, cli, parts, text_of, wait_for, write

from howdah.errors import UsageError
from howdah.history import History
from howdah.plan import JobFailed

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX programs")
COMPARATOR = "mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"


@pytest.fixture
def run(stream, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("in", "b\na\nb\n")
    return lambda line, **options: stream("-input", "in", "-output", "out", *shlex.split(line), **options)


def last_run():
    with History() as history:
        return history.find(None)


def test_workers_run_programs_in_the_callers_environment(run, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    monkeypatch.setenv("PYTHONHASHSEED", "5")
    write("show", 'echo "${PYTHONUNBUFFERED-unset} $PYTHONHASHSEED $PHRASE"; echo noted >&2\n')  # Not executable.
    line = "-input in -output out -mapper ./show -file show -reducer cat -cmdenv 'PHRASE=a b=c' --memory 512M"
    done = cli("streaming", *shlex.split(line), "-D", "mapreduce.map.memory.mb=2048")
    assert parts("out") == {"part-00000": b"unset 5 a b=c\t\n"}
    assert "noted" in done.stderr
    assert "only a cluster needs them: mapreduce.map.memory.mb" in done.stderr


def test_commas_divide_inputs_but_not_within_nested_braces(run):
    for name in ("x1", "x2", "y", "z"):
        write(name, f"{name}\n")
    run("-input '{x{1,2},y},z' -mapper cat")
    assert text_of("out").split() == ["a", "b", "b", "x1", "x2", "y", "z"]


def test_counters_status_and_log(run, capsys):
    script = """
        while read line; do echo "reporter:counter:Lines,$line,2" >&2; echo "$line"; done
        printf 'reporter:status:nearly there\\nreporter:counter:a,b,c,1\\nplain \\033[2J' >&2
    """
    write("count.sh", script)
    run("-mapper 'sh count.sh' -reducer uniq")
    counters, said = last_run().counters, capsys.readouterr().err
    assert counters["Lines"] == {"a": 2, "b": 4}
    names = "Map input records", "Map output records", "Reduce input groups", "Reduce output records"
    assert [counters[FRAMEWORK][name] for name in names] == [3, 3, 2, 2]
    assert "m_000000: nearly there\n" in said
    assert "reporter:counter:a,b,c,1\nplain \\x1b[2J\n" in said
    assert "reporter:counter:Lines" not in said


@pytest.mark.parametrize("role", ["mapper", "combiner", "reducer"])
def test_a_failure_shows_standard_error_and_keeps_the_earlier_output(run, role):
    run("-mapper cat")
    earlier = parts("out")
    write("bad.py", "print('partial')\nint(input())\n")
    with pytest.raises(JobFailed) as raised:
        run(f"-mapper cat -reducer cat -{role} '{sys.executable} bad.py' --overwrite")
    shown = str(raised.value)
    assert f"The {role} `{sys.executable} bad.py` exited with status 1." in shown
    assert 'bad.py", line 2' in shown
    assert "ValueError" in shown
    assert "howdah" not in shown.replace(sys.executable, "")
    assert parts("out") == earlier
    assert last_run().state == "failed"


def test_an_exit_status_can_be_overlooked(run):
    run("-D stream.non.zero.exit.is.failure=false -mapper 'grep z'")
    assert parts("out") == {"part-00000": b""}


def test_full_pipes_and_a_key_larger_than_the_buffer(run):
    write("in", b"key\tsome value\n" * 300_000)
    write("noisy.awk", '{ print; print "reporter:counter:a,b,1" > "/dev/stderr" }')
    run("-D howdah.shuffle.buffer.bytes=1M -mapper 'awk -f noisy.awk' -reducer cat")
    assert parts("out")["part-00000"] == Path("in").read_bytes()
    assert last_run().counters["a"]["b"] == 300_000


def test_a_program_may_stop_reading(run):
    write("in", b"some line\n" * 500_000)
    run("-mapper 'head -n 400000' -reducer 'head -n 1'")
    assert text_of("out") == "some line\t\n"


def test_a_failed_task_leaves_no_process(run):
    write("endless.sh", "sleep 600 & echo $! > pid; cat /dev/zero\n")
    with pytest.raises(JobFailed, match="wrote a line longer than"):
        run("-mapper 'sh endless.sh' --max-record-size 1M")
    pid = int(Path("pid").read_text())
    wait_for(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)


def test_damaged_input_is_not_taken_for_its_end(run):
    write("more.gz", b"\x1f\x8b\x08\x00 damaged")
    with pytest.raises(JobFailed, match=r"more\.gz"):
        run("-input more.gz -mapper cat")
    assert not Path("out").exists()


def test_files_left_in_the_tasks_output_folder_are_published(run):
    write("keep.sh", 'cat > "${mapreduce_task_output_dir#file:}/kept-$mapreduce_task_partition"\n')
    run("-mapper 'sh keep.sh' -reducer NONE")
    assert Path("out/kept-0").read_text() == "b\na\nb\n"


def test_numbers_sort_exactly(run):
    pick = random.Random(2)

    def digits():
        return "".join(pick.choices("0019", k=pick.choice([1, 1, 2, 3, 18, 19, 30])))

    numbers = [pick.choice(["", "-"]) + digits() + pick.choice(["", f".{digits()}"]) for _ in range(3000)]
    write("in", "\n".join(numbers))
    run(f"-D {COMPARATOR} -D mapreduce.partition.keycomparator.options=-n -mapper cat")
    assert text_of("out").split() == sorted(numbers, key=lambda number: (Decimal(number), number))


@pytest.mark.parametrize(
    ("line", "message"), [("LongValueSun:a\t1", "Did you mean LongValueSum"), ("LongValueSum:a\t1.5", "'1.5'")]
)
def test_aggregate_names_what_it_cannot_use(run, line, message):
    write("in", line)
    with pytest.raises(JobFailed, match=message):
        run("-mapper cat -reducer aggregate")


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("-inputreader StreamXmlRecord", "-inputreader"),
        ("-io typedbytes", "-io typedbytes"),
        ("-libjars a.jar", "-libjars"),
        ("-reduce cat", "Did you mean -reducer"),
        ("-reducer wc -l", "no option -l"),
        ("-reducer sh a.sh", "Quote a command"),
        ('-reducer "awk \'{"', "not closed"),
        ("-reducer no-such-program", "no program no-such-program"),
        ("-reducer org.apache.hadoop.mapred.lib.LongSumReducer", "LongSumReducer is a Java class"),
        ("-partitioner com.example.Mine", "-partitioner com.example.Mine"),
        ("-inputformat SequenceFileInputFormat", "-inputformat SequenceFileInputFormat"),
        ("-outputformat NullOutputFormat", "-outputformat NullOutputFormat"),
        ("-D stream.map.output=rawbytes", "stream.map.output=rawbytes"),
        ("-D stream.num.map.output.key.field=2", "Did you mean stream.num.map.output.key.fields"),
        ("-jobconf mapreduce.job.output.group.comparator.class=A", "group.comparator"),
        ("-D textinputformat.record.delimiter=;", "record.delimiter"),
        ("-D mapred.output.key.comparator.class=com.example.Mine", "com.example.Mine"),
        (f"-D {COMPARATOR} -D mapreduce.partition.keycomparator.options=-rn", "no option -rn"),
        ("-D stream.map.output.field.separator=", "cannot separate"),
        ("-numReduceTasks many", "whole number"),
        ("-cmdenv NAME", "-cmdenv NAME"),
    ],
)
def test_what_is_not_honoured_is_refused_by_name(run, line, named):
    with pytest.raises(UsageError) as raised:
        run(f"-mapper cat {line}")
    assert named in str(raised.value)
    assert not Path("out").exists()


def test_sort_options_without_their_class_are_pointed_out(run, capsys):
    run("-D mapreduce.partition.keycomparator.options=-r -mapper cat")
    assert text_of("out") == "a\t\nb\t\nb\t\n"
    assert "does nothing, as in Hadoop" in capsys.readouterr().err


def test_standard_input_and_output():
    done = cli("streaming", "-input", "-", "-output", "-", "-mapper", "cat", "-reducer", "uniq", input="b\na\nb\n")
    assert done.stdout == "a\t\nb\t\n"
