"""The web application, and the server that keeps it to one person on one machine."""

from __future__ import annotations

import hmac
import logging
import secrets
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlsplit

import waitress.server
from flask import Flask
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Request, Response

from howdah.conf import Configuration
from howdah.errors import HowdahError, UsageError
from howdah.history import UnknownRun
from howdah.runners.yarn.rest import NotFound
from howdah.units import MIB
from howdah.web import files, pages, runs, views

if TYPE_CHECKING:
    from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",  # Links to Hadoop's pages must not carry the token there.
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_STATUSES = [
    ((UnknownRun, NotFound, FileNotFoundError), 404),
    (PermissionError, 403),
    (FileExistsError, 409),
    (UsageError, 400),
]


class Server:
    def __init__(self, conf: Configuration, port: int = 0) -> None:
        pages.compile_templates()  # So that the first page is as quick as the rest.
        token = secrets.token_urlsafe(24)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        try:
            server = waitress.server.create_server(
                _guarded(application(conf), token),
                host="127.0.0.1",
                port=port,
                threads=8,
                max_request_body_size=sys.maxsize,
                recv_bytes=MIB,
            )
        except OSError as error:
            raise UsageError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None
        self._server = cast("Any", server)
        self.url = f"http://127.0.0.1:{self._server.effective_port}/{token}/"

    def run(self) -> None:
        self._server.run()


def application(conf: Configuration) -> Flask:
    app = Flask(__name__)
    app.config[views.CONF] = conf
    app.register_blueprint(runs.pages)
    app.register_blueprint(files.pages)
    app.teardown_request(views.close_history)
    for kind in (HowdahError, OSError, HTTPException):
        app.register_error_handler(kind, _explain)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    return app


def _explain(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return views.problem(error.description or error.name, error.code or 500)
    return views.problem(str(error), next((status for kind, status in _STATUSES if isinstance(error, kind)), 503))  # type: ignore[arg-type]


def _guarded(app: WSGIApplication, token: str) -> WSGIApplication:
    """The token starts every path. A cookie would be sent to every other port of this machine too."""

    def guard(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        given, _, path = environ["PATH_INFO"].removeprefix("/").partition("/")
        if refusal := _refusal(Request(environ), hmac.compare_digest(given.encode(), token.encode())):
            return Response(refusal + "\n", 403, _HEADERS, "text/plain")(environ, start_response)
        return app({**environ, "SCRIPT_NAME": f"/{token}", "PATH_INFO": f"/{path}"}, start_response)

    return guard


def _refusal(request: Request, has_token: bool) -> str | None:
    host = request.headers.get("Host", "")
    try:
        is_loopback = urlsplit(f"//{host}").hostname in _LOOPBACK_NAMES  # Any port, for the sake of `ssh -L`.
    except ValueError:
        is_loopback = False
    if not is_loopback:
        return "Howdah answers only as 127.0.0.1 or localhost."
    if not has_token:
        return "This address lacks the token. Open the whole address that `howdah ui` printed."
    if request.origin != f"http://{host}" and (request.origin or request.method not in ("GET", "HEAD")):
        return "Howdah answers only its own pages."
    return None
