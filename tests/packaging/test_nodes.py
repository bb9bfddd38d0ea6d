"""A bundle, started as a node starts it: unpacked, under a Python that has nothing installed."""

import json
import os
import subprocess
import sys
import tarfile
import textwrap
import venv
import zipfile
from pathlib import Path

import pytest
from support import cli, write

from howdah import packaging
from howdah.conf import Configuration, keys
from howdah.errors import HowdahError, UsageError
from howdah.packaging import Node, Target, probe, requirements, targets

pytestmark = [pytest.mark.usefixtures("home"), pytest.mark.skipif(sys.platform != "linux", reason="nodes run Linux")]

# In place of a runner: `submit` is the client's half, and `main` the node's.
RUNNER = """
import json, pathlib, pickle, sys

def submit(job, python, by_import=False, hand_over=False):
    from howdah import packaging
    from howdah.conf import Configuration
    from howdah.counters import Counters
    from howdah.job.compiler import compile_job
    from howdah.plan import Step, shipping

    conf = Configuration().with_values({"howdah.node.python": python})
    spec = compile_job(job, conf)
    step = Step(spec, "run", 1, conf, 1, spec.output_format, None, 1, Counters())
    if hand_over:  # As to `howdah job wait`, which ships a chain's later steps.
        pathlib.Path("saved").write_bytes(pickle.dumps(shipping.pack(step)))
    data = shipping.ship(step, "3.99") if by_import else None
    bundle = packaging.bundle([spec], packaging.target_for(conf, "test"), conf)
    pathlib.Path("step").write_bytes(data or bundle.ship(step))
    archives = {each.name: str(each.path) for each in bundle.archives}
    pathlib.Path("bundle").write_text(json.dumps([archives, bundle.command("runner:main")]))

def main():
    from howdah.plan.shipping import unship
    from howdah.tasks.failure import user_traceback

    try:
        with unship(sys.stdin.buffer.read()).spec.state.private_copy() as job:
            print(list(job.map(0, "a b")))
    except Exception as error:
        sys.exit(user_traceback(error) or str(error))
"""


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    return str(folder / "bin/python3")


@pytest.fixture
def node(tmp_path, shared_home):
    """Runs what was last submitted, with the client's files gone."""

    def run(status=0):
        archives, command = json.loads((tmp_path / "client/bundle").read_text())
        step = (tmp_path / "client/step").read_bytes()
        (tmp_path / "client").rename(tmp_path / "elsewhere")
        (tmp_path / "node").mkdir()
        for name, path in archives.items():
            unpacked = shared_home / "unpacked" / Path(path).name
            if not unpacked.exists():
                zipfile.ZipFile(path).extractall(unpacked)
            (tmp_path / "node" / name).symlink_to(unpacked)
        environment = {"PATH": os.defpath, "NM_HOST": "worker7"}
        done = subprocess.run(command, input=step, cwd=tmp_path / "node", env=environment, capture_output=True)
        assert done.returncode == status, done.stderr.decode()
        return (done.stderr if status else done.stdout).decode()

    return run


@pytest.fixture
def client(tmp_path, bare_python):
    def run(source, *arguments, python=bare_python, status=0):
        write(tmp_path / "client/runner.py", RUNNER)
        write(tmp_path / "client/job.py", source)
        command = [sys.executable, *(arguments or ["job.py"])]
        return cli(command=command, cwd=tmp_path / "client", env={**os.environ, "PYTHON": python}, status=status).stderr

    return run


def script(body, *, before="", driver="", submit="runner.submit(Mine(), os.environ['PYTHON'])"):
    body = textwrap.indent(textwrap.dedent(body).strip(), " " * 8)
    return (
        f"{textwrap.dedent(before)}\nimport os, howdah, runner\n\nclass Mine(howdah.Job):\n"
        f"    def map(self, offset, line):\n{body}\n\nif __name__ == '__main__':\n    {driver}\n    {submit}\n"
    )


BY_IMPORT = "runner.submit(Mine(), os.environ['PYTHON'], by_import=True)"


