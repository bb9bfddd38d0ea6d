"""Each command line runs on real Hadoop Streaming and on Howdah, and must give the same part files."""

import contextlib
import gzip
import random
import shlex
import sys

import pytest
from support import parts, write

RUN_ALL = """
import java.nio.file.*;
import org.apache.hadoop.util.*;

public class RunAll {
    public static void main(String[] files) throws Exception {
        for (String file : files) {
            String[] words = Files.readAllLines(Paths.get(file)).toArray(new String[0]);
            Object job = Class.forName("org.apache.hadoop.streaming.StreamJob").getConstructor().newInstance();
            if (ToolRunner.run((Tool) job, words) != 0) throw new Exception(file + " failed");
        }
    }
}
"""
SCRIPTS = {
    "words.py": r"""
        import sys
        for line in sys.stdin.buffer:
            for word in line.split():
                sys.stdout.buffer.write(word + b"\t1\n")
    """,
    "total.py": r"""
        import itertools, sys
        pairs = (line.rstrip(b"\n").split(b"\t") for line in sys.stdin.buffer)
        for word, group in itertools.groupby(pairs, lambda pair: pair[0]):
            sys.stdout.buffer.write(b"%b\t%d\n" % (word, sum(int(count) for _, count in group)))
    """,
    "words.awk": r'{ for (i = 1; i <= NF; i++) print $i "\t1" }',
    "total.awk": r"""
        BEGIN { FS = OFS = "\t" }
        NR > 1 && $1 "" != key { print key, sum; sum = 0 }
        { key = $1 ""; sum += $2 }
        END { if (NR) print key, sum }
    """,
    "functions.awk": r"""
        BEGIN { FS = OFS = "\t" }
        {
            print "LongValueSum:sum:" $1, $2; print "LongValueMax:max " $1, $2; print "LongValueMin:min " $1, $2
            print "StringValueMax:last " $1, $3; print "StringValueMin:first " $1, $3
            print "UniqValueCount:kinds " $1, $3; print "ValueHistogram:spread " $1, $3
            print "ValueHistogram:weighted", $3, $2 % 7 + 7
            print "DoubleValueSum:quarters " $1, ($2 % 1000) / 4; print "DoubleValueSum:large " $1, $2 "000"
        }
    """,
    "environment.sh": r"""
        cat > /dev/null
        echo "$mapreduce_map_input_file $map_input_file $mapreduce_map_input_start $mapreduce_map_input_length"
        echo "$mapreduce_task_partition $mapreduce_task_ismap $mapreduce_job_reduces $my_own_key $COLOUR"
    """,
    "shipped.sh": "exec grep -F -f wanted\n",
    "wanted.txt": "u1\nu2\n",
}
COMPARE = (
    "-D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator "
    "-D mapreduce.partition.keycomparator.options="
)
BY_FIELDS = "-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"
PARTITION = "-D mapreduce.partition.keypartitioner.options="
KEY_FIELDS = "-D stream.num.map.output.key.fields="
DOTS = "-D stream.map.output.field.separator=. -D mapreduce.map.output.key.field.separator=."
CAT = "-mapper cat -reducer cat"
PYTHON = "-input @/text -mapper 'PYTHON @/words.py' -reducer 'PYTHON @/total.py'"
AWK = "-input @/text -mapper 'awk -f @/words.awk' -reducer 'awk -f @/total.awk'"
CASES = {
    "python": PYTHON,
    "python, three reducers": f"{PYTHON} -numReduceTasks 3",
    "awk, with a combiner": f"{AWK} -combiner 'awk -f @/total.awk' -numReduceTasks 2",
    "shell": """-input @/text -mapper "sh -c 'cut -b 1-3 | grep -a n || true'" -reducer 'uniq -c'""",
    "no reducer": f"{KEY_FIELDS}9 -input @/events -mapper 'cut -f1,3' -numReduceTasks 2",
    "NONE": "-input @/text -mapper cat -reducer NONE",
    "state in each split": "-D fs.local.block.size=1000 -input @/even -mapper 'wc -l' -numReduceTasks 0",
    "largest split first": "-D fs.local.block.size=12000 -input @/events,@/numbers -mapper cat -numReduceTasks 0",
    "reducers with no input": "-input @/events -mapper 'cut -c1' -reducer 'wc -l' -numReduceTasks 3",
    "lazy output": "-input @/events -mapper 'cut -c1' -reducer uniq -numReduceTasks 3 -lazyOutput",
    "numeric": f"{COMPARE}-n -input @/numbers {CAT}",
    "numeric, reverse": f"{COMPARE}-nr -input @/numbers {CAT} -numReduceTasks 2",
    "reverse": f"{COMPARE}-r -input @/text -mapper 'awk -f @/words.awk' -reducer uniq",
    "secondary sort": (
        f"{KEY_FIELDS}2 {COMPARE}'-k1,1 -k2,2nr' {PARTITION}-k1,1 -input @/events {CAT} {BY_FIELDS} -numReduceTasks 4"
    ),
    "secondary sort, old names": (
        "-D mapred.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator "
        f"-D mapred.text.key.comparator.options='-r -k 3 -k2,2n' -D num.key.fields.for.partition=1 {KEY_FIELDS}3 "
        f"-D mapred.reduce.tasks=3 -input @/events {CAT} {BY_FIELDS}"
    ),
    "dots": f"{DOTS} {KEY_FIELDS}4 {PARTITION}-k1,2 -input @/dotted {CAT} {BY_FIELDS} -numReduceTasks 5",
    "parts of fields": (
        f"{DOTS} {KEY_FIELDS}9 {PARTITION}'-k2.2,3.1 -k4' {COMPARE}'-k1.2,1.3r -k1' -input @/dotted {CAT} {BY_FIELDS} "
        "-numReduceTasks 5"
    ),
    "a long field separator": (
        f"-D mapreduce.map.output.key.field.separator=11 {PARTITION}-k2,2 -input @/dotted {CAT} {BY_FIELDS} "
        "-numReduceTasks 3"
    ),
    "partitioner without options": f"{PYTHON} {BY_FIELDS} -numReduceTasks 3",
    "partitioner on any bytes": f"{PARTITION}-k1.2 {PYTHON} {BY_FIELDS} -numReduceTasks 3",
    "separators": (
        f"-D stream.map.output.field.separator=. {KEY_FIELDS}4 -D stream.reduce.input.field.separator=:: "
        "-D stream.reduce.output.field.separator=.1 -D stream.num.reduce.output.key.fields=2 "
        f"-D mapreduce.output.textoutputformat.separator=' => ' -input @/dotted {CAT}"
    ),
    "key-value input": (
        "-D mapreduce.input.keyvaluelinerecordreader.key.value.separator=. -D stream.map.input.field.separator=, "
        "-input @/dotted -inputformat KeyValueTextInputFormat -mapper cat -reducer NONE"
    ),
    "aggregate": "-input @/events -mapper 'awk -f @/functions.awk' -reducer aggregate -numReduceTasks 2",
    "environment": (
        "-D my.own-key=7 -D fs.local.block.size=3000 -input @/even -mapper 'sh @/environment.sh' -reducer NONE "
        "-cmdenv COLOUR=red"
    ),
    "files": "-files @/shipped.sh,@/wanted.txt#wanted -input @/events -mapper shipped.sh -reducer 'wc -l'",
    "line endings from a program": f"{KEY_FIELDS}9 -input @/events -mapper 'tr u \\r' -reducer uniq",
    "compressed": (
        "-D mapred.output.compress=true -D mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec "
        + AWK
    ),
    "open order of values": f"-input @/events {CAT} -numReduceTasks 2",
}


