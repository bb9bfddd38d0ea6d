"""The pages about runs."""

from __future__ import annotations

from flask import Blueprint, request
from werkzeug.exceptions import BadRequest, NotFound
from werkzeug.wrappers import Response

from howdah.history import STATES
from howdah.history.advice import JAVA
from howdah.web import comparison
from howdah.web.pages import run_values
from howdah.web.views import Paging, argument, control, page

pages = Blueprint("runs", __name__)
_RUNS_ON_A_PAGE = 50
_ATTEMPTS_ON_A_PAGE = 200
_CLUSTER_JOBS = 200
_LOG_CHARACTERS = 20_000


@pages.get("/")
def run_list() -> Response:
    history, text = control().history, argument("q").strip()
    state = argument("state") if argument("state") in STATES else None
    paging = Paging.asked(_RUNS_ON_A_PAGE, history.count(state, text))
    runs = history.runs(paging.size, paging.start, state, text)
    return page("runs.html", runs=runs, paging=paging, states=STATES, state=state, text=text)


@pages.get("/cluster")
def cluster() -> Response:
    return page("cluster.html", runs=control().cluster_runs(_CLUSTER_JOBS), manager=control().api.url)


@pages.get("/runs/<name>")
def run(name: str) -> Response:
    report = control().full_report(name)
    return page("run.html", **run_values(report, control().history.logs(report.run.id), _LOG_CHARACTERS))


@pages.get("/runs/<name>/attempts")
def attempts(name: str) -> Response:
    report = control().report(name)
    paging = Paging.asked(_ATTEMPTS_ON_A_PAGE, len(report.attempts))
    return page("attempts.html", run=report.run, attempts=report.attempts[paging.start : paging.stop], paging=paging)


@pages.get("/runs/<name>/attempts/<attempt_id>")
def attempt(name: str, attempt_id: str) -> Response:
    report, history = control().report(name), control().history
    found = next((attempt for attempt in report.attempts if attempt.id == attempt_id), None)
    if found is None or report.run.runner == JAVA:
        raise NotFound(f"The history has no attempt {attempt_id} of {report.run.id}.")
    logs = [entry for entry in history.logs(report.run.id) if entry.attempt == attempt_id]
    counters = history.attempt_counters(report.run.id, attempt_id)
    return page("attempt.html", run=report.run, attempt=found, counters=counters, logs=logs)


@pages.get("/runs/<name>/logs")
def logs(name: str) -> Response:
    run = control().report(name).run
    return page("logs.html", run=run, logs=control().logs(run))


@pages.post("/runs/<name>/kill")
def kill(name: str) -> Response:
    control().kill(control().report(name).run)
    return Response(status=204)


@pages.get("/compare")
def compare() -> Response:
    names = request.args.getlist("run")
    if len(names) != 2:
        raise BadRequest("Tick two runs in the list to compare them.")
    reports = sorted(map(control().full_report, names), key=lambda report: report.run.started)
    figures, differences = comparison.figures(*reports), comparison.differences(*reports)
    return page("compare.html", runs=[report.run for report in reports], figures=figures, differences=differences)
