import json
import os
import sys
from pathlib import Path

import pytest
from support import WordCount, cli, text_of, write

import howdah
from howdah.driver import owner
from howdah.driver.output import Output
from howdah.errors import HowdahError, UsageError
from howdah.fs import Storage, Uri
from howdah.fs.local import LocalFileSystem

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")

# Dies, as if killed, just before or after the rename that puts the new output in place.
CRASHING = """
import os, sys
from howdah.cli import main
from howdah.fs.local import LocalFileSystem

when, rename = sys.argv.pop(1), LocalFileSystem.rename

def crash(self, source, target):
    if source.name != "new" or when == "after":
        rename(self, source, target)
    if source.name == "new":
        os._exit(9)

LocalFileSystem.rename = crash
main()
"""


class Failing(howdah.Job):
    def map(self, offset, line):
        raise ValueError("the job ran")


class Named(howdah.Job):
    reducers = 2

    def reduce(self, offset, lines):
        self.write("城市/all", offset, lines[0])


class Meddling(howdah.Job):
    """Does something to the output while the job is running."""

    def map(self, offset, line):
        if line == "run":
            run(words="rival")
        else:
            write("out/notes.txt", "mine")
        yield "late", 1


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(job=WordCount, output="out", words="old", **options):
    return job().run(write("in", words), output, runner="inline", **options)


def crash(when, output="out"):
    arguments = "run", "wordcount", write("in", "new"), output, "--overwrite", "--runner", "inline"
    cli(when, *arguments, command=[sys.executable, "-c", CRASHING], status=9)


def leftovers():
    return [name for name in os.listdir() if ".howdah-" in name]


def test_parts_and_a_manifest_of_them_appear_together(monkeypatch):
    seen, rename = [], LocalFileSystem.rename

    def watch(self, source, target):
        seen.append(os.path.exists("out"))
        rename(self, source, target)

    monkeypatch.setattr(LocalFileSystem, "rename", watch)
    run(Named)
    files = ["part-r-00000", "part-r-00001", "城市/all-r-00000"]
    assert json.loads(Path("out/_SUCCESS").read_bytes()) == {"version": 1, "files": files}
    assert all(Path("out", name).is_file() for name in files)
    assert (set(seen), leftovers()) == ({False}, [])


@pytest.mark.parametrize(
    ("existing", "overwrite", "message"),
    [
        ("out/part-r-00000", False, "already exists.*--overwrite"),
        ("out", True, "is a file"),
        ("out/notes.txt", True, "holds notes.txt"),
        ("out/.git/config", True, "holds .git/config"),
        ("out/.notes.txt.crc", True, "holds .notes.txt.crc"),
        ("out/part-1-draft.docx", True, "holds part-1-draft.docx"),
        ("out/backup/part-r-00000", True, "holds backup/part-r-00000"),
        ("out/_SUCCESS/notes", True, "holds _SUCCESS/notes"),
    ],
)
def test_an_existing_output_is_refused_before_any_work(existing, overwrite, message):
    write(existing, "precious")
    with pytest.raises(UsageError, match=message):
        run(Failing, overwrite=overwrite)
    assert (Path(existing).read_text(), leftovers()) == ("precious", [])


def test_overwrite_replaces_the_whole_of_howdahs_output_or_hadoops():
    run(Named)
    for name in "part-00007.gz", ".part-00007.gz.crc", "._SUCCESS.crc":
        write(f"out/{name}", "")
    run(words="new", overwrite=True)
    assert sorted(os.listdir("out")) == ["_SUCCESS", "part-r-00000"]
    write("out/_SUCCESS", "")
    run(words="newer", overwrite=True)
    assert (text_of("out"), leftovers()) == ("newer\t1\n", [])


@posix
def test_overwrite_never_replaces_an_input_or_a_side_file():
    run()
    os.symlink("out", "link")
    os.symlink("out/part-r-00000", "file-link")
    for path in "out", "out/part-*", "link", "file-link", "./link/../out/":
        with pytest.raises(UsageError, match="holds the input"):
            WordCount().run(path, "out", overwrite=True, runner="inline")
    with pytest.raises(UsageError, match="holds the input"):
        run(files=["out/part-r-00000"], overwrite=True)
    assert text_of("out") == "old\t1\n"