def test_helpers_and_dependencies_travel_without_being_listed(client, node, tmp_path, wheels, monkeypatch):
    monkeypatch.setenv("UV_FIND_LINKS", str(wheels))
    write(tmp_path / "client/tools/__init__.py", "")
    write(
        tmp_path / "client/tools/words.py",
        "def split(text):\n    from .deep import inner\n    return inner.split(text)",
    )
    write(
        tmp_path / "client/tools/deep/inner.py", "from ..marks import MARK\nsplit = lambda text: (text + MARK).split()"
    )
    write(tmp_path / "client/tools/marks.py", "MARK = '!'")
    write(tmp_path / "client/tools/unused.py", "")
    header = '# /// script\n# dependencies = ["howdah", "howdah-test-shout<2"]\n# ///'
    body = """
        import importlib.util, polars, shout, sys
        from tools import words
        absent = [n for n in ("click", "flask", "uv", "rich", "tools.unused") if not importlib.util.find_spec(n)]
        yield words.split(shout.shout(line)), shout.VERSION, len(absent)
        yield polars.__version__, sys.flags.hash_randomization, open(polars.__spec__.cached, "rb").read()[4]
    """
    client(script(body, before=header))
    import polars

    unchecked_hash = 1
    assert node() == f"[(['A', 'B!'], '1.0', 5), ('{polars.__version__}', 0, {unchecked_hash})]\n"


def test_a_second_submission_neither_resolves_nor_zips(client, tmp_path, home):
    client(script("yield 1, 1"))
    first = (tmp_path / "client/bundle").read_text()
    no_work = "import subprocess, zipfile; subprocess.run = zipfile.ZipFile = None\n"
    client(script("yield 1, 1"), "-c", no_work + "import runpy; runpy.run_path('job.py', run_name='__main__')")
    assert (tmp_path / "client/bundle").read_text() == first


def test_a_traceback_names_the_users_own_file_and_line(client, node, tmp_path):
    helper = write(tmp_path / "client/helper.py", "def parse(text):\n    return int(text)\n")
    client(script("yield helper.parse(line), 1", before="import helper"))
    said = node(status=1)
    assert f'File "{helper}", line 2, in parse\n    return int(text)' in said
    assert f'File "{helper.with_name("job.py")}", line 6, in map\n    yield helper.parse(line), 1' in said


def test_a_missing_module_is_named_with_its_node(client, node):
    client(script("yield click.style(line), 1", before="import click"))
    assert "The node worker7 has no module click. List its package under `dependencies`" in node(status=1)


def test_a_missing_python_is_named_with_its_node(client, node):
    client(script("yield 1, 1"), python="/no such/it's $python")
    reported = Node.reported_in(node(status=78))
    with pytest.raises(HowdahError, match=r"The node worker7 has no /no such/it's \$python\. .*--node-python"):
        packaging.corrected(reported, Node.here().target, Configuration(), "test")


def test_another_python_imports_the_script_and_never_runs_its_driver(client, node):
    before = """
        import collections, dataclasses, pathlib, pickle
        FACTOR = 1
        Pair = collections.namedtuple("Pair", "a b")
        @dataclasses.dataclass
        class Point:
            x: int
        def scaled(number):
            return number * FACTOR
    """
    body = "yield scaled(2), PLACE.name, pickle.loads(pickle.dumps([Point(1), Pair(1, 2)])), Point.__module__"
    client(
        script(
            body, before=before, driver="print('driver'); FACTOR = 21; PLACE = pathlib.Path('a/b')", submit=BY_IMPORT
        )
    )
    assert node() == "[(42, 'b', [Point(x=1), Pair(a=1, b=2)], '__main__')]\n"


