"""The web services of the ResourceManager, the JobHistory server and the NodeManagers."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import requests

from howdah.conf import Configuration, keys
from howdah.counters import Counters
from howdah.errors import HowdahError, UsageError
from howdah.fs.hdfs_errors import hadoop_user
from howdah.fs.web_services import direct_session

_RM = "yarn.resourcemanager"
_SECONDS = 10, 60  # To connect, and to answer.


class Unreachable(HowdahError):
    """No server answered."""


class Refused(HowdahError):
    """The server wants a login that Howdah cannot give, or has the service turned off."""


class NotFound(HowdahError):
    """The server does not know the application, or has forgotten it."""


class Report(NamedTuple):
    """What the ResourceManager knows of an application."""

    id: str
    name: str
    user: str
    queue: str
    state: str
    final_status: str
    progress: float
    """From 0 to 1."""
    diagnostics: str
    started: float = 0.0
    finished: float | None = None

    @property
    def outcome(self) -> str | None:
        """None until it is "succeeded", "failed" or "killed". A job that failed has the state FINISHED too."""
        if self.state not in ("FINISHED", "FAILED", "KILLED"):
            return None
        return {"SUCCEEDED": "succeeded", "KILLED": "killed"}.get(self.final_status, "failed")


class TaskAttempt(NamedTuple):
    id: str
    state: str
    diagnostics: str
    node: str
    """The NodeManager's web address."""
    container: str


def application_id(name: str) -> str:
    """From an application's id or its job's."""
    if not (match := re.fullmatch(r"(?:application|job)(_\d+_\d+)", name)):
        raise UsageError(f"{name!r} is not a Hadoop id, such as application_1700000000000_0001.")
    return "application" + match[1]


def job_id(name: str) -> str:
    return application_id(name).replace("application", "job")


def resource_manager_urls(conf: Configuration) -> list[str]:
    """More than one if the cluster has standbys."""
    scheme, key, port = "http", f"{_RM}.webapp.address", "8088"
    if conf.get("yarn.http.policy") == "HTTPS_ONLY":
        scheme, key, port = "https", f"{_RM}.webapp.https.address", "8090"
    names = conf.get(f"{_RM}.ha.rm-ids", "").split(",") if conf.flag(f"{_RM}.ha.enabled") else [""]
    urls = []
    for suffix in (name.strip() and f".{name.strip()}" for name in names):
        sources = [key + suffix, f"{_RM}.hostname{suffix}", keys.RESOURCE_MANAGER + suffix, keys.JOB_TRACKER]
        known = [name for name in sources if _host(conf.get(name, "")) not in ("", "0.0.0.0", "local", "yarn")]
        if known:
            web_port = re.search(r":(\d+)$", conf.get(key + suffix, "").strip())
            urls.append(f"{scheme}://{_host(conf[max(known, key=conf.layer)])}:{web_port[1] if web_port else port}")
    if not urls:
        raise UsageError(
            "No setting says where the cluster is. Name it once with `howdah cluster add NAME http://HOST:8088` and "
            "add --cluster NAME, or set HADOOP_CONF_DIR to a folder with its yarn-site.xml."
        )
    return list(dict.fromkeys(urls))


