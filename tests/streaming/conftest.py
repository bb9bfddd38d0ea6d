import pytest

from howdah.cli.streaming import command


@pytest.fixture
def stream():
    """`howdah streaming` in this process, which saves starting a worker."""

    def run(*arguments, runner="inline"):
        command.main(["--runner", runner, *map(str, arguments)], standalone_mode=False)

    return run
