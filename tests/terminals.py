"""A command at a real terminal, and under a real IDE's debugger."""

import contextlib
import itertools
import json
import os
import re
import subprocess
import sys
import threading

import pytest


@contextlib.contextmanager
def terminal(*command, timeout=300):
    if os.name != "posix":
        pytest.skip("needs a pty")
    import pexpect

    class Screen(pexpect.spawn):
        def until_prompt(self, prompt="(Pdb) "):
            self.expect_exact(prompt)
            return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]|\r", "", self.before)

        def type(self, line):
            self.sendline(line)
            return self.until_prompt()

        def until_exit(self):
            self.expect(pexpect.EOF)
            return self.wait()

    program, *arguments = map(str, command)
    screen = Screen(program, arguments, encoding="utf-8", timeout=timeout, dimensions=(50, 400))
    try:
        yield screen
    finally:
        screen.close(force=True)


class Ide:
    """Speaks the Debug Adapter Protocol to debugpy's adapter, over its standard streams, as VS Code does."""

    def __init__(self, configuration, breakpoints=(), timeout=300):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._adapter = subprocess.Popen([sys.executable, "-m", "debugpy.adapter"], **pipes)
        self._watchdog = threading.Timer(timeout, self._adapter.kill)
        self._watchdog.start()
        self._numbers, self._inbox, self.output = itertools.count(1), [], ""
        self.ask("initialize", adapterID="debugpy", pathFormat="path", linesStartAt1=True, columnsStartAt1=True)
        self._send("launch", {"console": "internalConsole", "python": sys.executable, **configuration})
        self._take(lambda message: message.get("event") == "initialized")
        for file, lines in dict(breakpoints).items():
            self.break_at(file, lines)
        self.ask("setExceptionBreakpoints", filters=["uncaught"])
        self.ask("configurationDone")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError, AssertionError):
            self.ask("disconnect", terminateDebuggee=True)
        self._adapter.communicate()
        self._watchdog.cancel()

    def break_at(self, file, lines):
        self.ask("setBreakpoints", source={"path": str(file)}, breakpoints=[{"line": line} for line in lines])

    def stop(self, expression):
        """Wait for the next stop. Gives its reason, its function, and the expression's value there."""
        event = self._take(lambda message: message.get("event") in ("stopped", "exited"))
        assert event["event"] == "stopped", self.output
        self._thread = event["body"]["threadId"]
        frame = self.ask("stackTrace", threadId=self._thread)["stackFrames"][0]
        value = self.ask("evaluate", expression=expression, frameId=frame["id"])["result"]
        return event["body"]["reason"], frame["name"], value

    def resume(self):
        self.ask("continue", threadId=self._thread)

    def status(self):
        event = self._take(lambda message: message.get("event") in ("stopped", "exited"))
        assert event["event"] == "exited", event
        return event["body"]["exitCode"]

    def ask(self, command, **arguments):
        number = self._send(command, arguments)
        response = self._take(lambda message: message.get("request_seq") == number)
        assert response["success"], response
        return response.get("body")

    def _send(self, command, arguments):
        number = next(self._numbers)
        body = json.dumps({"seq": number, "type": "request", "command": command, "arguments": arguments}).encode()
        self._adapter.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._adapter.stdin.flush()
        return number

    def _take(self, is_wanted):
        while not (found := next(filter(is_wanted, self._inbox), None)):
            header = self._adapter.stdout.readline()
            assert header, f"the adapter has gone\n{self.output}"
            self._adapter.stdout.readline()
            self._inbox.append(message := json.loads(self._adapter.stdout.read(int(header.split()[1]))))
            if message.get("event") == "output":
                self.output += message["body"]["output"]
        self._inbox.remove(found)
        return found
