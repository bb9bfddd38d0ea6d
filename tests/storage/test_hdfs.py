import io
import os
import random
import socket
from unittest.mock import Mock

import hdfs_native
import pytest
from support import FRAMEWORK, WordCount, parts, write

import howdah
from howdah.conf import Configuration, load_configuration
from howdah.errors import UsageError
from howdah.fs import Storage, Uri, namenodes
from howdah.fs.locations import BlockLocations

TEXT = "".join(f"line {number % 37} of 中文\n" for number in range(900)).encode()


def storage_with(settings=()):
    return Storage(load_configuration().with_values(dict(settings)))


@pytest.fixture
def home(hdfs_home):
    return Uri.parse(hdfs_home)


class Tagged(howdah.Job):
    reducers = 2

    def map_setup(self):
        with open("tag.txt") as file:
            self.tag = file.read()

    def map(self, offset, line):
        yield (self.tag, line), offset

    def reduce(self, key, offsets):
        yield key, sum(offsets)


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_a_job_with_input_side_file_and_output_on_hdfs_writes_what_it_does_locally(home, tmp_path, runner):
    storage = storage_with({"dfs.blocksize": 4096})
    storage.write_bytes(home / "in [1], 数据.txt", TEXT)
    storage.write_bytes(home / "tag.txt", b"T")
    result = Tagged().run(
        f"{home.path}/in [1], 数据.txt",
        f"{home.name}/out put",
        files=[str(home / "tag.txt")],
        runner=runner,
        conf={"mapreduce.input.fileinputformat.split.maxsize": 5000},
    )
    local = {"files": [write(tmp_path / "tag.txt", "T")], "conf": {"fs.defaultFS": "file:///"}, "runner": "inline"}
    Tagged().run(write(tmp_path / "in", TEXT), tmp_path / "out", **local)
    assert {name: storage.read_bytes(home / "out put" / name) for name in result.files} == parts(tmp_path / "out")
    assert result.counters[FRAMEWORK]["Map input records"] == 900
    assert result.counters["File System Counters"]["HDFS: Number of bytes read"] >= len(TEXT)
    assert [found.uri.name for found in storage.filesystem(home).children(home)][1:] == ["out put", "tag.txt"]


def test_overwrite_keeps_permissions_and_knows_an_input_by_another_name_of_the_namenode(home):
    storage, out = storage_with(), home / "out"
    storage.write_bytes(home / "in", b"a\n")
    WordCount().run(str(home / "in"), str(out), runner="inline")
    storage.filesystem(out).set_permission(out, 0o710)
    result = WordCount().run([str(home / "in")] * 2, str(out), runner="inline", overwrite=True)
    assert (list(result), storage.status(out).permission) == ([("a", "2")], 0o710)
    with pytest.raises(UsageError, match="holds the input"):
        WordCount().run(str(out).replace("127.0.0.1", "localhost"), str(out), runner="inline", overwrite=True)


def test_reads_and_seeks_across_blocks_give_what_a_local_file_would(home):
    chance = random.Random(1)
    data, storage = chance.randbytes(1_500_000), storage_with({"dfs.blocksize": "256k"})
    storage.write_bytes(home / "file", data)
    model = io.BytesIO(data)
    with storage.open(home / "file") as stream:
        for _ in range(150):
            if chance.random() < 0.3:
                place = chance.choice([chance.randrange(len(data) + 9), max(model.tell() - 5, 0), model.tell() + 5])
                assert stream.seek(place) == model.seek(place)
            size = chance.choice([0, 1, 999, 65536, 65536, 300_000, -1])
            assert (stream.read(size), stream.tell()) == (model.read(size), model.tell())


@pytest.mark.parametrize("umask", ["027", "u=rwx,g=rx,o="])
def test_the_umask_applies_and_a_private_folder_does_not_make_its_parents_private(home, umask):
    storage = storage_with({"fs.permissions.umask-mode": umask})
    storage.filesystem(home).make_folder(home / "a/b", 0o700)
    storage.write_bytes(home / "a/b/file", b"")
    assert [found.permission for found in storage.walk(home)] == [0o750, 0o700, 0o640]


def name_service(*addresses):
    members = {f"dfs.namenode.rpc-address.Prod.nn{at}": address for at, address in enumerate(addresses)}
    return {"fs.defaultFS": "hdfs://Prod", "dfs.ha.namenodes.Prod": "nn0, nn1", **members}


def test_a_name_service_works_when_its_first_namenode_is_down(home, cluster, closed_port):
    conf = name_service(f"127.0.0.1:{closed_port}", home.authority)
    conf["dfs.namenode.http-address.Prod.nn0"] = f"127.0.0.1:{closed_port}"
    conf["dfs.namenode.http-address.Prod.nn1"] = cluster.namenode_url.removeprefix("http://")
    storage = storage_with({**conf, "dfs.blocksize": 1024})
    file = storage.resolve(f"{home.name}/a+b %20 中")
    storage.write_bytes(file, b"a a\n" * 600)
    result = WordCount().run(f"hdfs://{file.path}", f"{home.name}/out", conf=conf, runner="inline")
    assert (result.output, list(result)) == (f"hdfs://Prod{home.path}/out", [("a", "1200")])
    locations = BlockLocations(storage.conf)
    assert [block[:2] for block in locations.blocks(file)] == [(0, 1024), (1024, 1024), (2048, 352)]
    assert locations.hosts([(file, 1000, 100)]) == ["localhost"]
    assert locations.hosts([(file, 5000, 100), (file / "none", 0, 1), (Uri.of_local("x"), 0, 1)]) == []


