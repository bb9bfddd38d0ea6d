"""The command line: one subcommand for each module of `benchmarks.suites`."""

import argparse
import getpass
import importlib
import pkgutil
import shlex
import signal
import sys
import tempfile
from pathlib import Path

import benchmarks
from benchmarks import BenchmarkError, suites
from benchmarks.measure import Bench
from benchmarks.report import Report


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--rounds", type=positive, default=3, help="runs of each contender (default: %(default)s)")
    common.add_argument("--seed", type=int, default=1, help="of the generated input (default: %(default)s)")
    common.add_argument("--json", type=Path, metavar="FILE", help="also write the results, with every round, here")
    common.add_argument(
        "--scratch",
        type=Path,
        default=Path(tempfile.gettempdir(), f"howdah-bench-{getpass.getuser()}"),
        metavar="DIR",
        help="holds outputs, and keeps inputs and compiled classes for the next run (default: %(default)s)",
    )
    raw = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser("python -m benchmarks", description=benchmarks.__doc__, formatter_class=raw)
    commands = parser.add_subparsers(dest="suite", metavar="SUITE", required=True)
    for module in pkgutil.iter_modules(suites.__path__):
        suite = importlib.import_module(f"{suites.__name__}.{module.name}")
        about = suite.__doc__ or module.name
        command = commands.add_parser(
            module.name,
            parents=[common],
            help=about.splitlines()[0],
            description=about,
            epilog=benchmarks.__doc__,
            formatter_class=raw,
        )
        suite.add_arguments(command)
        command.set_defaults(run=suite.run)
    return parser


def main() -> int:
    args = make_parser().parse_args()
    # A contender has a session of its own, so only this process can stop it.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        bench = Bench(args.scratch.resolve(), args.rounds, args.seed)
        bench.prepare()
        args.run(args, bench, Report(shlex.join(["python", "-m", "benchmarks", *sys.argv[1:]]), args.json))
    except BenchmarkError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
