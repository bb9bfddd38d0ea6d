"""`howdah new`. The project's files are in project/, where `dot.` starts a hidden name and `.in` ends every name."""

from __future__ import annotations

import html
import keyword
import re
import shlex
from collections.abc import Iterator
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path

import click

from howdah.cli.reporting import say
from howdah.errors import UsageError


@click.command("new", context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("name")
def command(name: str) -> None:
    """Write a project in the new folder NAME: a job, its test, sample input, and VS Code and PyCharm configurations."""
    folder = Path(name)
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise UsageError(f"{name} exists already. Name a new folder, or an empty one.")
    words = re.findall(r"[A-Za-z0-9]+", folder.resolve().name)
    job = "".join(word[0].upper() + word[1:] for word in words)
    job = job if job.isidentifier() and not keyword.iskeyword(job) else f"Job{job}"
    for path, text in _templates(resources.files("howdah.cli") / "project", folder):
        path.parent.mkdir(parents=True, exist_ok=True)
        text = text.replace("@JOB@", job).replace("@PROJECT@", "-".join(words).lower() or "job")
        path.write_text(text.replace("@FOLDER@", html.escape(folder.resolve().name)), encoding="utf-8")
    commands = [f"cd {shlex.quote(name)}", "howdah run job.py data/sales.txt -", "pytest"]
    say("\n  ".join([f"Wrote the project {name}. Next:", *commands]))


def _templates(source: Traversable, target: Path) -> Iterator[tuple[Path, str]]:
    for entry in source.iterdir():
        path = target / re.sub(r"^dot(?=\.)|\.in$", "", entry.name)
        if entry.is_dir():
            yield from _templates(entry, path)
        else:
            yield path, entry.read_text(encoding="utf-8")
