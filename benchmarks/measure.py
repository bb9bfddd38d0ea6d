"""Race contenders against each other: the core of every suite."""

import math
import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from benchmarks import ROOT, BenchmarkError, outputs
from benchmarks.generate import generate
from benchmarks.process import Command, Run, execute

CUT_OFF_FACTOR = 1.0


@dataclass(frozen=True)
class Contender:
    name: str
    command: Callable[[Path], Command]  # Given the output's path, which does not exist yet.
    peer: bool = False  # Its time sets the cut-off.
    may_cut_off: bool = False
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Timing:
    """The runs of one contender."""

    runs: list[Run] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        """The best time: infinite if no run finished."""
        return min((run.seconds for run in self.runs if not run.cut_off), default=math.inf)

    @property
    def peak_bytes(self) -> int:
        return max(run.peak_bytes for run in self.runs)

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s" if self.seconds < math.inf else f"> {self.runs[0].seconds:.2f} s"


@dataclass(frozen=True)
class Bench:
    scratch: Path
    rounds: int = 3
    seed: int = 1

    def prepare(self) -> None:
        """Compile bytecode, which some installers leave to the first import and some machines then forbid."""
        log("compiling bytecode")
        folders: Command = [sysconfig.get_path("purelib"), ROOT / "src", ROOT / "examples", ROOT / "benchmarks"]
        # Packages ship files that are not meant to compile, so the status says nothing.
        subprocess.run([sys.executable, "-m", "compileall", "-qq", "-j0", *folders], capture_output=True, check=False)

    def cached(self, name: str, build: Callable[[Path], object]) -> Path:
        """A folder that `build` fills once. An interrupted build is never taken for a whole one."""
        target = self.scratch / name
        if not target.exists():
            log(f"making {target}")
            with self.temporary() as folder:
                draft = Path(folder, name)
                draft.mkdir()
                build(draft)
                draft.rename(target)
        return target

    def input(self, workload: str, mb: float) -> Path:
        """A folder of generated input, read once so that the first contender does not pay for the disk."""
        folder = self.cached(f"{workload}-{mb:g}mb-seed{self.seed}", partial(generate, workload, mb=mb, seed=self.seed))
        for path in folder.iterdir():
            with path.open("rb") as file:
                while file.read(1 << 20):
                    pass
        return folder

    def temporary(self) -> tempfile.TemporaryDirectory[str]:
        self.scratch.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(dir=self.scratch)

    def race(
        self,
        label: str,
        contenders: Sequence[Contender],
        *,
        digest: Callable[[Path], object] = outputs.any_order,
        expected: object = None,
        cut_off: bool = True,
        cut_off_factor: float = CUT_OFF_FACTOR,
        watch_memory: bool = False,
    ) -> dict[str, Timing]:
        """Run the contenders in turn, for each round. One that is cut off sits out the later rounds.

        The `digest` of every output must equal `expected`, which by default is that of the first output.
        """
        timings = {contender.name: Timing() for contender in contenders}
        witness = "the expected output"
        for number in range(1, self.rounds + 1):
            for contender in contenders:
                runs = timings[contender.name].runs
                if runs and runs[-1].cut_off:
                    continue
                best = min((timings[other.name].seconds for other in contenders if other.peer), default=math.inf)
                limit = best * cut_off_factor if cut_off and contender.may_cut_off and best < math.inf else None
                try:
                    run, found = self.attempt(contender, digest, limit, watch_memory)
                except BenchmarkError as error:
                    raise BenchmarkError(f"{label}, {contender.name}: {error}") from error
                if not run.cut_off:
                    if expected is None:
                        expected, witness = found, contender.name
                    if found != expected:
                        raise BenchmarkError(f"{label}: {contender.name} differs from {witness}: {found}, {expected}")
                runs.append(run)
                peak = f", {run.peak_bytes >> 20} MiB" if watch_memory else ""
                log(f"{label}, round {number}, {contender.name}: {Timing([run])}{peak}")
        return timings

    def attempt(
        self, contender: Contender, digest: Callable[[Path], object], limit: float | None, watch_memory: bool
    ) -> tuple[Run, object]:
        """One run and its output's digest, in a folder that also takes whatever a killed contender leaves behind."""
        with self.temporary() as name:
            folder, output = Path(name), Path(name, "output")
            env = {**self.environment(folder), **contender.env}
            run = execute(contender.command(output), folder, env, limit, watch_memory)
            return run, None if run.cut_off else digest(output)

    def environment(self, temporary: Path) -> dict[str, str]:
        """The caller's, without the settings that could send a run to a cluster or slow it down."""
        dropped = ("HADOOP_", "YARN_", "SPARK_", "PYSPARK_", "DASK_", "PYTHONDONTWRITEBYTECODE")
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith(dropped)},
            "HOWDAH_HOME": str(self.scratch / "home"),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "TMPDIR": str(temporary),
            "JDK_JAVA_OPTIONS": f'"-Djava.io.tmpdir={temporary}"',
        }


def log(message: str) -> None:
    print(f"  {message}", file=sys.stderr, flush=True)
