"""The commands that run a workload on Howdah and on its peers."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from benchmarks import ROOT, BenchmarkError
from benchmarks.measure import Bench, Contender
from benchmarks.process import Command

PEERS = ROOT / "benchmarks" / "peers"
CORES = os.cpu_count() or 1
HADOOP_TUNING = {
    "mapreduce.local.map.tasks.maximum": CORES,
    "mapreduce.local.reduce.tasks.maximum": CORES,
    "mapreduce.job.reduces": CORES,
    "mapreduce.input.fileinputformat.split.minsize": 128 << 20,
    "mapreduce.client.completion.pollinterval": 50,
    "mapreduce.client.progressmonitor.pollinterval": 50,
}


def howdah(name: str, job: Path, source: Path, *options: str) -> Contender:
    program = Path(sysconfig.get_path("scripts"), "howdah")
    for path in (program, job):
        if not path.exists():
            raise BenchmarkError(f"{path} does not exist")
    return Contender(name, lambda output: [program, "run", job, source, output, *options])


def hadoop(bench: Bench, workload: str, source: Path, name: str = "Hadoop", sort_mb: int = 400) -> Contender:
    """Tuned Java Hadoop: local mode on every core. It is never cut off, since the goals need its time."""
    classpath = os.pathsep.join(map(str, [java_classes(bench, PEERS / "HadoopJobs.java"), *hadoop_jars()]))
    # Every running map task holds a sort buffer.
    java = ["java", f"-Xmx{max(4, CORES)}g", "-XX:+UseParallelGC", "-cp", classpath, "HadoopJobs"]

    def command(output: Path) -> Command:
        settings = {**HADOOP_TUNING, "mapreduce.task.io.sort.mb": sort_mb, "hadoop.tmp.dir": output.parent / "hadoop"}
        return [*java, *(f"-D{key}={value}" for key, value in settings.items()), workload, source, output]

    return Contender(name, command, peer=True)


def pyspark(workload: str, source: Path) -> Contender:
    package_folder("pyspark")
    return Contender("PySpark", lambda out: script("spark", workload, source, out), peer=True, may_cut_off=True)


def dask(workload: str, source: Path) -> Contender:
    package_folder("dask")
    return Contender("Dask", lambda out: script("dask", workload, source, out), peer=True, may_cut_off=True)


def mrjob(workload: str, source: Path) -> Contender:
    package_folder("mrjob")
    options = ["--workload", workload, "-r", "local", "--no-conf", "--no-bootstrap-mrjob"]
    return Contender("mrjob", lambda out: script("mrjob", *options, source, "-o", out), peer=True, may_cut_off=True)


def polars(workload: str, source: Path) -> Contender:
    """Not a peer, since it runs no user Python and holds everything in memory: it marks the practical limit."""
    return Contender("Polars", lambda output: script("polars", workload, source, output))


def script(tool: str, *arguments: str | Path) -> Command:
    return [sys.executable, PEERS / f"{tool}_jobs.py", *arguments]


def package_folder(name: str) -> Path:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise BenchmarkError(f"{name} is not installed: pip install -e '.[bench]', or leave it out of --contenders")
    return Path(spec.origin).parent


def hadoop_jars() -> list[Path]:
    """Hadoop's client and its logging, as PySpark ships them. Spark's other jars would only slow its start."""
    folder = package_folder("pyspark") / "jars"
    names = ("hadoop-client-api", "hadoop-client-runtime", "slf4j-api", "jcl-over-slf4j")
    return [jar for name in names for jar in folder.glob(f"{name}-*.jar")]


def hadoop_version() -> str:
    return hadoop_jars()[0].stem.removeprefix("hadoop-client-api-")


def java_classes(bench: Bench, source: Path) -> Path:
    """The folder of `source` compiled against Hadoop."""
    classpath = os.pathsep.join(map(str, hadoop_jars()))

    def build(folder: Path) -> None:
        if not shutil.which("javac"):
            raise BenchmarkError("javac is not on the PATH: install a JDK, version 17 or later")
        command: Command = ["javac", "-cp", classpath, "-d", folder, source]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise BenchmarkError(f"{source} does not compile:\n{result.stderr}")

    key = hashlib.sha256(source.read_bytes() + classpath.encode()).hexdigest()[:12]
    return bench.cached(f"{source.stem}-{key}", build)
