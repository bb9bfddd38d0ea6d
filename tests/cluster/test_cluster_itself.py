"""The test cluster keeps the promises that the other tests rely on, with Hadoop's own clients alone."""

import pytest

pytestmark = pytest.mark.matrix

MAPPER = """
import importlib.util, sys
assert sys.version_info >= (3, 11)
assert importlib.util.find_spec("howdah") is None
for line in sys.stdin:
    for word in line.split():
        print(word)
"""

OWNER_AND_MODE = """
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;

public class OwnerAndMode {
    public static void main(String[] arguments) throws Exception {
        FileStatus status = FileSystem.get(new Configuration()).getFileStatus(new Path(arguments[0]));
        System.out.print(status.getOwner() + " " + status.getPermission());
    }
}
"""


def test_a_streaming_job_runs_on_a_python_without_howdah(cluster, hdfs_home, tmp_path):
    run = cluster.hadoop.run
    (tmp_path / "words").write_text("b a\na c a\n")
    (tmp_path / "mapper.py").write_text(MAPPER)
    run("hadoop", "fs", "-put", tmp_path / "words", f"{hdfs_home}/in")
    hadoop_2 = cluster.version.startswith("2.")
    streaming = ("hadoop", "jar", cluster.hadoop.streaming_jar) if hadoop_2 else ("mapred", "streaming")

    job = run(
        *streaming,
        *("-files", tmp_path / "mapper.py", "-input", f"{hdfs_home}/in", "-output", f"{hdfs_home}/out"),
        *("-mapper", "python3 mapper.py", "-reducer", "uniq -c"),
    )

    assert b"Data-local map tasks" in job.stderr
    assert run("hadoop", "fs", "-cat", f"{hdfs_home}/out/part-00000").stdout.split() == b"3 a 1 b 1 c".split()


def test_a_test_folder_is_private_to_alice(cluster, hdfs_home):
    assert cluster.hadoop.java(OWNER_AND_MODE, hdfs_home) == b"alice rwx------"
    listing = cluster.hadoop.run("hadoop", "fs", "-ls", hdfs_home, env={"HADOOP_USER_NAME": "bob"}, check=False)
    assert b"Permission denied: user=bob" in listing.stderr