@pytest.mark.parametrize(
    ("source", "arguments", "expected"),
    [
        (script("yield 1, 1", submit=BY_IMPORT), ["-c", "exec(open('job.py').read())"], "defined in a notebook"),
        (script("yield 1, 1", submit="pass") + BY_IMPORT, [], "would start the run again"),
        (script("yield f(), 1", driver="f = lambda: 1", submit=BY_IMPORT), [], "job.py, line 9) cannot be imported"),
    ],
    ids=["notebook", "unguarded", "lambda"],
)
def test_what_another_python_cannot_import_is_refused(client, source, arguments, expected):
    said = client(source, *arguments, status=1)
    assert "The nodes have Python 3.99" in said
    assert expected in said


def test_a_notebook_can_submit_a_job_from_a_file_to_another_python(client, node):
    notebook = "import dataclasses, os, runner\nfrom job import Mine\n@dataclasses.dataclass\nclass Row: x: int\n"
    client(script("yield 1, 2"), "-c", notebook + BY_IMPORT)
    assert node() == "[(1, 2)]\n"


def test_a_process_that_takes_a_run_over_sends_the_scripts_globals(client, node):
    submit = "runner.submit(Mine(), os.environ['PYTHON'], hand_over=True)"
    source = script("yield FACTOR, 1", before="FACTOR = 1", driver="FACTOR = 21", submit=submit)
    client(source)
    step = "shipping.unpack(pickle.load(open('saved', 'rb')))"
    ship = f"import pickle; from howdah.plan import shipping; open('step', 'wb').write(shipping.ship({step}, '3.99'))"
    client(source, "-c", ship)
    assert node() == "[(21, 1)]\n"


def test_a_script_in_a_package_keeps_its_relative_imports(client, node, tmp_path):
    write(tmp_path / "client/app/__init__.py", "")
    write(tmp_path / "client/app/facts.py", "ANSWER = 42")
    write(
        tmp_path / "client/app/main.py", script("yield ANSWER, 1", before="from .facts import ANSWER", submit=BY_IMPORT)
    )
    client("", "-m", "app.main")
    assert node() == "[(42, 1)]\n"


def test_a_helper_from_windows_with_a_standard_modules_name(client, node, tmp_path):
    write(tmp_path / "client/wave.py", "# coding: cp1252\r\nNAME = '''caf\xe9\r\n'''\r\n".encode("cp1252"))
    client(script("import wave\nyield wave.NAME, 1"))
    assert node() == "[('caf\xe9\\n', 1)]\n"


def test_a_notebook_job_brings_its_helpers_to_the_same_python(client, node, tmp_path):
    write(tmp_path / "client/helper.py", "ANSWER = 42")
    client(script("yield helper.ANSWER, runner.__name__", before="import helper"), "-c", "exec(open('job.py').read())")
    assert node() == "[(42, 'runner')]\n"


@pytest.mark.matrix
def test_a_node_with_another_python_corrects_the_target(client, node, tmp_path, other_python, monkeypatch):
    python, version = other_python
    monkeypatch.setenv("PATH", str(Path(python).parent), prepend=os.pathsep)
    source = script("import numpy, sys\nyield sys.version_info[1], os.path.exists(numpy.__spec__.cached)")
    client(source, python=python)
    conf = Configuration().with_values({keys.NODE_PYTHON: python})
    assert packaging.corrected(Node.reported_in(node(status=78)), Node.here().target, conf, "test").python == version
    for used in ("node", "elsewhere"):
        (tmp_path / used).rename(tmp_path / f"old-{used}")
    client(source, python=python)
    assert node() == f"[({version[2:]}, True)]\n"


def test_an_interpreter_archive_travels_as_it_is_and_is_used(tmp_path, bare_python):
    write(tmp_path / "python/bin/python3", '#!/bin/sh\necho "sent $3 $PYTHONHASHSEED"').chmod(0o755)
    with tarfile.open("python.tar.gz", "w:gz") as archive:
        archive.add("python")
    conf = Configuration().with_values({keys.NODE_PYTHON_ARCHIVE: "python.tar.gz"})
    bundle = packaging.bundle([], Node.here().target, conf)
    *_, job, python = bundle.archives
    assert python.path.read_bytes() == Path("python.tar.gz").read_bytes()
    zipfile.ZipFile(job.path).extractall(job.name)
    assert b"\r" not in Path(job.name, "start.sh").read_bytes()
    assert "bin/python3 in python.tar.gz" in cli(command=bundle.command("a:b"), status=78).stderr
    with tarfile.open(python.path) as archive:
        archive.extractall(python.name, filter="data")
    assert cli(command=bundle.command("a:b")).stdout == "sent a:b 0\n"


