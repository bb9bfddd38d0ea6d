"""`howdah streaming` beside tuned Hadoop Streaming in local mode, on the same command lines.

"Scripts" is the mapper on the input files and then the reducer on ready-sorted parts, on every core, with no shuffle.
"Room" is Hadoop's time over that: the most that any framework could gain. All three must give the same lines.
"""

import shlex
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import NamedTuple

from benchmarks import ROOT, BenchmarkError
from benchmarks.contenders import CORES, HADOOP_TUNING
from benchmarks.measure import Bench, Contender
from benchmarks.process import Command
from benchmarks.report import Report

GOAL = 2
SCRIPTS = ROOT / "benchmarks" / "jobs" / "streaming"
HOWDAH = [sys.executable, "-m", "howdah", "streaming"]
# Some machines set this, and it would make the Python scripts themselves the whole cost.
ENVIRONMENT = {"PYTHONUNBUFFERED": "", "PYTHONUTF8": "1"}
BY_USER_THEN_TIME = (
    *("-D", "stream.num.map.output.key.fields=2", "-D", "mapreduce.partition.keypartitioner.options=-k1,1"),
    *("-partitioner", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"),
)


class Job(NamedTuple):
    workload: str
    mapper: str
    reducer: str
    options: tuple[str, ...] = ()

    def arguments(self, source: Path, output: Path) -> Command:
        """All but the reducer."""
        return [
            *self.options,
            "-numReduceTasks",
            str(CORES),
            "-input",
            source,
            "-output",
            output,
            "-mapper",
            self.mapper,
        ]


def script(name: str) -> str:
    return shlex.join([*(["awk", "-f"] if name.endswith(".awk") else [sys.executable]), str(SCRIPTS / name)])


JOBS = {
    "awk": Job("maxtemp", script("temperatures.awk"), script("highest.awk")),
    "cut": Job("sessions", "cut -f1,2", "cat", BY_USER_THEN_TIME),
    "python": Job("index", script("first_words.py"), script("totals.py")),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--mb", type=float, default=200, help="size of each input (default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=JOBS, metavar="JOB", help="some of: %(choices)s")


def run(args: Namespace, bench: Bench, report: Report) -> None:
    report.table("Job", "Howdah", "Hadoop", "Scripts", "Speed-up", "Room")
    home, gains = hadoop_home(), []
    for name in args.only or JOBS:
        job = JOBS[name]
        source = bench.input(job.workload, args.mb)
        times = bench.race(name, [howdah(job, source), hadoop(job, source, home), scripts_alone(bench, job, source)])
        gain, room = (times["Hadoop"].seconds / times[other].seconds for other in ("Howdah", "Scripts"))
        report.row(name, {**times, "Speed-up": gain, "Room": room})
        if room > GOAL:
            gains.append(gain)
    worst = min(gains, default=0)
    report.goal(f"at least {GOAL}x Hadoop wherever the scripts leave room", f"{worst:.2f}x at worst", worst >= GOAL)
    if args.only or args.mb != 200:
        report.note("The goal is set for all three jobs at 200 MB; this run differs.")


def howdah(job: Job, source: Path) -> Contender:
    return Contender(
        "Howdah", lambda out: [*HOWDAH, *job.arguments(source, out), "-reducer", job.reducer], env=ENVIRONMENT
    )


def hadoop(job: Job, source: Path, home: Path) -> Contender:
    """Java is started directly, which saves Hadoop the time of its launcher scripts."""
    jars = [f"{home}/share/hadoop/{part}/*" for part in ("common", "common/lib", "hdfs", "mapreduce", "yarn")]
    classpath = ":".join([*jars, *map(str, home.glob("share/hadoop/tools/lib/hadoop-streaming-*.jar"))])
    java = ["java", f"-Xmx{max(4, CORES)}g", "-XX:+UseParallelGC", "-cp", classpath]

    def command(output: Path) -> Command:
        settings = {**HADOOP_TUNING, "mapreduce.task.io.sort.mb": 400, "hadoop.tmp.dir": output.parent / "hadoop"}
        tuning = [f"-D{key}={value}" for key, value in settings.items()]
        main = "org.apache.hadoop.streaming.HadoopStreaming"
        return [*java, main, *tuning, *job.arguments(source, output), "-reducer", job.reducer]

    return Contender("Hadoop", command, peer=True, env=ENVIRONMENT)


def scripts_alone(bench: Bench, job: Job, source: Path) -> Contender:
    def shuffle(folder: Path) -> None:
        environment = {**bench.environment(folder), **ENVIRONMENT}
        output_of([*HOWDAH, *job.arguments(source, folder / "parts")], env=environment)

    def on_every_core(folder: Path, line: str) -> str:
        return f"cd {shlex.quote(str(folder))} && ls | grep -v ^_ | xargs -n1 -P{CORES} sh -c {shlex.quote(line)}"

    def command(output: Path) -> Command:
        target = shlex.quote(str(output))
        mapping = on_every_core(source, f'{job.mapper} < "$0" > /dev/null')
        reducing = on_every_core(parts, f'{job.reducer} < "$0" > {target}/"$0"')
        return ["sh", "-c", f"mkdir {target} && {mapping} && {reducing}"]

    parts = bench.cached(f"{source.name}-streamed-{CORES}", shuffle) / "parts"
    return Contender("Scripts", command, env=ENVIRONMENT)


def hadoop_home() -> Path:
    """The test cluster's installation, since PySpark's jars lack Streaming."""
    found = shlex.split(output_of([sys.executable, ROOT / "scripts" / "cluster", "install"]))
    return Path(dict(word.split("=", 1) for word in found)["HADOOP_HOME"])


def output_of(command: Command, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    if done.returncode:
        raise BenchmarkError(f"{shlex.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout
