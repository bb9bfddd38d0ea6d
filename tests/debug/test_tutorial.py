"""The tutorial's own commands and edits, typed into a shell at a terminal."""

import os
import re
import sys
from pathlib import Path

from support import ROOT
from terminals import terminal

PAGE = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
SHELL_PROMPT = "ready> "


def follow(text, screen):
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            replace_method(block)
            continue
        steps = re.findall(r"(?m)^(\$|\(Pdb\)) (.*)\n((?:(?!\$ |\(Pdb\) ).*\n)*)", block)
        for (_, typed, expected), (following, *_) in zip(steps, [*steps[1:], ("$",)], strict=True):
            screen.sendline(typed)
            shown = screen.until_prompt(SHELL_PROMPT if following == "$" else "(Pdb) ")
            pattern = ".*".join(map(re.escape, re.split(r"\.\.\.|\n", expected)))
            assert re.search(pattern, shown, re.DOTALL), f"{typed}\n{shown}"
            assert "Error" not in shown or re.search("Error|Pdb|failed", block), shown


def replace_method(source):
    job, name = Path("sales/job.py"), re.search(r"def (\w+)", source)[1]
    text, count = re.subn(rf"    def {name}\(.*\n(?:        .*\n)+", lambda _: source, job.read_text())
    assert count == 1
    job.write_text(text)


def follow_in_a_shell(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
    monkeypatch.setenv("PS1", SHELL_PROMPT)
    with terminal("/bin/sh", timeout=900) as screen:
        screen.until_prompt(SHELL_PROMPT)
        follow(text, screen)


def test_as_far_as_the_package(tmp_path, monkeypatch):
    follow_in_a_shell(PAGE.partition("## Package it")[0], tmp_path, monkeypatch)


def test_to_the_cluster(tmp_path, monkeypatch, cluster, yarn_home):
    monkeypatch.delenv("HADOOP_CONF_DIR")
    monkeypatch.setenv("RESOURCE_MANAGER", cluster.resourcemanager_url)
    monkeypatch.setenv("FOLDER", yarn_home)
    start, rest = PAGE.partition("## Meet a bug")[0], PAGE.partition("## Package it")[2]
    follow_in_a_shell(start + rest, tmp_path, monkeypatch)
