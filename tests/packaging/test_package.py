"""`howdah package`, and running what it writes."""

import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from support import cli, text_of, write

from howdah.errors import UsageError
from howdah.packaging import Node, package_main, requirements
from howdah.packaging.archives import write_zip
from howdah.packaging.packages import Package

pytestmark = pytest.mark.usefixtures("home")
ONLY_PYTHON = [sys.executable, "-I", "-S"]
JOB = """
# /// script
# dependencies = ["howdah-test-shout"]
# ///
import howdah
from helper import words

class Loud(howdah.Job):
    files = ["../lists/stop.txt", "tables"]
    suffix = howdah.Option("suffix.txt", file=True)

    def map(self, offset, line):
        from shout import shout
        stop = open("stop.txt").read().split() + open("tables/more.txt").read().split() + open("given").read().split()
        for word in words(line):
            if word not in stop:
                yield shout(word) + open(self.suffix).read(), 1

    def reduce(self, word, counts):
        yield word, sum(counts)

class Lengths(howdah.Job):
    def map(self, offset, line):
        yield None, len(line)

def plot():
    import flask

if __name__ == "__main__":
    Loud.main()
"""
EXPECTED = "CAT!\t2\nDOG!\t1\n"


def make_project(folder):
    files = {
        "src/loud.py": JOB,
        "src/helper.py": "words = str.split",
        "src/suffix.txt": "!",
        "src/tables/more.txt": "a",
        "lists/stop.txt": "the",
        "extra.txt": "and",
        **dict.fromkeys(["src/.env", "src/tables/.env", "src/.git/config", "src/data/big.txt", "src/other.py"], "x"),
    }
    for name, content in files.items():
        write(folder / name, content)


def make_package(folder, wheels, home, *arguments):
    environment = {**os.environ, "HOWDAH_HOME": str(home), "UV_FIND_LINKS": str(wheels)}
    return cli("package", "src/loud.py", "-files", "extra.txt#given", *arguments, cwd=folder, env=environment)


@pytest.fixture(scope="module")
def made(tmp_path_factory, wheels, shared_home):
    """The package, whose project has gone, and what was said as it was made."""
    project, folder = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("package")
    make_project(project)
    said = make_package(project, wheels, shared_home, "-o", folder / "loud.pyz").stderr
    shutil.rmtree(project)
    return folder / "loud.pyz", said


@pytest.fixture
def package(made):
    write("in.txt", "the cat and a dog\ncat\n")
    return made[0]


def test_it_holds_what_the_job_needs_and_nothing_else(package):
    listing = cli("package", package, "--list").stdout
    files = [line.split()[0] for line in listing.splitlines() if line.endswith("bytes)")]
    assert files == [
        "files/given/extra.txt",
        "helper.py",
        "loud.py",
        "suffix.txt",
        "tables/more.txt",
        "../lists/stop.txt",
    ]
    assert "Job: loud:Loud\n" in listing
    assert "The job's libraries:\n  howdah-test-shout==2.0\n" in listing
    assert "flask" not in listing
    assert "uv==" not in listing


def test_it_records_nothing_of_this_machine(package, wheels):
    with zipfile.ZipFile(package) as outer:
        assert json.loads(outer.read("manifest.json"))["format"] == 1
        assert wheels.parent.name not in outer.read("manifest.json").decode()
        with zipfile.ZipFile(outer.open("archives/howdah-dependencies.zip")) as inner:
            assert [Path(name).name for name in inner.namelist()] == ["METADATA", "WHEEL", "shout.py"]


def test_an_undeclared_import_inside_a_function_is_pointed_out(made):
    assert "imports flask, which is not among its dependencies" in made[1]
    assert "imports shout" not in made[1]


def test_howdah_runs_its_main_job_or_another(package):
    cli("run", package, "in.txt", "main")
    assert text_of("main") == EXPECTED
    assert cli("run", f"{package}:Lengths", "in.txt", "-").stdout == "17\n3\n"


def test_python_alone_runs_it(package, tmp_path, monkeypatch):
    monkeypatch.setenv("HOWDAH_HOME", str(tmp_path / "edge"))
    cli(package, "in.txt", "out", "--workers", "2", command=ONLY_PYTHON)
    assert text_of("out") == EXPECTED
    assert "Loud" in cli(package, "--howdah", "job", "list", command=ONLY_PYTHON).stdout


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_a_librarys_programs_stay_executable_when_it_is_unpacked(package, tmp_path):
    write(tmp_path / "tool", "#!/bin/sh").chmod(0o755)
    write_zip(tmp_path / "tools.zip", {"tool": tmp_path / "tool"})
    with zipfile.ZipFile(package) as whole, zipfile.ZipFile("tools.pyz", "w") as small:
        small.writestr("manifest.json", whole.read("manifest.json"))
        small.write(tmp_path / "tools.zip", "archives/tools.zip")
    Package(Path("tools.pyz")).extract("tools", tmp_path / "by-howdah")
    with zipfile.ZipFile("tools.pyz") as small:
        by_python = Path(package_main.unpacked(small, "tools", "tools-digest"))
    assert [os.access(folder / "tool", os.X_OK) for folder in (tmp_path / "by-howdah", by_python)] == [True, True]


