"""The file browser."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

from flask import Blueprint, request
from werkzeug.wrappers import Response
from werkzeug.wsgi import FileWrapper

from howdah import formats
from howdah.errors import HowdahError, UsageError
from howdah.fs import FileStatus, Uri
from howdah.fs.operations import Operations, inside
from howdah.units import MIB
from howdah.web.areas import Area
from howdah.web.views import Paging, argument, conf, control, link, page

pages = Blueprint("files", __name__, url_prefix="/files")
_FILES_ON_A_PAGE = 200
_PREVIEW_LINES = 200
_PREVIEW_LINE_CHARACTERS = 2000


class Preview(NamedTuple):
    lines: list[str]
    has_more: bool
    problem: str


@pages.get("")
def browse() -> Response:
    area = _area()
    status = _existing(area, area.locate(argument("path")) if argument("path") else area.home())
    names = [name for name in area.path_of(status.uri).split("/") if name]
    trail = [area.root, *(area.root / "/".join(names[:count]) for count in range(1, len(names) + 1))]
    show = partial(page, area=area, status=status, trail=trail, file_link=_linker(area))
    if not status.is_folder:
        return show("file.html", preview=_preview(area, status))
    children = sorted(area.storage.filesystem(status.uri).children(status.uri), key=lambda child: not child.is_folder)
    paging = Paging.asked(_FILES_ON_A_PAGE, len(children))
    has_trash = Operations(area.storage).trash_is_on(status.uri)
    return show("folder.html", children=children[paging.start : paging.stop], paging=paging, has_trash=has_trash)


@pages.get("/download")
def download() -> Response:
    area = _area()
    status = _existing(area, area.locate(argument("path")))
    if status.is_folder:
        raise UsageError(f"{status.uri.display} is a folder. `howdah fs -get` copies a whole one.")
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(status.uri.name, safe='', errors='replace')}",
        "Content-Length": str(status.size),
    }
    chunks = FileWrapper(area.storage.open(status.uri), MIB)
    return Response(chunks, 200, headers, "application/octet-stream", direct_passthrough=True)


@pages.post("/upload")
def upload() -> Response:
    """The body is the file's bytes."""
    area = _area()
    Operations(area.storage).upload(request.stream, _new_child(area))  # type: ignore[arg-type]
    return Response(status=204)


@pages.post("/folder")
def new_folder() -> Response:
    area = _area()
    Operations(area.storage).make_folder(_new_child(area))
    return Response(status=204)


@pages.post("/delete")
def delete() -> Response:
    area = _area()
    uri = area.locate(argument("path"))
    if uri == area.root:
        raise UsageError(f"The browser deletes only what is inside {area.root.display}.")
    Operations(area.storage).remove(uri, recursive=True)
    return Response(status=204)


def _area() -> Area:
    name = argument("run")
    return Area.output_of(control().report(name).run, conf()) if name else Area.hdfs(conf())


def _linker(area: Area) -> Callable[..., str]:
    return lambda uri, *action: link("files", *action, run=area.run and area.run.id, path=area.path_of(uri))


def _existing(area: Area, uri: Uri) -> FileStatus:
    status = Operations(area.storage).existing(uri)
    if status.is_stream:
        raise UsageError(f"{uri.display} is a pipe or a device, not a file.")
    return status


def _new_child(area: Area) -> Uri:
    folder, name = _existing(area, area.locate(argument("path"))), argument("name")
    if name in ("", ".", "..") or "/" in name:
        raise UsageError(f"{name!r} cannot be the name of a file or a folder.")
    uri = area.locate(area.path_of(inside(folder.uri, name)))
    if area.storage.status(uri):
        raise FileExistsError(f"{name} is there already. Delete it first, or use another name.")
    return uri


def _preview(area: Area, status: FileStatus) -> Preview:
    lines, problem = [], ""
    try:
        with closing(formats.preview(formats.InputFile.of(status), formats.ReadContext(area.storage))) as decoded:
            for line in itertools.islice(decoded, _PREVIEW_LINES + 1):
                lines.append(line if len(line) <= _PREVIEW_LINE_CHARACTERS else line[:_PREVIEW_LINE_CHARACTERS] + "…")
    except (HowdahError, OSError) as error:
        problem = str(error)
    return Preview(lines[:_PREVIEW_LINES], len(lines) > _PREVIEW_LINES, problem)
