"""Choose a cluster's ports and write its HADOOP_CONF_DIR."""

import random
import shlex
import shutil
import socket
from string import Template
from xml.sax.saxutils import escape

from .common import TEMPLATES
from .state import Cluster

# The first prefix that matches a property names its file.
SITE_FILES = {
    "yarn.scheduler.capacity.": "capacity-scheduler.xml",
    "yarn.app.mapreduce.": "mapred-site.xml",
    "mapreduce.": "mapred-site.xml",
    "yarn.": "yarn-site.xml",
    "dfs.": "hdfs-site.xml",
    "": "core-site.xml",
}


def choose_ports() -> dict[str, int]:
    """Give a free port to each `$port_NAME` in the templates."""
    names = sorted({name for template in _templates().values() for name in template.get_identifiers()})
    # Below the kernel's own range, so no outgoing connection takes one before its daemon is up.
    free = filter(_is_free, random.sample(range(15000, 32000), 1000))
    return {name.removeprefix("port_"): next(free) for name in names if name.startswith("port_")}


def write_conf(cluster: Cluster) -> None:
    settings = cluster.settings
    values = {f"port_{name}": str(port) for name, port in cluster.ports.items()} | {
        "data": escape(str(cluster.data_dir)),
        "logs": escape(str(cluster.log_dir)),
        "memory_mb": str(settings.memory_mb),
        # Cores are scheduled only to cap the tasks. The application master takes one too.
        "cores": str(settings.tasks + 1 if settings.tasks else 8),
        "calculator": "Dominant" if settings.tasks else "Default",
    }
    cluster.conf_dir.mkdir()
    for name, template in _templates().items():
        extra = "".join(_property(key, value) for key, value in settings.properties.items() if _file_of(key) == name)
        text = template.substitute(values).replace("</configuration>", f"{extra}</configuration>")
        (cluster.conf_dir / name).write_text(text)
    shutil.copy(TEMPLATES / "log4j.properties", cluster.conf_dir)
    (cluster.conf_dir / "hadoop-env.sh").write_text(f"export JAVA_HOME={shlex.quote(str(cluster.java_home))}\n")


def _templates() -> dict[str, Template]:
    return {path.name: Template(path.read_text()) for path in TEMPLATES.glob("conf/*.xml")}


def _file_of(key: str) -> str:
    return next(name for prefix, name in SITE_FILES.items() if key.startswith(prefix))


def _property(key: str, value: str) -> str:
    return f"  <property><name>{escape(key)}</name><value>{escape(value)}</value></property>\n"


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True
