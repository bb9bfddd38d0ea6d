"""Running a mapper, combiner or reducer: bytes in, runs of lines out, and its reports on standard error."""

from __future__ import annotations

import contextlib
import errno
import os
import queue
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Mapping
from io import BufferedReader
from typing import IO, Any, cast

from howdah.conf import keys
from howdah.errors import HowdahError, UsageError, printable
from howdah.formats.endings import LINE_ENDS
from howdah.streaming.lines import Lines, with_line_feeds
from howdah.tasks.context import TaskContext
from howdah.units import KIB, MIB, format_size

REPORTER_PREFIX = "stream.stderr.reporter.prefix"
EXIT_IS_FAILURE = "stream.non.zero.exit.is.failure"
CHUNK_BYTES = MIB
_PIPE_BYTES = 256 * KIB
_WORD = re.compile(r""""([^"]*)"|'([^']*)'|([^ "']+)|(["'])""")
_COUNTER = re.compile(r"counter:([^,]*),([^,]*),([+-]?[0-9]{1,19})")
_SECONDS_TO_STOP = 5
_STATUS_SECONDS = 3
_LINES_KEPT = 40
_LONGEST_LINE_KEPT = 1000


class ProgramError(HowdahError):
    """A mapper, combiner or reducer could not start, or failed."""


def split_command(command: str) -> list[str]:
    """As Streaming does: at spaces and quotes, with no escapes and no shell."""
    words = list(_WORD.finditer(command))
    if any(word[4] for word in words):
        raise UsageError(f"The command has a quote that is not closed: {command}")
    if not words:
        raise UsageError("A mapper, combiner or reducer is an empty command.")
    return [word[word.lastindex or 0] for word in words]


def find_program(name: str, path: str | None = None) -> str | None:
    """In the working folder, and then on the PATH."""
    return os.path.abspath(name) if os.path.isfile(name) else shutil.which(name, path=path)


