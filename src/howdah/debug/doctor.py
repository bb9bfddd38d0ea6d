"""Trying each link between this machine and a task on a cluster, by doing what a run would do."""

from __future__ import annotations

import contextlib
import os
import shlex
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from howdah.conf import Configuration, keys
from howdah.errors import HowdahError
from howdah.fs import Storage, Uri
from howdah.packaging import probe, targets
from howdah.runners import staging
from howdah.runners.yarn import containers
from howdah.runners.yarn.cluster import cluster_filesystem
from howdah.runners.yarn.java_client import JavaClient
from howdah.runners.yarn.probe import run_script
from howdah.runners.yarn.rest import Refused, YarnApi, resource_manager_urls

Verdict = Literal["ok", "warning", "failed", "skipped"]
_MASTER_MB = "yarn.app.mapreduce.am.resource.mb"


class Finding(NamedTuple):
    link: str
    verdict: Verdict
    text: str
    """What was found and, unless all is well, what to do."""


class _Caution(Exception):
    """Jobs may run all the same."""


class Doctor:
    def __init__(self, conf: Configuration, notice: Callable[[str], None]) -> None:
        self._conf, self._notice = conf, notice
        self._storage = Storage(conf)
        self._metrics: dict[str, int] = {}
        self._folder: Uri | None = None
        self._refusal: Exception | None = None

    def findings(self, *, runs_probe: bool = True) -> Iterator[Finding]:
        """A link is skipped if one that it depends on has not passed."""
        links: dict[str, tuple[Callable[[], str], list[str]]] = {
            "Configuration": (self._configuration, []),
            "NameNode": (self._name_node, ["Configuration"]),
            "Safe mode": (self._safe_mode, ["NameNode"]),
            "Write access": (self._write_access, ["Safe mode"]),
            "DataNodes": (self._data_nodes, ["Write access"]),
            "ResourceManager": (self._resource_manager, ["Configuration"]),
            "Free capacity": (self._capacity, ["ResourceManager"]),
        }
        if runs_probe:
            links["Nodes' Python"] = self._python, ["DataNodes", "Free capacity"]
        broken: dict[str, str] = {}
        try:
            for link, (check, needs) in links.items():
                if cause := next((broken[need] for need in needs if need in broken), None):
                    finding = Finding(link, "skipped", f"It depends on: {cause}.")
                else:
                    finding = _finding(link, check)
                if finding.verdict in ("failed", "skipped"):
                    broken[link] = cause or link
                yield finding
        finally:
            if self._folder:
                with contextlib.suppress(OSError):  # A later run will.
                    self._storage.filesystem(self._folder).delete(self._folder)

    def _configuration(self) -> str:
        managers = ", ".join(resource_manager_urls(self._conf))
        filesystem = cluster_filesystem(self._conf)
        setting = self._conf.setting(keys.CLUSTER_FS) or self._conf.setting(keys.DEFAULT_FS)
        assert setting is not None
        return f"{filesystem} and {managers}, from {setting.source}; you are {YarnApi(self._conf).user}."

    def _name_node(self) -> str:
        root = cluster_filesystem(self._conf)
        self._storage.status(root)
        return f"{root} answers."

    def _safe_mode(self) -> str:
        """A NameNode in safe mode says so before it looks at permissions."""
        home = staging.home_folder(self._storage, cluster_filesystem(self._conf))
        try:
            self._folder = staging.new_run_folder(self._storage, home, os.urandom(8).hex())
        except (HowdahError, OSError) as error:
            if "safe mode" in str(error):
                raise HowdahError(
                    "HDFS is read-only for now. After a start it waits for its DataNodes, for a minute or so. If this "
                    "lasts, the administrator should check them and the disks, then `hdfs dfsadmin -safemode leave`."
                ) from None
            self._refusal = error
        return "Off."

    def _write_access(self) -> str:
        if self._folder is None:
            user = shlex.quote(YarnApi(self._conf).user)
            raise HowdahError(
                f"{self._refusal} If you have no home folder, ask the administrator to run: "
                f"hdfs dfs -mkdir -p /user/{user} && hdfs dfs -chown {user} /user/{user}"
            )
        return f"You can write in {self._folder.parent.parent}."

    def _data_nodes(self) -> str:
        assert self._folder is not None
        try:
            self._storage.read_bytes(staging.put(self._storage, self._folder / "trial", b"howdah").uri)
        except ConnectionError:
            raise
        except OSError as error:
            raise HowdahError(
                f"{error} `hdfs dfsadmin -report` shows whether any DataNode is running and has room."
            ) from None
        return "A file was written and read back."

    def _resource_manager(self) -> str:
        api = YarnApi(self._conf)
        try:
            version, self._metrics = api.info()["hadoopVersion"], api.metrics()
        except Refused as error:
            if JavaClient.find(api.user):
                raise _Caution(f"{error} Jobs will go through Hadoop's own client.") from None
            raise HowdahError(f"{error} Submit from a machine with Hadoop's client, and set HADOOP_HOME.") from None
        except HowdahError as error:
            raise HowdahError(
                f"{error} Check that YARN is running, and that yarn.resourcemanager.webapp.address "
                "is the address of its web page."
            ) from None
        return f"{api.url} runs Hadoop {version}."

    def _capacity(self) -> str:
        if not self._metrics:
            raise _Caution("The ResourceManager does not say.")
        nodes, free, total = (self._metrics[name] for name in ("activeNodes", "availableMB", "totalMB"))
        if not nodes:
            raise HowdahError(
                f"No NodeManager is working ({self._metrics['unhealthyNodes']} unhealthy, {self._metrics['lostNodes']} "
                "lost). Start one. An unhealthy node most often has a disk that is over 90% full."
            )
        task = containers.container_mb(self._conf, "map")
        needed = task + int(str(containers.settings(self._conf, 1, 0)[_MASTER_MB]))
        largest = self._conf.integer("yarn.scheduler.maximum-allocation-mb", total)
        if needed > total or task > largest:
            raise HowdahError(
                f"A task needs {task:,} MB and a job at least {needed:,}, but the cluster has {total:,} and gives a "
                f"task at most {largest:,}. Ask for less with --memory, or raise yarn.nodemanager.resource.memory-mb "
                "and yarn.scheduler.maximum-allocation-mb."
            )
        text = f"{free:,} of {total:,} MB free on {nodes} node{'s' * (nodes > 1)}."
        if free < needed:
            raise _Caution(f"{text} A job needs {needed:,}, so it will wait for others to end.")
        return text

    def _python(self) -> str:
        if keys.NODE_PYTHON_ARCHIVE in self._conf:
            return f"None is needed: jobs bring {self._conf[keys.NODE_PYTHON_ARCHIVE]}."
        wanted = self._conf.get(keys.NODE_PYTHON, "python3")
        self._notice("Running a probe job on one node.")
        node, usable = probe.findings(run_script(self._conf, probe.script(wanted), self._notice), wanted)
        cluster = resource_manager_urls(self._conf)[0]
        for each in usable:
            targets.remember(each, self._conf.with_values({keys.NODE_PYTHON: each.executable}), cluster)
        if node.problem and usable:
            found = f"Python {node.python}" if node.python else "missing"
            raise HowdahError(
                f"{wanted} is {found} on {node.host}, but it has Python {usable[0].python}. "
                f"Add --node-python {shlex.quote(usable[0].executable)} to your runs, or to `howdah cluster add`."
            )
        if node.problem:
            raise HowdahError(
                f"{node.host} has no Python 3.11 or later in the usual places. Install one on every node, "
                "name one with --node-python PATH, or send one with --node-python-archive FILE."
            )
        targets.corrected(node, targets.target_for(self._conf, cluster), self._conf, cluster)
        return f"{node.executable} on {node.host} is {node.target}."


def _finding(link: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(link, "ok", check())
    except _Caution as caution:
        return Finding(link, "warning", str(caution))
    except (HowdahError, OSError) as error:
        return Finding(link, "failed", str(error))