def write_inputs(folder):
    pick = random.Random(1)
    words = [*(word.encode() for word in 'a an and Zebra zebra é ñandú 数据 😀 ｚ 10 9 "q" a,b'.split()), b"caf\xe9"]
    text = [b" ".join(pick.choices(words, k=pick.randrange(6))) for _ in range(900)]
    write(folder / "text/unix", b"\n".join(text[:500]) + b"\nwith\ttab\n\tleading\n")
    write(folder / "text/windows", b"\xef\xbb\xbf" + b"\r\n".join(text[500:800]) + b"\rno ending")
    write(folder / "text/packed.gz", gzip.compress(b"\n".join(text[800:])))
    write(folder / "text/empty", b"")
    write(folder / "text/_hidden", b"hidden\n")
    times = pick.sample(range(-(10**6), 10**6), 2000)
    write(folder / "events", "".join(f"u{pick.randrange(40)}\t{time}\tp{pick.randrange(30)}\n" for time in times))
    decimals = {f"{pick.randrange(-30, 30)}.{pick.randrange(200):0{pick.randrange(4)}}1" for _ in range(300)}
    long = [f"{sign}{10**power + step}" for sign in ("", "-") for power in (17, 18, 25) for step in (-1, 0, 1)]
    numbers = [*times[:300], *sorted(decimals), *long, "0", "-0.5", "-0.55", "0.25", "0031", "1" + "0" * 25 + ".5"]
    write(folder / "numbers", "".join(f"{number}\n" for number in pick.sample(numbers, len(numbers))))
    dotted = {".".join(str(pick.randrange(100, 120)) for _ in range(pick.randrange(1, 5))) for _ in range(800)}
    write(folder / "dotted", "".join(f"{line}\n" for line in sorted(dotted, key=lambda line: line[::-1])))
    write(folder / "even", "".join(f"{number:09}\n" for number in range(805)))  # Lines start exactly at the cuts.