def test_python_alone_submits_it_without_an_index(package, hdfs_home, monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("PATH", "")
    arguments = Path("in.txt").absolute().as_uri(), Path("out").absolute().as_uri(), "--runner", "yarn"
    cli(package, *arguments, "--node-python", sys._base_executable, command=ONLY_PYTHON, timeout=900)
    assert text_of("out") == EXPECTED


def test_another_folder_date_and_cache_give_the_same_bytes(package, tmp_path, wheels):
    make_project(tmp_path / "again")
    for file in (tmp_path / "again").rglob("*"):
        os.utime(file, (10**9, 10**9))
    make_package(tmp_path / "again", wheels, tmp_path / "empty-home")
    assert contents(tmp_path / "again/loud.pyz") == contents(package)
    assert (tmp_path / "again/loud.pyz").read_bytes() == package.read_bytes()


def contents(package):
    with zipfile.ZipFile(package) as archive:
        return {entry.filename: entry.CRC for entry in archive.infolist()}


@pytest.mark.matrix
def test_a_package_for_other_nodes_has_their_libraries_and_still_runs_here(tmp_path, wheels, home, monkeypatch):
    make_project(tmp_path)
    write("in.txt", "the cat and a dog\ncat\n")
    machine = "x86_64" if Node.here().machine == "aarch64" else "aarch64"
    make_package(tmp_path, wheels, home, "--python-version", "3.13", "--platform", f"{machine}-manylinux_2_28")
    with zipfile.ZipFile("loud.pyz") as outer, zipfile.ZipFile(outer.open("archives/howdah-libraries.zip")) as inner:
        assert f"numpy/_core/_multiarray_umath.cpython-313-{machine}-linux-gnu.so" in inner.namelist()
    assert f"is for Python 3.13 on {machine}" in cli("loud.pyz", command=ONLY_PYTHON, status=1).stderr
    assert cli("run", "loud.pyz", "in.txt", "-").stdout == EXPECTED


def test_a_job_that_a_clean_process_cannot_import_is_not_packaged(package):
    write("job.py", "import howdah\nimport click\nclass Job(howdah.Job):\n    def map(self, k, v): yield k, v\n")
    said = cli("package", "job.py", status=1).stderr
    assert 'File "job.py", line 2' in said
    assert "No module named 'click'" in said
    assert not [name for name in os.listdir() if name.endswith(".pyz") or name.startswith(".")]


def test_a_dependency_with_no_wheel_is_explained(wheels, monkeypatch):
    monkeypatch.setenv("UV_FIND_LINKS", str(wheels))
    monkeypatch.setenv("UV_OFFLINE", "1")
    write("pyproject.toml", '[project]\nname = "mine"\ndependencies = ["howdah-test-shout>2"]')
    write("job.py", "import howdah\nclass Job(howdah.Job):\n    def map(self, k, v): yield k, v\n")
    said = cli("package", "job.py", status=1).stderr
    assert "Cannot get the job's libraries for Python" in said
    assert "howdah-test-shout" in said


def test_mistakes_are_explained():
    write("cut.pyz", b"PK\x03\x04")
    assert "cut.pyz is damaged" in cli("run", "cut.pyz", "a", "b", status=2).stderr
    with zipfile.ZipFile("new.pyz", "w") as archive:
        archive.writestr("manifest.json", '{"format": 2}')
    assert "has format 2, and this Howdah reads format 1" in cli("package", "new.pyz", "--list", status=2).stderr
    assert "ends in .pyz" in cli("package", "wordcount", "-o", "job.py", status=2).stderr


def test_a_header_wins_over_the_nearest_pyproject(tmp_path):
    write("pyproject.toml", '[project]\nname = "mine"\ndependencies = ["howdah>=0.1", "b; os_name == \'posix\'"]')
    assert requirements.of_job(write(tmp_path / "deep/job.py", "")) == ['b; os_name == "posix"']
    header = b'\xef\xbb\xbf# /// script\r\n# dependencies = [\r\n#   "a>1",\r\n#\r\n# ]\r\n# ///\r\n'
    assert requirements.of_job(write(tmp_path / "deep/job.py", header)) == ["a>1"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("# dependencies = [", "not valid TOML"),
        ('# dependencies = "a"', "must be a list"),
        ('# dependencies = ["a b"]', "cannot be read"),
        ('# dependencies = ["a"]\n# [tool.uv.sources]\n# a = { index = "ours" }', "takes a from"),
    ],
)
def test_a_bad_header_is_explained(tmp_path, lines, expected):
    with pytest.raises(UsageError, match=expected):
        requirements.of_job(write(tmp_path / "job.py", f"# /// script\n{lines}\n# ///\n"))
