"""A new project, under debugpy, through the project's own run configurations."""

import json
import shlex
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import cli, text_of, write
from terminals import Ide

IN_MAP, IN_REDUCE = 9, 12


@pytest.fixture
def project(here, tmp_path, monkeypatch):
    here("new", "city-sales")
    monkeypatch.chdir(tmp_path / "city-sales")
    monkeypatch.delenv("PYTHONHASHSEED")
    return Path.cwd()


def configuration(name):
    text = Path(".vscode/launch.json").read_text().replace("${workspaceFolder}", Path.cwd().as_posix())
    return next(each for each in json.loads(text)["configurations"] if each["name"].startswith(name))


def test_breakpoints_in_map_and_reduce_hit_with_no_flag(project):
    job = project / "job.py"
    with Ide(configuration("Run"), {job: [IN_MAP]}) as ide:
        assert ide.stop("line") == ("breakpoint", "map", "'Oslo,120'")
        ide.break_at(job, [IN_REDUCE])
        ide.resume()
        assert ide.stop("city")[:2] == ("breakpoint", "reduce")
        ide.break_at(job, [])
        ide.resume()
        assert ide.status() == 0
    assert text_of("out") == "Lima\t95\nOslo\t200\nPune\t45\n"


def test_a_replay_stops_only_on_the_record_and_then_where_it_raises(project):
    write("data/sales.txt", "Oslo,1\nLima,2\nPune,n/a\n")
    cli("run", "job.py", "data/sales.txt", "out", status=1)
    with Ide(configuration("Replay"), {project / "job.py": [IN_MAP]}) as ide:
        assert ide.stop("line") == ("breakpoint", "map", "'Pune,n/a'")
        ide.resume()
        assert ide.stop("amount") == ("exception", "map", "'n/a'")


def test_the_project_runs_and_passes_its_tests_and_pycharm_s_configurations_match(project, here):
    assert "3 passed" in cli("-q", command=[sys.executable, "-m", "pytest"]).stdout
    for file in project.glob(".run/*.run.xml"):
        found = ElementTree.parse(file).find("configuration")
        options = {option.get("name"): option.get("value") for option in found.iter("option")}
        assert shlex.split(options["PARAMETERS"]) == configuration(found.get("name"))["args"]
    assert len(list(project.glob(".run/*"))) == 2
    assert "exists already" in here("new", project, status=2).err


@pytest.mark.parametrize("name", ["2024 report", "none", "统计"])
def test_any_name_gives_a_job_that_runs(here, name):
    here("new", name)
    assert "one answer" in here("check", f"{name}/job.py", f"{name}/data/sales.txt").out
