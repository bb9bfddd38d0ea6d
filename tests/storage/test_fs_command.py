import gzip
import io
import os
import re
import sys

import pytest
from support import HOWDAH, WordCount, cli, write

from howdah.errors import UsageError
from howdah.fs import Storage, Uri
from howdah.fs.operations import Operations

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")

# Runs each line of a file through one FsShell process, since starting a JVM for each would take minutes.
FS_SHELL = r"""
import java.nio.file.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.util.ToolRunner;

public class Shells {
    public static void main(String[] args) throws Exception {
        for (String line : Files.readAllLines(Paths.get(args[0]))) {
            int status = ToolRunner.run(new Configuration(), new FsShell(), line.split(" "));
            org.apache.hadoop.fs.FileSystem.closeAll();
            System.out.print("<exit " + (status & 255) + ">\n");
        }
    }
}
"""

# H is a folder on HDFS, R the same by a relative path, U the same as a URI, and L a local folder.
SCRIPT = """
-mkdir H; -mkdir H; -mkdir H/a/b; -mkdir -p H/a/b H/empty; -mkdir -p H/a
-put L/one.txt H; -put L/one.txt H; -put -f L/two.txt H/one.txt; -put L/one.txt L/two.txt H/a; -put L/tree H
-put L/one.txt H/no/x; -put L/one.txt L/two.txt H/no; -put L/none H; -copyFromLocal L/big.bin H; -put L/z.gz H/a/b
-put L/one.txt H/no/; -put L/tree H; -put -f L/tree H; -put L/tree H/renamed; -touchz H/zero; -touchz H/one.txt
-D dfs.replication=2 -D dfs.blocksize=1024 -D fs.permissions.umask-mode=027 -put L/big.bin H/two-copies
-stat %r,%o,%a,%A,%b,%F,%u,%g,%n,%% H/two-copies H/a; -stat H/a; -stat %n H/none
-ls H; -ls R; -ls U/a; -ls -R H; -ls -h H; -ls -d H/a; -ls -C H; -ls -S H/a; -ls -r H/a; -ls H/empty; -ls H/none H/a
-ls H/*.txt; -ls H/{a,tree}; -ls -d H/[a-e]*; -ls H/a/???.txt; -ls H/*.none; -ls -x H; -frobnicate
-du H; -du -s -h H; -du -h -v H; -du H/one.txt; -count H H/a; -count -h H
-cat H/one.txt H/a/*.txt; -cat H/a; -cat H/none H/one.txt; -text H/a/b/z.gz; -head H/big.bin; -tail H/big.bin
-test -e H/a; -test -e H/none; -test -d H/a; -test -f H/a; -test -f H/zero; -test -z H/zero; -test -s H/zero
-test -s H/one.txt; -test H/a; -test -e H/a/*.txt; -test -e H/one.txt/x
-cp H/one.txt H/copy; -cp H/one.txt H/copy; -cp -f H/a/one.txt H/copy; -cp H/a H/a2; -cp H/a H/a/b; -cp H/copy H/copy
-mv H/copy H/a; -mv H/one.txt H/a; -mv H/a2 H/a3; -mv H/a3 H/a3/b; -mv H/zero H/no/x; -mv H/a3/*.txt H/empty
-chmod 750 H/a; -chmod -R go-rx,u+x H/tree; -chmod g+w,o=r H/zero; -chmod -R a+X H/a3; -chmod 1777 H/empty
-chmod +t H/a3; -chmod -w H/big.bin; -chmod 999 H/a; -chmod 700 /user; -chown bob H/a; -chown :alice H/a
-chgrp bob H/a; -cp -p H/zero H/kept; -mkdir /forbidden
-get H/one.txt L/got; -get H/one.txt L/got; -get -f H/a/one.txt L/got; -get H/tree L/got-tree; -get H/none L/x
-getmerge H/a L/merged; -getmerge -nl H/a/*.txt H/zero L/merged-nl; -getmerge H/none L/merged-none
-moveFromLocal L/two.txt H/moved
-rm H/a; -rm H/none; -rm -f H/none; -rm H/one.txt; -rm -r R/renamed; -rm -skipTrash H/empty/*
-rmdir H/a; -rmdir H/empty; -ls -R H; -cat H/a/copy H/moved
"""