class Program:
    """One thread feeds it and two drain it, so no pipe can block another. Their queue bounds what is held."""

    def __init__(self, role: str, command: str, environment: Mapping[str, str], context: TaskContext) -> None:
        self._name = f"The {role} `{command}`"
        self._words = split_command(command)
        self._environment = environment
        self._context = context
        self._reports = _Reports(context)
        self._events: queue.Queue[tuple[str, Any]] = queue.Queue(2)
        self._running = 0

    def run(self, chunks: Iterable[bytes]) -> Generator[Lines, None, None]:
        """`chunks` is read in another thread. Close the iterator to stop the program."""
        process = self._start()
        try:
            self._in_thread(process, self._feed, process.stdin, chunks)
            self._in_thread(process, self._drain_output, process.stdout)
            self._in_thread(process, self._drain_errors, process.stderr)
            while self._running:
                kind, content = self._events.get()
                if kind == "output":
                    yield Lines(content)
                elif kind == "errors":
                    self._reports.add(content)
                else:
                    self._running -= 1
                    if content:
                        raise content
            process.wait()
        finally:
            self._stop(process)
        if process.returncode and self._context.step.conf.flag(EXIT_IS_FAILURE, True):
            raise ProgramError(f"{self._name} {_ending(process.returncode)}. {self._reports.last_words()}")

    def _start(self) -> subprocess.Popen[bytes]:
        program = find_program(self._words[0], self._environment.get("PATH"))
        if program is None:
            raise ProgramError(f"{self._name} cannot start: {self._words[0]} is not among -files or on the PATH.")
        if os.path.dirname(program) == os.getcwd() and self._context.step.spec.side_files:
            os.chmod(program, 0o700)  # The task's own copy. Hadoop makes shipped files executable too.
        try:
            try:
                return self._popen(program)
            except OSError as error:
                if error.errno != errno.ENOEXEC or os.name != "posix":
                    raise
                return self._popen("/bin/sh", program)  # As Java does, for a script with no #! line.
        except OSError as error:
            advice = {
                errno.ENOENT: " Its #! line names no program, or ends with a Windows line ending.",
                errno.EACCES: " Make it executable, or name its interpreter too.",
            }
            raise ProgramError(
                f"{self._name} cannot start: {error.strerror}.{advice.get(error.errno or 0, '')}"
            ) from None

    def _popen(self, *program: str) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        words = [*program, *self._words[1:]]
        process = subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, env=self._environment)
        if sys.platform == "linux":
            import fcntl

            for stream in filter(None, (process.stdin, process.stdout)):
                with contextlib.suppress(PermissionError):  # Each user has a quota of pipe memory.
                    fcntl.fcntl(stream, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        return process

    def _stop(self, process: subprocess.Popen[bytes]) -> None:
        _kill(process)
        with contextlib.suppress(queue.Empty):  # A process that has lost its parent may hold a pipe open for ever.
            while self._running:
                self._running -= self._events.get(timeout=_SECONDS_TO_STOP)[0] == "end"
        process.wait()

    def _in_thread(
        self, process: subprocess.Popen[bytes], work: Callable[..., None], stream: IO[bytes] | None, *arguments: object
    ) -> None:
        def run() -> None:
            failure = None
            try:
                work(stream, *arguments)
            except BaseException as error:
                failure = error
                _kill(process)  # Before its pipe closes, which it would take for an ordinary end.
            with contextlib.suppress(OSError):  # Closing writes what is buffered, which the program may not want.
                cast(IO[bytes], stream).close()
            self._events.put(("end", failure))

        threading.Thread(target=run, name="howdah streaming", daemon=True).start()
        self._running += 1

    def _feed(self, stream: IO[bytes], chunks: Iterable[bytes]) -> None:
        for chunk in chunks:
            try:
                stream.write(chunk)
            except OSError:  # It wants no more, as with `head`. Its exit status says whether that is a failure.
                return

    def _drain_output(self, stream: IO[bytes]) -> None:
        longest, pending = self._context.step.conf.size(keys.MAX_RECORD_BYTES), b""
        while data := stream.read(max(CHUNK_BYTES, len(pending))):
            pending += data
            if cut := LINE_ENDS.last(pending):
                self._events.put(("output", with_line_feeds(pending[:cut])))
                pending = pending[cut:]
            if len(pending) > longest:
                raise ProgramError(
                    f"{self._name} wrote a line longer than {format_size(longest)}. "
                    "If it ends its lines and they are that long, raise --max-record-size."
                )
        if pending:
            self._events.put(("output", with_line_feeds(pending)))

    def _drain_errors(self, stream: BufferedReader) -> None:
        while data := stream.read1(64 * KIB):
            self._events.put(("errors", data if data.endswith(b"\n") else data + stream.readline(64 * KIB)))


class _Reports:
    """A program's standard error: counters, statuses, and the rest, which is the task's log."""

    def __init__(self, context: TaskContext) -> None:
        self._context = context
        self._prefix = context.step.conf.get(REPORTER_PREFIX, "reporter:")
        self._last_lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self._status = ""
        self._next_status_time = 0.0

    def add(self, data: bytes) -> None:
        lines = with_line_feeds(data).decode(errors="replace").split("\n")[:-1]
        reports = Counter(line for line in lines if line.startswith(self._prefix))
        understood = {line for line, times in reports.items() if self._count(line.removeprefix(self._prefix), times)}
        logged = []
        for line in lines:
            if line.startswith(f"{self._prefix}status:"):
                self._status = line.removeprefix(f"{self._prefix}status:").strip()[:_LONGEST_LINE_KEPT]
                if time.monotonic() >= self._next_status_time:
                    self._next_status_time = time.monotonic() + _STATUS_SECONDS
                    sys.stderr.write(f"{self._context.info.id}: {printable(self._status)}\n")
            elif line not in understood:
                logged.append(line)
        if logged:
            self._last_lines.extend(line[:_LONGEST_LINE_KEPT] for line in logged)
            sys.stderr.write(printable("\n".join(logged)) + "\n")

    def last_words(self) -> str:
        status = f"Its last status was: {self._status}\n" if self._status else ""
        if not self._last_lines:
            return status + "It wrote no error message."
        return status + "\n  ".join(["Its standard error ends:", *self._last_lines])

    def _count(self, report: str, times: int) -> bool:
        if found := _COUNTER.fullmatch(report.strip()):
            self._context.count(found[1].strip(), found[2], int(found[3]) * times)
        return bool(found)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With all that it has started."""
    if process.returncode is None:
        import psutil

        with contextlib.suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            for member in [parent, *parent.children(recursive=True)]:
                with contextlib.suppress(psutil.Error):
                    member.kill()


def _ending(status: int) -> str:
    return (
        f"exited with status {status}"
        if status > 0
        else f"was killed by signal {-status} ({signal.strsignal(-status)})"
    )
