"""What the pages' functions share: the request's history and arguments, links, and responses."""

from __future__ import annotations

from typing import NamedTuple
from urllib.parse import parse_qs, quote, urlencode

from flask import current_app, g, request
from werkzeug.exceptions import BadRequest
from werkzeug.wrappers import Response

from howdah.conf import Configuration
from howdah.driver.control import Control
from howdah.errors import printable
from howdah.history import History
from howdah.history.schema import storable
from howdah.web.pages import render

CONF = "HOWDAH_CONF"


class Paging(NamedTuple):
    number: int
    size: int
    total: int

    @classmethod
    def asked(cls, size: int, total: int) -> Paging:
        number = argument("page") or "1"
        if not (number.isascii() and number.isdigit() and len(number) < 10):
            raise BadRequest("The page must be a number.")
        return cls(max(1, min(int(number), -(-total // size))), size, total)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def stop(self) -> int:
        return min(self.total, self.start + self.size)

    def link(self, number: int) -> str:
        return "?" + _query({**{name: values[0] for name, values in _arguments().items()}, "page": number})


def conf() -> Configuration:
    configuration: Configuration = current_app.config[CONF]
    return configuration


def control() -> Control:
    if "control" not in g:
        g.control = Control(History(), conf())
    held: Control = g.control
    return held


def close_history(_: BaseException | None) -> None:
    if "control" in g:
        g.pop("control").history.close()


def argument(name: str) -> str:
    return _arguments().get(name, [""])[0]


def link(*parts: str, **query: object) -> str:
    path = "/".join([request.script_root, *(quote(part, safe="") for part in parts)]) + ("" if parts else "/")
    return f"{path}?{_query(query)}".removesuffix("?")


def page(template: str, status: int = 200, /, **values: object) -> Response:
    return Response(render(template, link=link, **values), status, mimetype="text/html")


def problem(message: str, status: int) -> Response:
    if request.method == "GET":
        return page("problem.html", status, message=message)
    return Response(storable(printable(message)), status, mimetype="text/plain")


def _arguments() -> dict[str, list[str]]:
    """Flask's own would garble a file name that is not UTF-8."""
    return parse_qs(request.query_string.decode(errors="surrogateescape"), errors="surrogateescape")


def _query(values: dict[str, object]) -> str:
    return urlencode({name: value for name, value in values.items() if value}, errors="surrogateescape", safe="/")
