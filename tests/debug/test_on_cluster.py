"""From a failure on the real cluster to a debugger on its record."""

import re

from support import HOWDAH, cli, text_of, write
from terminals import Ide, terminal

from howdah.fs import Storage

JOB = """\
import howdah

class Readings(howdah.Job):
    seen = 0

    def map(self, offset, line):
        self.seen += 1
        station, reading = line.split(",")
        yield station, int(reading)

    def reduce(self, station, readings):
        yield station, max(readings)
"""
IN_MAP, IN_REDUCE = 9, 12


def put(uri, text):
    storage = Storage()
    storage.write_bytes(storage.resolve(uri), text.encode())
    return uri


def launch(folder, *arguments):
    return {"module": "howdah", "args": list(map(str, arguments)), "cwd": str(folder)}


def test_one_record_in_a_million(tmp_path, yarn_home):
    job, lines = write(tmp_path / "readings.py", JOB), ["s1,20\n"] * 1_000_000
    lines[777_776] = "s2,hot\n"
    source = put(f"{yarn_home}/readings.txt", "".join(lines))
    # The record is then a little way into the second split.
    flags = ["--runner", "yarn", "-D", f"mapreduce.input.fileinputformat.split.maxsize={6 * 770_000}"]
    report = cli("run", job, source, f"{yarn_home}/out", *flags, status=1, timeout=900).stderr
    assert f"{source}:777777" in report
    assert f'File "{job}", line {IN_MAP}, in map\n    yield station, int(reading)' in report
    run = re.search(r"To debug it: howdah replay (\S+)", report)[1]

    with terminal(*HOWDAH, "replay") as screen:
        assert f"> {job}({IN_MAP})map()" in screen.until_prompt()
        assert "('s2,hot', 7777)" in screen.type("p line, self.seen")
        screen.sendline("q")
        assert screen.until_exit() == 1

    with Ide(launch(tmp_path, "replay", run), {job: [IN_MAP]}) as ide:
        assert ide.stop("line") == ("breakpoint", "map", "'s2,hot'")


def test_an_ide_s_breakpoints_hit_with_input_on_hdfs(tmp_path, hdfs_home):
    job, source = write(tmp_path / "readings.py", JOB), put(f"{hdfs_home}/one.txt", "s1,20\n")
    arguments = ["run", job, source, (tmp_path / "out").as_uri(), "-jt", "local"]
    with Ide(launch(tmp_path, *arguments), {job: [IN_MAP, IN_REDUCE]}) as ide:
        assert ide.stop("line") == ("breakpoint", "map", "'s1,20'")
        ide.resume()
        assert ide.stop("readings") == ("breakpoint", "reduce", "(20,)")
        ide.resume()
        assert ide.status() == 0
    assert text_of(tmp_path / "out") == "s1\t20\n"


def test_a_part_of_a_file_on_hdfs_is_all_that_is_read(tmp_path, hdfs_home):
    source = put(f"{hdfs_home}/big.txt", "word\n" * 2_000_000)
    for flags, least, most in [(["--limit", 10], 10, 10), (["--sample", 0.01], 19_000, 21_000)]:
        done = cli("run", "wordcount", source, "-", "-jt", "local", *flags)
        assert least <= int(done.stdout.split()[1]) <= most
        assert int(re.search(r"HDFS: Number of bytes read=(\d+)", done.stderr)[1]) < 2_500_000
