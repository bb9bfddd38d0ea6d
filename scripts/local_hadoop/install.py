"""Fetch Hadoop's jars with Maven and lay them out as Apache's release does.

A client that works here must work on a real installation, so no test jar is kept and the Streaming jar is off the
classpath. The one departure is that all third-party jars are in common/lib, which is on every classpath anyway.
"""

import hashlib
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

from .common import TEMPLATES, ClusterError, cache_dir, locked, note

DEFAULT_VERSION = "3.4.2"
LAUNCHERS = ("hadoop", "hdfs", "mapred", "yarn")
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
# The last two come with Hadoop 2: a second logger binding, and a second ASM, which breaks WebHDFS.
LEFT_OUT = ("hadoop-minicluster-", "slf4j-log4j12-", "asm-5.")
FOLDERS = {
    "hadoop-streaming-": "tools/lib",
    "hadoop-common-": "common",
    "hadoop-hdfs-": "hdfs",
    "hadoop-yarn-": "yarn",
    "hadoop-mapreduce-": "mapreduce",
}


def install(version: str) -> Path:
    """Return HADOOP_HOME. It appears whole or not at all, and never changes afterwards."""
    home = cache_dir() / f"hadoop-{version}-{_recipe_hash()}"
    with locked(cache_dir() / "install.lock"):
        if not home.exists():
            with tempfile.TemporaryDirectory(dir=cache_dir()) as scratch:
                draft = Path(scratch, "home")
                _place_jars(_fetch(version, Path(scratch)), draft / "share/hadoop")
                _write_launchers(draft)
                draft.rename(home)
    return home


def _recipe_hash() -> str:
    """A changed recipe gets a new folder, since running clusters still use the old one."""
    recipe = [Path(__file__), *(TEMPLATES / name for name in ("pom.xml", "launcher.sh", "log4j.properties"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in recipe)).hexdigest()[:8]


def _fetch(version: str, scratch: Path) -> list[Path]:
    if not shutil.which("mvn"):
        raise ClusterError("Cannot find mvn. Install Maven, which fetches Hadoop.")
    note(f"Fetching Hadoop {version} with Maven")
    shutil.copy(TEMPLATES / "pom.xml", scratch)
    command = ["mvn", "-B", "-q", f"-Dhadoop.version={version}", "-DincludeScope=runtime", "-DoutputDirectory=jars"]
    result = subprocess.run([*command, COPY_JARS], cwd=scratch, capture_output=True, text=True)
    if result.returncode:
        raise ClusterError(f"Maven could not fetch Hadoop {version}:\n{result.stdout}{result.stderr}")
    return sorted(scratch.glob("jars/*.jar"))


def _place_jars(jars: list[Path], share: Path) -> None:
    for folder in ("common", "hdfs", "yarn", "mapreduce", "tools"):
        (share / folder / "lib").mkdir(parents=True)
    for jar in jars:
        if jar.match("hadoop-hdfs-*-tests.jar"):
            # Maven has the NameNode's and DataNode's web pages only in this jar, and neither starts without them.
            with zipfile.ZipFile(jar) as archive:
                archive.extractall(share / "hdfs", [name for name in archive.namelist() if name.startswith("webapps/")])
        elif not jar.name.endswith("-tests.jar") and not jar.name.startswith(LEFT_OUT):
            folder = next((path for prefix, path in FOLDERS.items() if jar.name.startswith(prefix)), "common/lib")
            jar.rename(share / folder / jar.name)


def _write_launchers(home: Path) -> None:
    (home / "bin").mkdir()
    for name in LAUNCHERS:
        shutil.copyfile(TEMPLATES / "launcher.sh", home / "bin" / name)
        (home / "bin" / name).chmod(0o755)
    (home / "etc/hadoop").mkdir(parents=True)
    shutil.copy(TEMPLATES / "log4j.properties", home / "etc/hadoop")
    for name in ("core", "hdfs", "mapred", "yarn"):
        (home / f"etc/hadoop/{name}-site.xml").write_text("<configuration/>\n")