def test_the_target_is_set_else_learnt_else_this_python():
    conf, arm = Configuration(), Node("worker7", "/usr/bin/python3", "3.13", "linux", "aarch64", "2.26")
    default = packaging.target_for(conf, "one")
    assert default == Node.here().target
    assert packaging.corrected(arm, default, conf, "one") == Target("3.13", "aarch64-manylinux_2_17")
    assert packaging.target_for(conf, "one") == arm.target
    assert packaging.target_for(conf, "two") == default
    assert packaging.target_for(conf.with_values({keys.NODE_PYTHON: "python3.12"}), "one") == default
    with pytest.raises(HowdahError, match=r"worker7 has Python 3\.13 .* remove howdah\.node\.python\.version=3\.12"):
        packaging.corrected(arm, default, conf.with_values({targets.PYTHON_VERSION: "3.12"}), "one")
    with pytest.raises(HowdahError, match=r"worker7, /usr/bin/python3 is Python 3\.6, which is too old"):
        packaging.corrected(arm._replace(python="3.6"), default, conf, "one")
    with pytest.raises(UsageError, match=r"3\.11 or later"):
        packaging.target_for(conf.with_values({targets.PYTHON_VERSION: "3.9"}), "one")


@pytest.mark.parametrize(
    ("glibc", "platform", "fits"),
    [
        ("2.28", "x86_64-manylinux_2_28", True),
        ("2.36", "x86_64-manylinux_2_17", True),
        ("2.17", "x86_64-manylinux_2_28", False),
        ("2.36", "aarch64-manylinux_2_28", False),
        ("", "x86_64-manylinux_2_17", False),
        ("", "x86_64-unknown-linux-musl", True),
        ("2.36", "x86_64-unknown-linux-musl", False),
        ("", "x86_64-pc-windows-msvc", False),
    ],
)
def test_which_libraries_fit_a_node(glibc, platform, fits):
    assert Node("", "", "3.11", "linux", "x86_64", glibc).fits(Target("3.11", platform)) is fits


def test_the_probe_finds_pythons_that_were_not_asked_for(bare_python):
    environment = {"PATH": f"{Path(bare_python).parent}:{os.defpath}", "NM_HOST": "worker7"}
    output = cli(probe.script("python9"), command=["sh", "-c"], env=environment).stdout
    chosen, usable = probe.findings(output, "python9")
    assert chosen == Node("worker7", "python9")
    assert usable[0] == Node.here()._replace(host="worker7", executable=bare_python)


def test_a_node_has_the_library_of_every_codec(client, node):
    body = """
        from howdah.formats.codecs import CODECS
        yield {codec.decompress(codec.compress(b"text"), 9) for codec in CODECS}
    """
    client(script(body))
    assert node() == "[{b'text'}]\n"


def test_a_library_for_older_pythons_keeps_its_condition(monkeypatch):
    declared = ["backports-zstd>=1; python_version < '3.14'", "obstore>=0.12; extra == 's3'"]
    monkeypatch.setattr("importlib.metadata.requires", lambda name: declared)
    wanted = ['backports-zstd>=1; python_version < "3.14"', "obstore>=0.12"]
    assert requirements.of_howdah(["backports-zstd", "obstore"]) == wanted


def test_a_project_file_with_a_comment_that_is_not_utf8_still_gives_its_dependencies(tmp_path):
    write(tmp_path / "pyproject.toml", b'# caf\xe9\n[project]\ndependencies = ["jieba"]\n')
    assert requirements.of_job(write(tmp_path / "job.py", "")) == ["jieba"]
