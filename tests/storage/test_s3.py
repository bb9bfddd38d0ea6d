import gzip
import io
import json
import random
import sys

import pytest
from obstore.store import MemoryStore
from support import WordCount, cli, parts, wait_for, write

import howdah
from howdah.conf import Configuration
from howdah.driver import manifest, object_commit, owner
from howdah.driver.inputs import find_inputs
from howdah.driver.output import Output
from howdah.errors import HowdahError, UsageError
from howdah.fs import Storage, Uri
from howdah.fs.operations import Operations
from howdah.fs.s3 import S3FileSystem
from howdah.fs.s3_settings import BucketSettings

# Dies, as if killed, when it has copied one part into the output.
CRASHING = """
import os
from howdah.cli import main
from howdah.fs.s3 import S3FileSystem

copy = S3FileSystem.copy_within
S3FileSystem.copy_within = lambda *arguments: (copy(*arguments), os._exit(9))
main()
"""


class Spread(WordCount):
    reducers = 3


class Failing(WordCount):
    def reduce_cleanup(self):
        raise ValueError("too late")


@pytest.fixture
def top(s3_folder):
    Storage().write_bytes(Uri.parse(s3_folder) / "in", b"a b c\nb c\n")
    return Uri.parse(s3_folder)


def storage_with(**conf):
    return Storage(Configuration().with_values(conf))


def names(folder):
    return [found.uri.path[len(folder.path) + 1 :] for found in Storage().walk(folder) if not found.is_folder]


def run(top, job=Spread, **options):
    return job().run(str(top / "in"), str(top / "out"), runner="inline", **options)


def ready_to_publish(top, run_id, files=("part-r-00000", "part-r-00001")):
    output = Output(Storage(), top / "out", run_id, overwrite=False)
    output.claim()
    for name in files:
        Storage().write_bytes(output.run_folder / "attempt" / name, run_id.encode())
    return output, {name: output.run_folder / "attempt" / name for name in files}


def during_the_first_copy(monkeypatch, action):
    copy, actions = S3FileSystem.copy_within, [action]

    def copy_then_act(self, source, target):
        copied = copy(self, source, target)
        if actions and target.name.endswith("0"):
            actions.pop()()
        return copied

    monkeypatch.setattr(S3FileSystem, "copy_within", copy_then_act)


@pytest.mark.parametrize(("runner", "scheme"), [("inline", "s3"), ("local", "s3a")])
def test_a_job_on_s3_writes_what_it_does_locally(s3_folder, tmp_path, runner, scheme):
    top, storage = Uri.parse(s3_folder)._replace(scheme=scheme), Storage()
    text = "".join(f"word{number % 50} 中文\n" for number in range(500)).encode()
    for name, data in {"a [1], 100%25 数据.txt": text, "b.gz": gzip.compress(text), "empty": b"", "_no": b"x"}.items():
        storage.write_bytes(top / "in put" / name, data)
        write(tmp_path / "in" / name, data)
    result = Spread().run(f"{top}/in*", f"{top}/out #1", runner=runner, conf={"mapred.max.split.size": 3000})
    Spread().run(tmp_path / "in", tmp_path / "out", runner="inline")
    assert {name: storage.read_bytes(top / "out #1" / name) for name in result.files} == parts(tmp_path / "out")
    assert json.loads(storage.read_bytes(top / "out #1/_SUCCESS"))["files"] == result.files
    assert names(top)[4:] == [f"out #1/{name}" for name in ["_SUCCESS", *result.files]]


def test_an_existing_output_and_overwrite_are_refused(top):
    with pytest.raises(UsageError, match="--overwrite is refused"):
        run(top, overwrite=True)
    run(top)
    with pytest.raises(UsageError, match=r"already exists.*howdah fs -rm -r"):
        run(top)


