"""Give HDFS the folders that an administrator would."""

from .common import ClusterError
from .daemons import call
from .state import SUPERUSER, Cluster

STAGING = "/tmp/hadoop-yarn/staging"
FOLDERS = [
    ("/tmp", SUPERUSER, "1777"),
    ("/tmp/hadoop-yarn", SUPERUSER, "755"),
    (STAGING, SUPERUSER, "1777"),
    (f"{STAGING}/history", SUPERUSER, "755"),
    (f"{STAGING}/history/done_intermediate", SUPERUSER, "1777"),
    (f"{STAGING}/history/done", SUPERUSER, "770"),
    ("/user", SUPERUSER, "755"),
    ("/user/alice", "alice", "700"),
    ("/user/bob", "bob", "700"),
]


def create_folders(cluster: Cluster) -> None:
    for path, owner, mode in FOLDERS:
        group = "supergroup" if owner == SUPERUSER else owner
        # The mode is set apart because the history server has already made some of these.
        for operation in ("MKDIRS", f"SETPERMISSION&permission={mode}", f"SETOWNER&owner={owner}&group={group}"):
            try:
                call(f"{cluster.url('namenode')}/webhdfs/v1{path}?user.name={SUPERUSER}&op={operation}", "PUT")
            except OSError as error:
                raise ClusterError(f"Cannot set up {path} in HDFS: {error}. See {cluster.log_dir}.") from error