class YarnApi:
    """Methods take an application's id or its job's. Nothing is asked of the cluster before the first call."""

    def __init__(self, conf: Configuration, user: str | None = None) -> None:
        self.user = user or hadoop_user()
        self._urls = resource_manager_urls(conf)
        self._scheme = self.url.partition(":")[0]
        secure = ".https" if conf.get("mapreduce.jobhistory.http.policy") == "HTTPS_ONLY" else ""
        address = conf.get(f"mapreduce.jobhistory.webapp{secure}.address", f"0.0.0.0:{19890 if secure else 19888}")
        address = address.strip().replace("0.0.0.0", _host(self.url.partition("//")[2]))
        self.history_url = f"{'https' if secure else 'http'}://{address}"
        self._http = direct_session()
        self._http.params = {"user.name": self.user}
        self._http.headers.update({"Accept": "application/json", "X-XSRF-HEADER": "howdah"})

    @property
    def url(self) -> str:
        """Of the ResourceManager that last answered."""
        return self._urls[0]

    def info(self) -> dict[str, Any]:
        return dict(self._manager("GET", "info")["clusterInfo"])

    def metrics(self) -> dict[str, Any]:
        """Such as `availableMB`, `totalMB`, `totalVirtualCores`, `activeNodes` and `unhealthyNodes`."""
        return dict(self._manager("GET", "metrics")["clusterMetrics"])

    def applications(self, limit: int = 100, **filters: str) -> list[Report]:
        """The latest first. The filters are the ResourceManager's, such as `user` and `states`."""
        found = _items(self._manager("GET", "apps", params=filters), "apps", "app")
        return sorted(map(_report, found), key=lambda report: report.started, reverse=True)[:limit]

    def report(self, application: str) -> Report:
        return _report(self._manager("GET", f"apps/{application_id(application)}")["app"])

    def new_application(self) -> str:
        return str(self._manager("POST", "apps/new-application")["application-id"])

    def submit(self, context: bytes) -> None:
        """`context` is an application-submission-context in XML, which every version of Hadoop reads alike."""
        self._manager("POST", "apps", data=context, headers={"Content-Type": "application/xml"})

    def kill(self, application: str, reason: str = "") -> None:
        """Only asks: the report says when the application has ended."""
        body = {"state": "KILLED", **({"diagnostics": reason} if reason else {})}
        self._manager("PUT", f"apps/{application_id(application)}/state", json=body)

    def job(self, application: str) -> dict[str, Any]:
        """Such as `state`, `mapProgress`, `mapsTotal` and `mapsCompleted`, of a running or finished job."""
        return dict(self._job(application, "")["job"])

    def counters(self, application: str) -> Counters:
        """Under Hadoop's own names, such as MAP_INPUT_RECORDS. A job that failed has none."""
        groups = _items(self._job(application, "/counters"), "jobCounters", "counterGroup")
        return _counters(groups, "totalCounterValue")

    def tasks(self, application: str) -> list[dict[str, Any]]:
        return _items(self._job(application, "/tasks"), "tasks", "task")

    def task_counters(self, application: str, task: str) -> Counters:
        found = self._job(application, f"/tasks/{task}/counters")
        return _counters(_items(found, "jobTaskCounters", "taskCounterGroup"), "value")

    def job_conf(self, application: str) -> dict[str, str]:
        found = _items(self._job(application, "/conf"), "conf", "property")
        return {setting["name"]: setting.get("value", "") for setting in found}

    def attempts(self, application: str, task: str) -> list[TaskAttempt]:
        found = _items(self._job(application, f"/tasks/{task}/attempts"), "taskAttempts", "taskAttempt")
        fields = "id", "state", "diagnostics", "nodeHttpAddress", "assignedContainerId"
        return sorted(TaskAttempt._make(attempt.get(field) or "" for field in fields) for attempt in found)

    def log(self, attempt: TaskAttempt, name: str = "stderr", tail_bytes: int = 16384) -> str:
        """The end of one of an attempt's logs: from its node, or from JobHistory once logs are aggregated."""
        options: dict[str, Any] = {"params": {"size": -tail_bytes}, "headers": {"Accept": "*/*"}}
        try:
            url = f"{self._scheme}://{attempt.node}/ws/v1/node/containers/{attempt.container}/logs/{name}"
            response = self._call("GET", url, **options)
        except HowdahError:
            url = f"{self.history_url}/ws/v1/history/containerlogs/{attempt.container}/{name}"
            response = self._call("GET", url, **options)
        text = response.content.decode(errors="replace").partition("LogContents:\n")[2]
        return text.rpartition("End of LogType:")[0].rstrip()

    def links(self, application: str) -> dict[str, str]:
        """Hadoop's own pages, by the server's name."""
        return {
            "ResourceManager": f"{self.url}/cluster/app/{application_id(application)}",
            "JobHistory": f"{self.history_url}/jobhistory/job/{job_id(application)}",
        }

    def _job(self, application: str, path: str) -> Any:
        """The job's application master answers while it runs, and JobHistory afterwards."""
        path = f"mapreduce/jobs/{job_id(application)}{path}"
        try:
            url = f"{self.url}/proxy/{application_id(application)}/ws/v1/{path}"
            return self._json("GET", url, allow_redirects=False)
        except HowdahError:
            return self._json("GET", f"{self.history_url}/ws/v1/history/{path}")

    def _manager(self, method: str, path: str, **options: Any) -> Any:
        problems = []
        for _ in range(len(self._urls)):
            try:
                return self._json(method, f"{self.url}/ws/v1/cluster/{path}", **options)
            except Unreachable as error:
                problems.append(str(error))
                self._urls.append(self._urls.pop(0))
        raise Unreachable(f"Cannot reach the ResourceManager. {' '.join(problems)}")

    def _json(self, method: str, url: str, **options: Any) -> Any:
        response = self._call(method, url, **options)
        try:
            return response.json() if response.content else None
        except ValueError:
            raise Unreachable(f"{_server(url)} answers, but not as that Hadoop service does.") from None

    def _call(self, method: str, url: str, **options: Any) -> requests.Response:
        try:
            response = self._http.request(method, url, timeout=_SECONDS, **options)
        except requests.RequestException as error:
            cause = re.search(r"\[(?:Errno -?\d+|WinError \d+|SSL: \w+)\] ([^'\"()]+)", str(error))
            raise Unreachable(f"{_server(url)}: {cause[1].strip() if cause else type(error).__name__}.") from None
        status = response.status_code
        if status < 300:
            return response
        try:
            detail = response.json()["RemoteException"]["message"]
        except (ValueError, KeyError, TypeError):
            detail = " ".join(re.sub(r"<[^>]*>", " ", response.text[:2000]).split())[:300]
        kinds = {400: HowdahError, 401: Refused, 403: Refused, 404: NotFound}
        raise kinds.get(status, Unreachable)(f"{_server(url)} answered {status} {response.reason}: {detail}")


def _host(address: str) -> str:
    return re.sub(r":\d+$", "", address.strip())


def _server(url: str) -> str:
    return "/".join(url.split("/")[:3])


def _items(found: Any, *names: str) -> list[Any]:
    """Hadoop leaves out an empty list, and some versions give a list of one as the item itself."""
    for name in names:
        found = (found or {}).get(name)
    return found if isinstance(found, list) else [found] if found else []


def _counters(groups: list[Any], field: str) -> Counters:
    return Counters(
        {
            group["counterGroupName"]: {counter["name"]: int(counter[field]) for counter in _items(group, "counter")}
            for group in groups
        }
    )


def _report(app: dict[str, Any]) -> Report:
    return Report(
        app["id"],
        app["name"],
        app["user"],
        app.get("queue", ""),
        app["state"],
        app["finalStatus"],
        float(app["progress"]) / 100,
        (app.get("diagnostics") or "").strip(),
        int(app["startedTime"]) / 1000,
        int(app["finishedTime"]) / 1000 or None,
    )