def test_a_run_that_fails_in_a_task_or_while_publishing_leaves_nothing(top, monkeypatch):
    with pytest.raises(howdah.JobFailed):
        run(top, Failing)
    during_the_first_copy(monkeypatch, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run(top)
    assert names(top) == ["in"]
    assert len(list(run(top))) == 3


@pytest.mark.parametrize("same_machine", [True, False])
def test_a_run_killed_while_publishing_is_not_read_and_does_not_block_the_next(top, monkeypatch, same_machine):
    arguments = "run", "wordcount", top / "in", top / "out", "--runner", "inline", "-D", "mapreduce.job.reduces=12"
    cli(*arguments, command=[sys.executable, "-c", CRASHING], status=9)
    left = names(top / "out")
    assert (left[0], left[1][:5]) == ("_PUBLISHING", "part-")
    for path in "out", "out/*", "o*/part-*", f"out/{left[1]}":
        with pytest.raises(UsageError, match="is not whole"):
            WordCount().run(f"{top}/{path}", runner="inline")
    if not same_machine:
        monkeypatch.setattr(owner, "is_abandoned", lambda *_: False)
        with pytest.raises(UsageError, match="Another run is publishing"):
            run(top)
        monkeypatch.setattr(object_commit, "LEASE_SECONDS", -5)
    result = run(top)
    assert names(top) == ["in", "out/_SUCCESS", *(f"out/{name}" for name in result.files)]


def test_success_comes_last_and_a_second_run_cannot_add_its_parts(top, monkeypatch):
    first, files = ready_to_publish(top, "first")
    second, rivals = ready_to_publish(top, "second", ["part-r-00000", "part-r-00002"])

    def compete():
        assert "_SUCCESS" not in names(top / "out")
        with pytest.raises(HowdahError, match="Something else wrote"):
            second.publish(rivals)
        second.discard(pytest.fail)

    during_the_first_copy(monkeypatch, compete)
    first.publish(files)
    first.discard(pytest.fail)
    assert names(top) == ["in", "out/_SUCCESS", "out/part-r-00000", "out/part-r-00001"]
    assert Storage().read_bytes(top / "out/part-r-00000") == b"first"


@pytest.mark.parametrize("rival", ["_PUBLISHING", "part-r-00000"])
def test_a_rival_that_arrives_just_before_the_marker_keeps_its_files(top, monkeypatch, rival):
    output, files = ready_to_publish(top, "slow")
    write_manifest = manifest.write

    def lose_the_race(*arguments, **more):
        Storage().write_bytes(top / "out" / rival, b"rival")
        write_manifest(*arguments, **more)

    monkeypatch.setattr(manifest, "write", lose_the_race)
    with pytest.raises(HowdahError, match="Something else wrote"):
        output.publish(files)
    output.discard(pytest.fail)
    assert (names(top), Storage().read_bytes(top / "out" / rival)) == (["in", f"out/{rival}"], b"rival")


def test_a_run_that_slept_through_its_lease_does_not_touch_its_successors_output(top, monkeypatch):
    sleeper, files = ready_to_publish(top, "sleeper", ["part-r-00000"])
    monkeypatch.setattr(object_commit, "LEASE_SECONDS", -5)
    during_the_first_copy(monkeypatch, lambda: run(top, WordCount))
    with pytest.raises(HowdahError, match="Something else wrote"):
        sleeper.publish(files)
    sleeper.discard(pytest.fail)
    assert Storage().read_bytes(top / "out/part-r-00000") == b"a\t1\nb\t2\nc\t2\n"


def test_a_slow_publisher_renews_its_lease(top, monkeypatch):
    output, files = ready_to_publish(top, "slow")
    monkeypatch.setattr(object_commit, "_SIGN_SECONDS", 0.05)
    during_the_first_copy(monkeypatch, lambda: wait_for(lambda: len(names(output.run_folder / "alive")) > 1))
    output.publish(files)
    output.discard(pytest.fail)
    assert names(top) == ["in", "out/_SUCCESS", "out/part-r-00000", "out/part-r-00001"]


def test_a_run_killed_after_success_has_published(top):
    output, files = ready_to_publish(top, "done")
    output.publish(files)
    Storage().filesystem(top).delete(output.run_folder)
    assert len(find_inputs({"": [f"{top}/out"]}, Storage(), pytest.fail)) == 2
    output.recover(pytest.fail)
    assert names(top / "out") == ["_SUCCESS", *files]


def test_a_listing_taken_just_before_a_run_finished_is_not_used(top, monkeypatch):
    storage, is_unfinished = Storage(), manifest.is_unfinished
    for name in "_PUBLISHING", "part-0":
        storage.write_bytes(top / "out" / name, b"")

    def finish_first(*arguments):
        if not storage.status(top / "out/_SUCCESS"):
            for name in "part-1", "_SUCCESS":
                storage.write_bytes(top / "out" / name, b"")
        return is_unfinished(*arguments)

    monkeypatch.setattr(manifest, "is_unfinished", finish_first)
    assert len(find_inputs({"": [f"{top}/out/part-*"]}, storage, pytest.fail)) == 2


def test_a_part_too_large_for_the_store_to_copy_goes_up_in_pieces(top):
    storage = storage_with(**{"howdah.s3.copy.maxsize": "6M", "fs.s3a.multipart.size": "5M"})
    data = random.Random(1).randbytes(11 << 20)
    output = Output(storage, top / "out", "large", overwrite=False)
    storage.write_bytes(output.run_folder / "part", data)
    output.publish({"part-r-00000": output.run_folder / "part"})
    assert storage.counters["File System Counters"]["S3: Number of bytes written"] > 2 * len(data)
    assert storage.read_bytes(top / "out/part-r-00000") == data
    with pytest.raises(FileExistsError):
        storage.write_bytes(top / "out/part-r-00000", data)


@pytest.mark.parametrize("size", [10, 7 << 20])
def test_a_cut_upload_leaves_the_earlier_object(top, size):
    class Cut(io.BytesIO):
        def read(self, size):
            return super().read(size) or 1 / 0

    with pytest.raises(ZeroDivisionError):
        Operations(storage_with(**{"fs.s3a.multipart.size": "5M"})).upload(Cut(bytes(size)), top / "in", overwrite=True)
    assert Storage().read_bytes(top / "in") == b"a b c\nb c\n"


def test_an_object_replaced_while_it_is_read_is_an_error(top):
    with Storage().open(top / "in") as stream:
        Operations(Storage()).upload(io.BytesIO(b"other bytes"), top / "in", overwrite=True)
        with pytest.raises(OSError, match="was replaced"):
            stream.read()


def test_hadoops_settings_win_over_the_variables_and_a_buckets_own_win_over_those(top, s3_endpoint, closed_port):
    closed = f"http://127.0.0.1:{closed_port}"
    conf = {
        "fs.s3a.endpoint": closed,
        f"fs.s3a.bucket.{top.authority}.endpoint": s3_endpoint.removeprefix("http://"),
        "fs.s3a.connection.ssl.enabled": False,
        "fs.s3a.access.key": "reader",
        "fs.s3a.secret.key": "reader-secret",
    }
    with pytest.MonkeyPatch.context() as variables:
        variables.setenv("AWS_ENDPOINT_URL_S3", closed)
        variables.setenv("AWS_SESSION_TOKEN", "of-other-keys")
        assert storage_with(**conf).read_bytes(top / "in") == b"a b c\nb c\n"
        with pytest.raises(UsageError, match=r"Cannot write in .*Permission denied .*AccessDenied"):
            run(top, conf=conf)


def test_faults_name_the_cause(top, closed_port, monkeypatch):
    def fault(uri=top / "none", **conf):
        with pytest.raises((OSError, UsageError)) as caught:
            storage_with(**{f"fs.s3a.{key.replace('_', '.')}": value for key, value in conf.items()}).status(uri)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    assert "There is no bucket no-such" in fault(top._replace(authority="no-such"))
    assert "Check your keys" in fault(access_key="test", secret_key="wrong")
    assert "Set both" in fault(access_key="test")
    assert "SSE-C (from the caller) is not supported" in fault(encryption_algorithm="SSE-C")
    assert "Cannot reach http://127.0.0.1" in fault(endpoint=f"http://127.0.0.1:{closed_port}", attempts_maximum=0)
    monkeypatch.setenv("AWS_METADATA_ENDPOINT", f"http://127.0.0.1:{closed_port}")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert "There are no credentials" in fault()


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore", None)
    with pytest.raises(UsageError, match=r"pip install 'howdah\[s3\]'"):
        Storage().filesystem(Uri.parse("s3://bucket"))


def test_howdah_fs_on_s3(fs, top, tmp_path):
    write(tmp_path / "tree/deep/x", "x")
    fs("-put", tmp_path / "tree", f"{top}/up")
    fs("-put", tmp_path / "tree/deep/x", f"{top}/upper/")
    fs("-mkdir", f"{top}/made")
    fs("-cp", f"{top}/in", f"{top}/made")
    assert "File exists" in fs("-cp", f"{top}/in", f"{top}/made", status=1).stderr
    fs("-mv", f"{top}/up", f"{top}/moved")
    assert names(top) == ["in", "made/.keep", "made/in", "moved/deep/x", "upper/x"]
    assert fs("-du", "-s", top).stdout == f"22  22  {top}\n"
    fs("-get", "-p", f"{top}/moved", tmp_path / "down")
    assert (tmp_path / "down/deep/x").read_text() == "x"
    assert "policy" in fs("-chmod", "600", f"{top}/in", status=1).stderr
    fs("-rm", "-r", f"{top}/m*")
    assert names(top) == ["in", "upper/x"]


def test_removing_an_object_spares_a_folder_of_the_same_name(monkeypatch):
    store = MemoryStore()
    monkeypatch.setattr(BucketSettings, "connect", lambda settings: store)
    storage, logs = Storage(), Uri.parse("s3://bucket/logs")
    storage.write_bytes(logs, b"a file")
    storage.write_bytes(logs / "monday", b"kept")
    Operations(storage).remove(logs)
    assert [found["path"] for found in store.list().collect()] == ["logs/monday"]
    Operations(storage).remove(logs, recursive=True)
    assert store.list().collect() == []
