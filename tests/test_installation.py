"""Howdah works when installed outside the checkout, with only its declared dependencies."""

import os
import sys

import pytest
from services import require
from support import ROOT, cli, text_of, write

UV = [sys.executable, "-m", "uv", "--quiet"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_copy_counts_words(source, tmp_path):
    if source == "wheel":
        cli("build", "--wheel", "--out-dir", tmp_path, ROOT, command=UV)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        require((ROOT / ".git").exists(), "this is not a git checkout")
        requirement = f"howdah @ git+{ROOT.as_uri()}"
    cli("venv", "--python", sys.executable, tmp_path / "venv", command=UV)
    cli("pip", "install", "--python", tmp_path / "venv", requirement, command=UV)
    write(tmp_path / "in", "b a b\n")
    howdah = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin") / "howdah"
    cli("run", "wordcount", "in", "out", command=[howdah], cwd=tmp_path)
    assert text_of(tmp_path / "out") == "a\t1\nb\t2\n"
