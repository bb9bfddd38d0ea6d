"""Find a Java that the chosen Hadoop runs on."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .common import ClusterError, cache_dir, locked, note


@dataclass(frozen=True)
class Java:
    home: Path
    release: int


def find_java(hadoop_version: str) -> Java:
    """Take JAVA_HOME, else the PATH. Hadoop 2 runs only on Java 8, which is fetched if need be."""
    home = os.environ.get("JAVA_HOME")
    java = _inspect(Path(home, "bin/java") if home else "java")
    if hadoop_version.startswith("2.") and java.release != 8:
        return _fetch_java_8()
    if java.release > 22:
        raise ClusterError(f"Hadoop does not run on Java {java.release} ({java.home}). Set JAVA_HOME to Java 17.")
    return java


def _inspect(program: Path | str) -> Java:
    if not shutil.which(program):
        raise ClusterError(f"Cannot find {program}. Install a JDK (17 is tested), or set JAVA_HOME to one.")
    output = subprocess.run([program, "-XshowSettings:properties", "-version"], capture_output=True, text=True).stderr
    home = re.search(r"java\.home = (.+)", output)
    release = re.search(r"java\.specification\.version = (?:1\.)?(\d+)", output)
    if not home or not release:
        raise ClusterError(f"{program} did not report its version:\n{output}")
    path = Path(home[1])
    # Java 8 reports the runtime inside the JDK, which has no compiler.
    return Java(path.parent if (path.parent / "bin/javac").exists() else path, int(release[1]))


def _fetch_java_8() -> Java:
    prefix = cache_dir() / "java-8"
    done = prefix / ".complete"
    with locked(cache_dir() / "java-8.lock"):
        if not done.exists():
            if not shutil.which("micromamba"):
                raise ClusterError("Hadoop 2 needs Java 8. Set JAVA_HOME to it, or install micromamba to fetch it.")
            note("Fetching Java 8 with micromamba")
            shutil.rmtree(prefix, ignore_errors=True)
            command = ["micromamba", "create", "-q", "-y", "-p", str(prefix), "-c", "conda-forge", "openjdk=8"]
            result = subprocess.run(command, capture_output=True, text=True)
            if result.returncode:
                raise ClusterError(f"micromamba could not install Java 8:\n{result.stdout}{result.stderr}")
            done.touch()
    return _inspect(prefix / "bin/java")
