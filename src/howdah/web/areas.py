"""What the file browser may reach: the configured HDFS, and the output of each run that succeeded."""

from __future__ import annotations

from dataclasses import dataclass

from howdah.conf import Configuration, Layer, keys
from howdah.conf.secrets import MASK
from howdah.errors import UsageError
from howdah.fs import Storage, Uri
from howdah.history import RunRecord
from howdah.history.advice import JAVA


@dataclass(frozen=True)
class Area:
    storage: Storage
    root: Uri
    run: RunRecord | None = None

    @classmethod
    def hdfs(cls, conf: Configuration) -> Area:
        storage = Storage(conf)
        default = storage.resolve("/")
        if default.scheme != "hdfs" and keys.CLUSTER_FS not in conf:
            raise UsageError(
                "No HDFS is configured. Start `howdah ui` with --cluster NAME or -fs hdfs://NAMENODE:PORT, or set "
                "HADOOP_CONF_DIR. A run's output can be opened from its own page."
            )
        return cls(storage, storage.resolve("hdfs:///"))

    @classmethod
    def output_of(cls, run: RunRecord, conf: Configuration) -> Area:
        root = Uri.parse(run.output)
        if run.state != "succeeded" or root is None:
            raise UsageError(f"Run {run.id} has published no output.")
        if run.runner == JAVA:  # Anyone on the cluster may have submitted it, and named any folder as its output.
            hdfs = cls.hdfs(conf)
            if not hdfs.root.contains(root):
                raise PermissionError(f"{root} is not on {hdfs.root}, so the browser will not open it.")
        # The run may have named its filesystem in settings that this server was not started with.
        own = {key: value for step in run.plan.get("steps", ()) for key, value in step["conf"].items()}
        usable = {key: value for key, value in own.items() if key.startswith(("dfs.", "fs.")) and MASK not in value}
        return cls(Storage(conf.with_values(usable, f"run {run.id}", Layer.DEFAULT)), root, run)

    def locate(self, path: str) -> Uri:
        """`path` is from the root. Neither `..` nor a link leads out."""
        if "\0" in path:
            raise UsageError("A path cannot hold a NUL character.")
        uri, filesystem = self.root / path, self.storage.filesystem(self.root)
        if not (self.root.contains(uri) and filesystem.canonical(self.root).contains(filesystem.canonical(uri))):
            raise PermissionError(f"{path} leads out of {self.root.display}, so the browser will not follow it.")
        return uri

    def path_of(self, uri: Uri) -> str:
        return "/" + uri.path.removeprefix(self.root.path).lstrip("/")

    def home(self) -> Uri:
        """Where browsing starts."""
        if self.run:
            return self.root
        home = self.storage.filesystem(self.root).working_folder()
        return home if self.storage.status(home) else self.root
