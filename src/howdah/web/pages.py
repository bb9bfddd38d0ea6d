"""Templates, which serve both the live pages and a report in one file."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Sequence
from importlib import resources

import jinja2
from markupsafe import Markup

from howdah.counters import FRAMEWORK, HADOOP_GROUPS, Counters
from howdah.errors import printable
from howdah.history import AttemptRecord, LogEntry
from howdah.history.report import Report, format_time, percent, progress_of
from howdah.history.resources import format_seconds
from howdah.units import format_size
from howdah.web import charts

_NOTABLE_ATTEMPTS = 8


def _text(value: object) -> object:
    """A browser hides control characters, which are just what someone reading a bad record needs to see."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _grouped(counters: Counters) -> list[tuple[str, list[str]]]:
    """The job's own first. The longest of Hadoop's goes last, where it fills a column of its own."""
    return sorted(counters.in_order(), key=lambda group: (group[0] in HADOOP_GROUPS, group[0] == FRAMEWORK))


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_text,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(
    number=lambda number: "–" if number is None else f"{number:,}",
    size=lambda size: "–" if size is None else format_size(size),
    seconds=format_seconds,
    time=format_time,
    percent=percent,
    progress=progress_of,
    grouped=_grouped,
)


def compile_templates() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(template: str, **values: object) -> bytes:
    return _templates.get_template(template).render(values).encode(errors="backslashreplace")


def run_values(report: Report, logs: Sequence[LogEntry], log_characters: int) -> dict[str, object]:
    """All that run.html needs."""
    return {
        "report": report,
        "run": report.run,
        "timeline": charts.timeline(report.run, report.attempts),
        "partitions": charts.partitions(report.run, report.attempts),
        "notable": sorted(report.attempts, key=_notability)[:_NOTABLE_ATTEMPTS],
        "logs": log_end(logs, log_characters),
    }


def log_end(logs: Sequence[LogEntry], characters: int) -> list[LogEntry]:
    first = logs[-1].position - characters if logs else 0
    return [entry._replace(text=entry.text[max(0, first - entry.start) :]) for entry in logs if entry.position > first]


def standalone_report(report: Report, logs: Sequence[LogEntry]) -> bytes:
    """It holds no script, and may load nothing."""
    style = (resources.files(__package__) / "static" / "style.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    values = run_values(report, logs, logs[-1].position if logs else 0)
    return render("run.html", link=None, style=Markup(style), style_digest=digest, **values)


def _notability(attempt: AttemptRecord) -> tuple[bool, bool, float]:
    return attempt.state != "failed", attempt.state != "running", -attempt.seconds