def arguments(folder, name):
    return [word.replace("@", str(folder)).replace("PYTHON", sys.executable) for word in shlex.split(CASES[name])]


@pytest.fixture(scope="module")
def folder(hadoop, tmp_path_factory):
    """The inputs, the scripts, and Hadoop's output for every case, from one JVM."""
    folder = tmp_path_factory.mktemp("streaming")
    write_inputs(folder)
    for name, script in SCRIPTS.items():
        write(folder / name, script).chmod(0o755)
    quick = [f"-Dmapreduce.client.{name}.pollinterval=20" for name in ("completion", "progressmonitor")]
    quick += ["-Dmapreduce.task.io.sort.mb=2", f"-Dhadoop.tmp.dir={folder}/tmp"]
    quick.append("-Dfs.file.impl.disable.cache=true")  # Or every case would get the first one's block size.
    lists = [
        write(folder / f"{at}.words", "\n".join([*quick, *arguments(folder, name), "-output", f"{folder}/out/{at}"]))
        for at, name in enumerate(CASES)
    ]
    classpath = f"{hadoop.compile(RUN_ALL)}:{hadoop.streaming_jar}"
    with contextlib.chdir(tmp_path_factory.mktemp("working")):  # Hadoop links -files into its working folder.
        hadoop.run("hadoop", "RunAll", *lists, env={"HADOOP_CLASSPATH": classpath})
    return folder


def comparable(name, output):
    found = {file: gzip.decompress(data) if file.endswith(".gz") else data for file, data in parts(output).items()}
    if name == "open order of values":
        lines = {file: data.splitlines() for file, data in found.items()}
        return {file: ([line.split(b"\t")[0] for line in own], sorted(own)) for file, own in lines.items()}
    return found


@pytest.mark.parametrize("name", CASES)
def test_parts_equal_hadoops(name, folder, tmp_path, stream):
    expected = comparable(name, folder / "out" / str(list(CASES).index(name)))
    stream(*arguments(folder, name), "-output", tmp_path / "out")
    assert any(expected.values())
    assert comparable(name, tmp_path / "out") == expected


@pytest.mark.parametrize("name", ["awk, with a combiner", "secondary sort", "numeric, reverse", "aggregate"])
def test_spills_and_merges_change_nothing(name, folder, tmp_path, stream):
    small = "-D", "howdah.shuffle.buffer.bytes=64K", "-D", "mapreduce.job.maps=5"
    stream(*small, *arguments(folder, name), "-output", tmp_path / "out")
    assert parts(tmp_path / "out") == parts(folder / "out" / str(list(CASES).index(name)))
