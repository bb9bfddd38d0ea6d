"""On a cluster, Hadoop's own Streaming runs the programs."""

import shlex
import zlib

import pytest
from support import FRAMEWORK, parts, write

from howdah.history import History
from howdah.plan import JobFailed

SECONDARY_SORT = """
    -D stream.num.map.output.key.fields=2 -D mapreduce.partition.keypartitioner.options=-k1,1
    -D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator
    -D 'mapreduce.partition.keycomparator.options=-k1,1 -k2,2nr' -D my.word=hello -cmdenv OTHER=there
    -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner -numReduceTasks 2
    -files tag.sh -mapper tag.sh -reducer "awk '!seen[$1]++'"
"""
AGGREGATE = """
    -mapper "sed 's/^/LongValueMax:/'" -reducer aggregate -lazyOutput --compress deflate -D mapreduce.job.maps=2
"""


@pytest.fixture
def run(hdfs_home, stream, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("in", "".join(f"u{number % 7}\t{number}\n" for number in range(200)))
    write("tag.sh", '#!/bin/sh\necho reporter:counter:Mine,Maps,1 >&2\nsed "s/$/\t$my_word $OTHER/"\n')

    def run(line, runner):
        stream(
            "-fs",
            "file:///",
            f"-Dhowdah.cluster.fs={hdfs_home}",
            "-input",
            "in",
            "-output",
            runner,
            *shlex.split(line),
            runner=runner,
        )
        with History() as history:
            return history.find(None)

    return run


def test_a_cluster_gives_the_same_parts_and_counters(run):
    here, there = run(SECONDARY_SORT, "inline"), run(SECONDARY_SORT, "yarn")
    assert b"u3\t199\thello there\n" in b"".join(parts("yarn").values())
    assert parts("yarn") == parts("inline")
    assert there.counters["Mine"] == here.counters["Mine"] == {"Maps": 1}
    assert there.counters[FRAMEWORK]["Reduce output records"] == 7
    assert there.applications


@pytest.mark.matrix
def test_aggregate(run):
    run(AGGREGATE, "inline")
    run(AGGREGATE, "yarn")
    here, there = (zlib.decompress(parts(name)["part-00000.deflate"]) for name in ("inline", "yarn"))
    assert here == there
    assert b"u3\t199\n" in there


@pytest.mark.matrix
def test_a_failing_programs_standard_error_comes_home(run):
    write("bad.sh", "cat > /dev/null; echo no such column >&2; exit 3\n")
    with pytest.raises(JobFailed, match=r"(?s)exited with status 3.*no such column"):
        run("-D mapreduce.map.maxattempts=1 -files bad.sh -mapper 'sh bad.sh' -reducer NONE", "yarn")