def test_no_locations_is_not_an_error(closed_port):
    conf = Configuration().with_values({"dfs.namenode.http-address": f"0.0.0.0:{closed_port}"})
    assert BlockLocations(conf).hosts([(Uri("hdfs", f"127.0.0.1:{closed_port}", "/f"), 0, 1)]) == []


def test_a_namenode_that_is_down_is_named(closed_port):
    address = f"127.0.0.1:{closed_port}"
    for conf in {"fs.defaultFS": f"hdfs://{address}"}, name_service(address, address):
        with pytest.raises(ConnectionError, match=f"Cannot reach the NameNode .*{address}"):
            WordCount().run("/in", "/out", conf=conf, runner="inline")


def test_a_port_that_is_not_a_namenodes_does_not_hang():
    storage = storage_with({"howdah.hdfs.connect.timeout.seconds": 1})
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(ConnectionError, match="its RPC port"):
        storage.status(Uri("hdfs", f"127.0.0.1:{silent.getsockname()[1]}", "/"))


def test_a_refusal_names_the_user_the_owner_and_the_cure(home, monkeypatch):
    storage_with().write_bytes(home / "in", b"a\n")
    monkeypatch.setenv("HADOOP_USER_NAME", "bob")
    with pytest.raises(PermissionError) as refusal:
        storage_with().read_bytes(home / "in")
    message = str(refusal.value)
    assert "the user bob may not enter /user/alice" in message
    assert "belongs to alice (group alice, drwx------). Ask alice for access" in message
    assert "dfs.permissions" not in message
    assert "org.apache" not in message


def test_only_the_owner_may_change_permissions_and_is_named(fs, home):
    message = fs("-chmod", "777", "/user", status=1).stderr
    assert "the user alice does not own /user" in message
    assert "belongs to hdfs" in message


def test_a_block_size_that_hadoop_refuses_is_refused(home):
    with pytest.raises(UsageError, match="multiple of 512"):
        storage_with({"dfs.blocksize": 1000}).write_bytes(home / "file", b"")


def test_faults_are_the_built_in_kinds(home):
    storage = storage_with()
    filesystem, file, folder = storage.filesystem(home), home / "file", home / "folder"
    storage.write_bytes(file, b"x")
    filesystem.make_folder(folder)
    filesystem.make_folder(home / "empty")
    assert storage.status(file / "x") is None
    assert storage.status(home / "a,hdfs:/b") is None
    for kind, call, *arguments in [
        (FileNotFoundError, filesystem.open, home / "none"),
        (FileNotFoundError, filesystem.create, home / "none/x"),
        (IsADirectoryError, filesystem.open, folder),
        (NotADirectoryError, filesystem.children, file),
        (FileExistsError, filesystem.create, file),
        (FileExistsError, filesystem.rename, file, folder),
        (FileExistsError, filesystem.rename, folder, home / "empty"),
    ]:
        with pytest.raises(kind, match=r"hdfs://[^\n]*$"):
            call(*arguments)


def test_the_trash_is_in_the_users_home(fs, home):
    fs("-put", "-", home / "file", input="kept")
    fs("-D", "fs.trash.interval=60", "-rm", "-r", home)
    fs("-test", "-e", home, status=1)
    assert fs("-cat", f".Trash/Current{home.path}/file").stdout == "kept"
    assert fs("-stat", "%a", ".Trash").stdout == "700\n"
    fs("-rm", "-r", "-skipTrash", f".Trash/Current{home.path}")


def test_a_copy_can_keep_the_time_both_ways(fs, home, tmp_path):
    os.utime(write(tmp_path / "old", "x"), (0, 1_000_000_000))
    fs("-put", "-p", tmp_path / "old", home)
    assert fs("-stat", "%y", home / "old").stdout == "2001-09-09 01:46:40\n"
    fs("-get", "-p", home / "old", tmp_path / "back")
    assert (tmp_path / "back").stat().st_mtime == 1_000_000_000


def test_a_write_that_fails_gives_its_own_cause_and_ends_the_file(monkeypatch):
    refusal = "org.apache.hadoop.hdfs.server.namenode.NotReplicatedYetException"
    raw = Mock()
    raw.write.side_effect = RuntimeError(f'RPCError("{refusal}", "Not replicated yet: /file")')
    raw.close.side_effect = RuntimeError("Failed to complete file in time")
    monkeypatch.setattr(namenodes, "connect", lambda *_: Mock(create=lambda *_: hdfs_native.FileWriter(raw)))
    stream = Storage().create(Uri("hdfs", "127.0.0.1", "/file"))
    for call in (lambda: stream.write(b"a"), lambda: stream.write(b"b"), stream.close):
        with pytest.raises(OSError, match=r"Cannot go on writing .*dfs\.blocksize"):
            call()
    assert (raw.write.call_count, raw.close.call_count) == (1, 0)
