"""Fixtures for tests against real Hadoop. See docs/test-cluster.md."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hdfs_native import Client
from services import require

SCRIPT = Path(__file__).parents[1] / "scripts" / "cluster"
# Taken before any test runs, since tests hide Java from the code that they exercise.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("HADOOP_")}


@dataclass(frozen=True)
class Hadoop:
    """An installation. Its commands work on local files, unless it came from `Cluster.hadoop`."""

    home: Path
    java_home: Path
    scratch: Path
    env: Mapping[str, str] = field(default_factory=dict)

    @property
    def streaming_jar(self) -> Path:
        return next(self.home.glob("share/hadoop/tools/lib/hadoop-streaming-*.jar"))

    def run(
        self, program: str, *arguments: object, env: Mapping[str, str] | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[bytes]:
        """Run `hadoop`, `hdfs`, `mapred` or `yarn`."""
        variables = {"JAVA_HOME": str(self.java_home), **self.env, **(env or {})}
        return _run([self.home / "bin" / program, *arguments], variables, check)

    def compile(self, source: str) -> Path:
        """Compile one public class against Hadoop's jars, once, and return the folder of class files."""
        classes = self.scratch / uuid.uuid5(uuid.NAMESPACE_OID, f"{self.java_home} {self.home} {source}").hex
        name = _class_name(source)
        if not (classes / f"{name}.class").exists():
            javac = self.java_home / "bin/javac"
            require(javac.exists(), f"needs a JDK, and {self.java_home} has no javac")
            classes.mkdir(exist_ok=True)
            file = classes / f"{name}.java"
            file.write_text(source, encoding="utf-8")
            classpath = self.run("hadoop", "classpath").stdout.decode().strip()
            _run([javac, "-encoding", "UTF-8", "-proc:none", "-cp", classpath, "-d", classes, file], {})
        return classes

    def java(self, source: str, *arguments: object) -> bytes:
        """Run the `main` of a public class in the default package, and return its standard output."""
        classpath = {"HADOOP_CLASSPATH": str(self.compile(source))}
        return self.run("hadoop", _class_name(source), *arguments, env=classpath).stdout


@dataclass(frozen=True)
class Cluster:
    """A running cluster. `hadoop` runs commands against it as alice."""

    state_dir: Path
    conf_dir: Path
    version: str
    hdfs_uri: str
    namenode_url: str
    resourcemanager_url: str
    nodemanager_url: str
    historyserver_url: str
    hadoop: Hadoop

    def restart_nodemanager(self) -> None:
        """Crash the node, with its containers, and wait until it is back."""
        _script("restart", "nodemanager", "--dir", self.state_dir)


@pytest.hookimpl(tryfirst=True)  # Before -m selects by marker.
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if "hadoop" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.cluster)


@pytest.fixture(scope="session")
def hadoop(tmp_path_factory: pytest.TempPathFactory) -> Hadoop:
    path = ENVIRONMENT.get("PATH")
    require(os.name == "posix", "Hadoop's launchers need a POSIX system")
    require(ENVIRONMENT.get("JAVA_HOME") or shutil.which("java", path=path), "needs Java, to run Hadoop")
    require(shutil.which("mvn", path=path), "needs Maven, to fetch Hadoop")
    found = _script("install", *_version_option())
    return Hadoop(Path(found["HADOOP_HOME"]), Path(found["JAVA_HOME"]), tmp_path_factory.mktemp("java"))


@pytest.fixture(scope="session")
def cluster(hadoop: Hadoop, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    require(sys.platform == "linux", "the test cluster needs Linux")
    if running := ENVIRONMENT.get("HOWDAH_TEST_CLUSTER"):
        yield _cluster(_script("status", "--dir", running), hadoop)
        return
    state_dir = tmp_path_factory.mktemp("cluster")
    try:
        yield _cluster(_script("start", "--dir", state_dir, *_version_option()), hadoop)
    finally:
        _script("stop", "--dir", state_dir)


@pytest.fixture
def hdfs_home(cluster: Cluster, isolated: None, monkeypatch: pytest.MonkeyPatch) -> str:
    """Act as alice, who is no superuser, and give the URI of a new folder that only she can enter."""
    monkeypatch.setenv("HADOOP_CONF_DIR", str(cluster.conf_dir))
    monkeypatch.setenv("HADOOP_USER_NAME", "alice")
    path = f"/user/alice/test-{uuid.uuid4().hex[:12]}"
    Client(cluster.hdfs_uri).mkdirs(path, 0o700, False)
    return cluster.hdfs_uri + path


@pytest.fixture
def yarn_home(cluster: Cluster, hdfs_home: str, monkeypatch: pytest.MonkeyPatch) -> str:
    """`hdfs_home`, for a client that has no Java and has already built the nodes' libraries."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    assert not shutil.which("java"), "run the tests in a virtual environment"
    cache = cluster.state_dir / "client-cache"
    cache.mkdir(exist_ok=True)
    Path(os.environ["HOWDAH_HOME"], "cache").symlink_to(cache)
    return hdfs_home


def _cluster(found: Mapping[str, str], hadoop: Hadoop) -> Cluster:
    conf_dir = Path(found["HADOOP_CONF_DIR"])
    as_alice = {"HADOOP_CONF_DIR": str(conf_dir), "HADOOP_USER_NAME": "alice"}
    return Cluster(
        state_dir=conf_dir.parent,
        conf_dir=conf_dir,
        version=found["CLUSTER_VERSION"],
        hdfs_uri=found["HDFS_URI"],
        namenode_url=found["NAMENODE_URL"],
        resourcemanager_url=found["RESOURCEMANAGER_URL"],
        nodemanager_url=found["NODEMANAGER_URL"],
        historyserver_url=found["HISTORYSERVER_URL"],
        hadoop=Hadoop(Path(found["HADOOP_HOME"]), Path(found["CLUSTER_JAVA_HOME"]), hadoop.scratch, as_alice),
    )


def _version_option() -> list[str]:
    version = ENVIRONMENT.get("HOWDAH_TEST_HADOOP_VERSION")
    return ["--version", version] if version else []


def _class_name(source: str) -> str:
    match = re.search(r"public\s+(?:final\s+)?class\s+(\w+)", source)
    assert match, "the Java source has no public class"
    return match[1]


def _script(*arguments: object) -> dict[str, str]:
    output = _run([sys.executable, SCRIPT, *arguments], {}).stdout.decode()
    return dict(word.split("=", 1) for word in shlex.split(output))


def _run(command: list[object], env: Mapping[str, str], check: bool = True) -> subprocess.CompletedProcess[bytes]:
    words = [str(word) for word in command]
    result = subprocess.run(words, env={**ENVIRONMENT, **env}, stdin=subprocess.DEVNULL, capture_output=True)
    if check and result.returncode:
        pytest.fail(f"{shlex.join(words)} exited with {result.returncode}:\n{result.stderr.decode(errors='replace')}")
    return result
