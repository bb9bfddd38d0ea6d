"""The SparkContext of a run: the process's own if it has one, or else one that starts while the run is planned."""

from __future__ import annotations

import contextlib
import importlib.util
import logging
import os
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, TypeVar

from howdah.conf import Configuration, keys
from howdah.errors import HowdahError, UsageError

T = TypeVar("T")

MASTER = "spark.master"
# Spark's JVMs only carry blocks, so the optimising compiler and the verifier would cost more than they save.
_QUICK_JVM = (
    "-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1 -XX:MetaspaceSize=128m "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
_EXECUTOR_OPTIONS = "spark.executor.extraJavaOptions"
_DEFAULTS = {"spark.ui.enabled": "false", "spark.locality.wait": "0", "spark.python.task.killTimeout": "0s"}
_CONNECT_SECONDS = 5
_STOP_SECONDS = 30


def in_background(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's, this thread never holds up the process's exit."""

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    future: Future[T] = Future()
    threading.Thread(target=run, name="howdah spark", daemon=True).start()
    return future


def first_cause(error: BaseException | str) -> str:
    """What a Java exception says, without its class and its frames."""
    said = re.search(r"\b[\w.]+(?:Exception|Error): (.+)", str(error))
    return said[1].strip() if said else str(error).strip()[-1000:]


class Session:
    """Making one checks that PySpark and the master are there."""

    def __init__(self, conf: Configuration, scratch: str) -> None:
        if not importlib.util.find_spec("pyspark"):
            raise UsageError("The spark runner needs PySpark. Install it with: pip install 'howdah[spark]'")
        self._conf, self._log = conf, Path(scratch, "spark.log")
        self._gateway: Future[Any] | None = None
        if borrowed := _active_context():
            self.master, self.python = borrowed.master, conf.get(keys.NODE_PYTHON, borrowed.pythonExec)
            if conf.get(MASTER, self.master) != self.master:
                raise UsageError(f"This process already uses Spark at {self.master}, and not {conf.describe(MASTER)}.")
            self._context = in_background(lambda: borrowed)
            return
        if not conf.get(MASTER):
            raise UsageError("The spark runner needs a master, as in --master spark://HOST:7077.")
        self.master = conf[MASTER]
        usual = sys.executable if self.master.startswith("local") else "python3"
        self.python = conf.get(keys.NODE_PYTHON) or os.environ.get("PYSPARK_PYTHON", usual)
        _check_reachable(self.master)
        self._gateway = in_background(self._launch)
        self._context = in_background(self._start)

    def context(self) -> Any:
        try:
            return self._context.result()
        except Exception as error:
            said = str(error)
            if "JAVA_GATEWAY_EXITED" in said:
                said = self._log.read_text(errors="replace") + "\nSpark needs Java 17 or later."
            raise HowdahError(f"Spark did not start with the master {self.master}: {first_cause(said)}") from None

    def close(self) -> None:
        if self._gateway is None or self._gateway.exception():
            return
        if process := getattr(self._gateway.result(), "proc", None):
            with _py4j_silenced():
                self._end_jvm(self._gateway.result(), process)
        elif not self._context.exception():
            self._context.result().stop()

    def _end_jvm(self, gateway: Any, process: Any) -> None:
        """Even while the context is starting. Afterwards the process can start Spark again, with other settings."""
        from pyspark import SparkContext

        context = self._context.result() if self._context.done() and not self._context.exception() else None
        if server := getattr(context, "_accumulatorServer", None):
            server.handle_error = lambda *_: None  # It would print a traceback when the JVM hangs up.
        process.stdin.close()  # The JVM takes that as its sign to stop its context, clean up and exit.
        if context:
            context._jsc = None  # So that only Python's half is stopped here, meanwhile.
            context.stop()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_SECONDS)
        process.kill()
        process.wait()
        wait([self._context], _STOP_SECONDS)
        gateway.close()
        SparkContext._gateway = SparkContext._jvm = SparkContext._active_spark_context = None

    def _settings(self) -> dict[str, str]:
        return {key: self._conf[key] for key in self._conf if key.startswith("spark.")}

    def _launch(self) -> Any:
        """Gives None if a context that has been stopped left its JVM to the process."""
        from pyspark import SparkConf, SparkContext
        from pyspark.java_gateway import launch_gateway

        if SparkContext._gateway:
            return None
        # These go on a command line, which anyone can read.
        public = [(key, value) for key, value in self._settings().items() if self._conf.masked(key) == value]
        options = f"{_QUICK_JVM} {os.environ.get('SPARK_SUBMIT_OPTS', '')}"
        conf = SparkConf(loadDefaults=False).setAll(public)
        with self._log.open("wb") as log, _variable("SPARK_SUBMIT_OPTS", options):
            return launch_gateway(conf, {"stdout": log, "stderr": log})  # type: ignore[no-untyped-call]

    def _start(self) -> Any:
        assert self._gateway
        gateway = self._gateway.result()
        from pyspark import SparkConf, SparkContext

        conf = SparkConf(_jvm=gateway and gateway.jvm)  # It holds the site's spark-defaults.conf.
        conf.setAll([("spark.app.name", "Howdah"), *self._settings().items()])
        conf.set(_EXECUTOR_OPTIONS, f"{_QUICK_JVM} {conf.get(_EXECUTOR_OPTIONS, '')}")
        for key, value in _DEFAULTS.items():
            conf.setIfMissing(key, value)
        context = SparkContext(conf=conf, gateway=gateway)
        context.pythonExec = self.python
        return context


def _active_context() -> Any:
    """PySpark is slow to import, and a process that has not imported it has no context."""
    return sys.modules["pyspark"].SparkContext._active_spark_context if "pyspark" in sys.modules else None


def _check_reachable(master: str) -> None:
    """Spark itself tries for a minute. Of several masters, one is enough."""
    if not master.startswith("spark://"):
        return
    for address in master.removeprefix("spark://").split(","):
        host, _, port = address.rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535:
            raise UsageError(f"{master} is not the address of a master. Write it as spark://HOST:7077.")
        try:
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
            return
        except OSError as error:
            reason = error.strerror or error
    raise HowdahError(f"Cannot reach the Spark master at {master}: {reason}. Check --master, and that it is running.")


@contextlib.contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    before, os.environ[name] = os.environ.get(name), value
    try:
        yield
    finally:
        del os.environ[name]
        os.environ.update({} if before is None else {name: before})


@contextlib.contextmanager
def _py4j_silenced() -> Iterator[None]:
    """It logs a traceback to the root logger for each call that the JVM's exit cuts short."""

    def is_not_py4j(record: logging.LogRecord) -> bool:
        return Path(record.pathname).parent.name != "py4j"

    logging.root.addFilter(is_not_py4j)
    try:
        yield
    finally:
        logging.root.removeFilter(is_not_py4j)
