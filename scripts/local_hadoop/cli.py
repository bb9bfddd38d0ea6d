"""The command line of scripts/cluster."""

import argparse
import re
import shlex
import signal
import sys
from collections.abc import Mapping
from pathlib import Path

from . import lifecycle
from .common import ClusterError, cache_dir, note
from .install import install
from .java import find_java
from .state import Cluster, Settings


def main() -> int:
    options = _parser().parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So a start that is cut short ends its daemons.
    try:
        _run(options)
    except (ClusterError, OSError) as error:
        note(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _run(options: argparse.Namespace) -> None:
    if options.command != "install" and sys.platform != "linux":
        raise ClusterError("The test cluster runs only on Linux.")
    match options.command:
        case "install":
            _print({"JAVA_HOME": find_java(options.version).home, "HADOOP_HOME": install(options.version)})
        case "start":
            settings = Settings(options.version, options.memory_mb, options.tasks, dict(options.properties))
            _describe(lifecycle.start(options.dir.resolve(), settings))
        case "status":
            _describe(lifecycle.running(options.dir.resolve()))
        case "restart":
            lifecycle.restart_nodemanager(options.dir.resolve())
        case "stop":
            lifecycle.stop(options.dir.resolve())


def _describe(cluster: Cluster) -> None:
    _print(
        {
            "HADOOP_CONF_DIR": cluster.conf_dir,
            "HADOOP_HOME": cluster.hadoop_home,
            "HDFS_URI": f"hdfs://127.0.0.1:{cluster.ports['namenode']}",
            "NAMENODE_URL": cluster.url("namenode"),
            "RESOURCEMANAGER_URL": cluster.url("resourcemanager"),
            "NODEMANAGER_URL": cluster.url("nodemanager"),
            "HISTORYSERVER_URL": cluster.url("historyserver"),
            "CLUSTER_VERSION": cluster.settings.version,
            "CLUSTER_JAVA_HOME": cluster.java_home,
        }
    )
    note(
        f"Hadoop cannot confine these to loopback: the shuffle port ({cluster.ports['shuffle']}), and each running "
        "job's application master (two RPC ports and a web port, chosen at random)."
    )


def _print(variables: Mapping[str, object]) -> None:
    for name, value in variables.items():
        print(f"{name}={shlex.quote(str(value))}")


def _parser() -> argparse.ArgumentParser:
    folder = argparse.ArgumentParser(add_help=False)
    folder.add_argument("--dir", type=Path, default=cache_dir() / "default", help="state folder (%(default)s)")
    version = argparse.ArgumentParser(add_help=False)
    version.add_argument("--version", type=_version, default=Settings.version, help="Hadoop version (%(default)s)")

    parser = argparse.ArgumentParser(prog="scripts/cluster", description="Run a real Hadoop cluster on this machine.")
    commands = parser.add_subparsers(dest="command", required=True)
    start = commands.add_parser("start", parents=[folder, version], help="start a cluster and wait until jobs can run")
    start.add_argument("--memory-mb", type=_positive, default=Settings.memory_mb, help="for containers (%(default)s)")
    start.add_argument("--tasks", type=_positive, help="run at most this many tasks beside one application master")
    start.add_argument(
        "-D", dest="properties", type=_property, action="append", default=[], metavar="KEY=VALUE", help="site setting"
    )
    commands.add_parser("stop", parents=[folder], help="end the daemons and containers, and delete the data")
    commands.add_parser("status", parents=[folder], help="print the addresses, or exit 1 if a daemon is down")
    restart = commands.add_parser("restart", parents=[folder], help="crash a daemon and start it again")
    restart.add_argument("daemon", choices=["nodemanager"])
    commands.add_parser("install", parents=[version], help="only fetch Hadoop")
    return parser


def _version(text: str) -> str:
    if not re.fullmatch(r"\d+\.\d+\.\d+", text):
        raise argparse.ArgumentTypeError(f"expected a version such as {Settings.version}")
    return text


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("expected a whole number above zero")
    return int(text)


def _property(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError("expected KEY=VALUE")
    return key, value
