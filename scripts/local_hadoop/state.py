"""What one command must remember for the next, kept in the cluster's state folder."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .install import DEFAULT_VERSION

STATE_FILE = "cluster.json"
SUPERUSER = "hdfs"


@dataclass(frozen=True)
class Settings:
    version: str = DEFAULT_VERSION
    memory_mb: int = 8192
    tasks: int | None = None
    properties: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Process:
    """A pid can be reused, but not with the same birth."""

    pid: int
    birth: str


@dataclass
class Cluster:
    dir: Path
    settings: Settings
    hadoop_home: Path
    java_home: Path
    ports: dict[str, int]
    daemons: dict[str, Process] = field(default_factory=dict)

    @property
    def conf_dir(self) -> Path:
        return self.dir / "conf"

    @property
    def data_dir(self) -> Path:
        return self.dir / "data"

    @property
    def log_dir(self) -> Path:
        return self.dir / "logs"

    @property
    def python_dir(self) -> Path:
        return self.dir / "python"

    def url(self, daemon: str) -> str:
        return f"http://127.0.0.1:{self.ports[f'{daemon}_http']}"

    def save(self) -> None:
        draft = self.dir / f"{STATE_FILE}.new"
        draft.write_text(json.dumps(asdict(self), default=str, indent=2))
        draft.replace(self.dir / STATE_FILE)


def load(state_dir: Path) -> Cluster | None:
    try:
        saved = json.loads((state_dir / STATE_FILE).read_text())
    except FileNotFoundError:
        return None
    return Cluster(
        dir=state_dir,
        settings=Settings(**saved["settings"]),
        hadoop_home=Path(saved["hadoop_home"]),
        java_home=Path(saved["java_home"]),
        ports=saved["ports"],
        daemons={name: Process(**process) for name, process in saved["daemons"].items()},
    )