def test_hadoops_own_shell_gives_the_same_output_statuses_and_files(fs, cluster, hdfs_home, tmp_path):
    def script(side):
        local = tmp_path / side
        for name in "one.txt", "two.txt", "tree/x", "tree/deep/y":
            write(local / name, f"the file {name}\n")
        write(local / "big.bin", "".join(f"{number:07}\n" for number in range(200)))
        write(local / "z.gz", gzip.compress(b"was zipped\n", mtime=0))
        home = Uri.parse(hdfs_home) / side
        places = {"H": home.path, "R": home.path.removeprefix("/user/alice/"), "U": str(home), "L": str(local)}
        return [re.sub(r"\b[HRUL](?=/| |$)(?<!-R)", lambda found: places[found[0]], line) for line in lines]

    def neutral(output):
        return re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)?", "TIME", output).replace("/java", "/ours")

    def local_files(side):
        files = [file for file in (tmp_path / side).rglob("*") if file.is_file() and file.suffix != ".crc"]
        return {file.relative_to(tmp_path / side): file.read_bytes() for file in files}

    lines = re.split(r"; |\n", SCRIPT.strip())
    printed = cluster.hadoop.java(FS_SHELL, write(tmp_path / "script", "\n".join(script("java")))).decode()
    expected = re.findall(r"(.*?)<exit (\d+)>\n", neutral(printed), re.DOTALL)
    results = [fs(*line.split(" "), status=None) for line in script("ours")]
    found = [(neutral(result.stdout), str(result.exit_code)) for result in results]
    differences = [(line, *a, *b) for line, a, b in zip(lines, found, expected, strict=True) if a != b]
    assert not differences, "\n".join("{}\nours:\n{}exit {}\nHadoop's:\n{}exit {}".format(*one) for one in differences)
    assert local_files("ours") == local_files("java")


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_dash_is_optional_and_generic_options_go_anywhere(fs, here):
    write("d/f", "x")
    for arguments in ["-ls", "-C", "d"], ["ls", "-C", "-fs", "file:///", "d"], ["-Da=b", "-D", "c=d", "ls", "-C", "d"]:
        assert fs(*arguments).stdout == "d/f\n"
    assert "Did you mean -getmerge?" in fs("-getmerg", status=255).stderr
    assert "-skipTrash" in fs("-help", "rm").stdout


def test_a_fault_names_the_path_as_typed_and_the_rest_goes_on(fs, here):
    write("d/f", "data")
    result = fs("-cat", "none", "d", "d/f", status=1)
    assert result.stderr == "cat: `none': No such file or directory\ncat: `d': Is a directory\n"
    assert result.stdout == "data"


def test_a_jobs_manifest_stays_out_of_its_data(fs, here):
    WordCount().run(write("in", "b a\n"), "out", runner="inline")
    write("out/.part-r-00000.crc", "checksum")
    fs("-getmerge", "out", "merged")
    assert (here / "merged").read_text() == fs("-cat", "out/*").stdout == fs("-text", "out/*").stdout == "a\t1\nb\t1\n"


def test_a_name_with_brackets_is_removed_and_not_what_it_would_match(fs, here):
    write("a[1].txt", ""), write("a1.txt", "")
    fs("-rm", "a[1].txt")
    assert os.listdir() == ["a1.txt"]


def test_a_bare_path_is_not_taken_for_a_local_one_when_a_cluster_is_named(fs, here, monkeypatch, closed_port):
    cluster_fs = {"howdah.cluster.fs": f"hdfs://127.0.0.1:{closed_port}"}
    monkeypatch.setattr("howdah.cli.generic.with_cluster", lambda conf: conf.with_values(cluster_fs))
    with pytest.raises(UsageError, match="write hdfs:///PATH"):
        fs("--cluster", "prod", "-rm", write(here / "precious", "x"))
    assert (here / "precious").exists()