@posix
def test_overwrite_keeps_permissions_and_links_and_respects_write_protection():
    run()
    os.symlink("out", "link")
    os.chmod("out", 0o2710)
    run(output="link", words="new", overwrite=True)
    assert (os.stat("out").st_mode & 0o7777, os.path.islink("link"), text_of("out")) == (0o2710, True, "new\t1\n")
    os.chmod("out", 0o555)
    with pytest.raises(UsageError, match="write-protected"):
        run(Failing, overwrite=True)


@posix
def test_a_new_output_follows_the_umask_and_not_the_private_run_folder():
    earlier = os.umask(0o027)
    try:
        run(output="deep/out")
    finally:
        os.umask(earlier)
    modes = [os.stat(path).st_mode & 0o777 for path in ("deep", "deep/out", "deep/out/part-r-00000")]
    assert modes == [0o750, 0o750, 0o640]


def test_a_failure_keeps_the_earlier_output_or_leaves_none():
    run()
    for output in "out", "other":
        with pytest.raises(howdah.JobFailed):
            run(Failing, output, overwrite=True)
    assert (text_of("out"), sorted(os.listdir())) == ("old\t1\n", ["in", "out"])


def test_a_failed_second_rename_puts_the_earlier_output_back(monkeypatch):
    run()
    rename = LocalFileSystem.rename

    def fail(self, source, target):
        if source.name == "new":
            raise OSError("the disk failed")
        rename(self, source, target)

    monkeypatch.setattr(LocalFileSystem, "rename", fail)
    with pytest.raises(OSError, match="the disk failed"):
        run(words="new", overwrite=True)
    assert (text_of("out"), leftovers()) == ("old\t1\n", [])


@pytest.mark.parametrize(("when", "survivor"), [("before", "old"), ("after", "new")])
def test_the_next_run_repairs_a_crash_around_the_last_rename(when, survivor):
    run()
    crash(when)
    assert (os.path.exists("out"), len(leftovers())) == (when == "after", 1)
    with pytest.raises(UsageError, match="already exists"):
        run()
    assert (text_of("out"), leftovers()) == (f"{survivor}\t1\n", [])


def test_a_crash_is_repaired_from_another_machine_and_only_into_its_own_output(monkeypatch):
    first, second = "x" * 60 + "-monday", "x" * 60 + "-tuesday"
    run(output=first)
    crash("before", first)
    monkeypatch.setattr(owner, "is_abandoned", lambda *_: False)
    run(output=second, words="other")
    with pytest.raises(UsageError, match="already exists"):
        run(output=first)
    assert (text_of(first), text_of(second)) == ("old\t1\n", "other\t1\n")


def test_of_two_runs_with_one_output_the_later_fails_and_changes_nothing():
    with pytest.raises(HowdahError, match="Something else wrote"):
        Meddling().run(write("orders", "run"), "out", runner="inline")
    assert (sorted(os.listdir("out")), text_of("out"), leftovers()) == (["_SUCCESS", "part-r-00000"], "rival\t1\n", [])


def test_a_file_put_in_the_output_during_the_run_is_not_lost():
    run()
    with pytest.raises(HowdahError, match=r"holds notes\.txt"):
        run(Meddling, overwrite=True)
    assert (Path("out/notes.txt").read_text(), text_of("out")) == ("mine", "old\t1\n")


def test_publishing_can_be_taken_up_again():
    output = Output(Storage(), Uri.of_local("out"), "id", overwrite=False)
    output.claim()
    files = {name: output.run_folder / "attempt" / name for name in ("part-r-00000", "part-r-00001")}
    write(files["part-r-00000"].local_path, "a")
    with pytest.raises(FileNotFoundError):
        output.publish(files)
    write(files["part-r-00001"].local_path, "b")
    output.publish(files)
    assert text_of("out") == "ab"


def test_an_output_under_a_file_is_refused():
    with pytest.raises(UsageError, match="Cannot write in"):
        run(Failing, "in/out")
