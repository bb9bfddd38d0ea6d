import sys
from types import SimpleNamespace

import pytest

from howdah.cli.commands import howdah_command
from howdah.cli.reporting import run_command


@pytest.fixture
def here(tmp_path, monkeypatch, capfd):
    """Runs a command in this process and in `tmp_path`. Like a new process, each imports that folder's files afresh."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONHASHSEED", "0")  # Or the command would start itself again.
    monkeypatch.setenv("PYTHONBREAKPOINT", "")  # So that it is restored.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def forget_jobs():
        for name, module in list(sys.modules.items()):
            file = str(getattr(module, "__file__", ""))
            if file.startswith(str(tmp_path)) or "examples" in file:
                del sys.modules[name]

    def run(*arguments, status=0):
        forget_jobs()
        capfd.readouterr()
        with pytest.raises(SystemExit) as exited:
            run_command(howdah_command, list(map(str, arguments)), "howdah")
        out, err = capfd.readouterr()
        assert exited.value.code == status, out + err
        return SimpleNamespace(out=out, err=err, text=out + err)

    yield run
    forget_jobs()