@pytest.mark.parametrize("fault", [OSError("cut"), KeyboardInterrupt()])
def test_a_cut_copy_leaves_no_half_file_and_keeps_the_earlier_one(here, fault):
    class Cut(io.BytesIO):
        def read(self, size):
            if self.tell():
                assert sorted(os.listdir()) == ["file", "file._COPYING_"]
                raise fault
            return super().read(2)

    target = Uri.of_local(write("file", "earlier"))
    with pytest.raises(type(fault)):
        Operations(Storage()).upload(Cut(b"later"), target, overwrite=True)
    assert os.listdir() == ["file"]
    assert (here / "file").read_text() == "earlier"


def test_what_a_killed_copy_left_does_not_block_the_next(fs, here):
    write("file._COPYING_", "half")
    fs("-put", "-", "file", input="whole")
    assert {file.name: file.read_text() for file in here.iterdir()} == {"file": "whole"}


@posix
def test_a_replaced_file_stays_private_and_a_link_stays_a_link(fs, here):
    write("private", "old").chmod(0o600)
    os.symlink("private", "link")
    fs("-get", "-f", write("source", "new"), "link")
    assert (here / "link").is_symlink()
    assert ((here / "private").read_text(), (here / "private").stat().st_mode & 0o777) == ("new", 0o600)


@posix
def test_a_pipe_as_the_target_is_written_to_and_not_replaced(fs, here):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        fs("-getmerge", write("source", "data"), "pipe")
        assert reader.read() == b"data"
    assert (here / "pipe").is_fifo()


@posix
def test_recursive_chmod_does_not_follow_links(fs, here):
    write("outside", "").chmod(0o600)
    write("folder/inside", "")
    os.symlink("../outside", "folder/link")
    fs("-chmod", "-R", "777", "folder")
    assert [os.stat(name).st_mode & 0o777 for name in ("outside", "folder/inside")] == [0o600, 0o777]


def test_the_trash_keeps_every_version_and_is_never_bypassed(fs, here, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(here / "home"))
    for version in "12":
        write("file", version)
        assert "to trash at" in fs("-D", "fs.trash.interval=60", "-rm", "file").stdout
    assert sorted(file.read_text() for file in (here / "home/.Trash/Current").rglob("file*")) == ["1", "2"]
    assert "-skipTrash" in fs("-D", "fs.trash.interval=60", "-rm", "-r", "home", status=1).stderr
    assert "Deleted" in fs("-D", "fs.trash.interval=60", "-rm", "-r", "home/.Trash/Current").stdout
    fs("-D", "fs.trash.interval=60", "-rm", "-skipTrash", write("file", "3"))
    assert [path.name for path in here.rglob("*")] == ["home", ".Trash"]


def test_listing_hdfs_imports_nothing_heavy(hdfs_home):
    done = cli("fs", "-ls", hdfs_home, command=[sys.executable, "-X", "importtime", "-m", "howdah"])
    imported = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))
    assert "hdfs_native" in imported
    assert not imported & {"polars", "numpy", "requests", "rich", "obstore", "howdah.driver", "howdah.formats"}


@posix
def test_a_long_copy_shows_progress_on_a_terminal(here):
    import pexpect

    os.mkfifo("pipe")
    child = pexpect.spawn(HOWDAH[0], [*HOWDAH[1:], "fs", "-put", "pipe", "copy"], timeout=60)
    try:
        with open("pipe", "wb", buffering=0) as pipe:
            for sent in range(1, 200):  # noqa: B007
                pipe.write(bytes(1 << 20))
                if child.expect([pexpect.TIMEOUT, "MiB"], timeout=0.2):
                    break
            else:
                pytest.fail("no progress was shown")
        child.expect(pexpect.EOF)
    finally:
        child.close()
    assert (here / "copy").stat().st_size == sent << 20
