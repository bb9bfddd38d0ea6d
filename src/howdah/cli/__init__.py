"""The command line."""

import atexit
import gc
import sys


def main() -> None:
    gc.set_threshold(20_000, 20, 20)  # Most of a command's objects come from imports, and are never garbage.
    if sys.argv[1:2] in (["run"], ["streaming"]) and "--help" not in sys.argv:
        from howdah.worker_start import start_spare_workers

        start_spare_workers(sys.argv[1:])
    from howdah.cli.commands import howdah_command
    from howdah.cli.reporting import run_command

    atexit.register(gc.freeze)  # Spares the exit a collection of everything that was imported.
    run_command(howdah_command, None, "howdah")
