"""MapReduce for Python: debug a job with breakpoints, run it fast on one machine, submit it to Hadoop."""

import importlib

TYPE_CHECKING = False  # Importing typing would delay the start of the first worker.

__version__ = "0.1.0"

if TYPE_CHECKING:
    from howdah import formats as formats
    from howdah import testing as testing
    from howdah.driver import Result as Result
    from howdah.errors import HowdahError as HowdahError
    from howdah.errors import UsageError as UsageError
    from howdah.formats import InputFormat as InputFormat
    from howdah.formats import OutputFormat as OutputFormat
    from howdah.job import Chain as Chain
    from howdah.job import Input as Input
    from howdah.job import Job as Job
    from howdah.job import Option as Option
    from howdah.job import chain as chain
    from howdah.plan import JobFailed as JobFailed
    from howdah.reducers import Count as Count
    from howdah.reducers import CountDistinct as CountDistinct
    from howdah.reducers import Max as Max
    from howdah.reducers import Mean as Mean
    from howdah.reducers import Min as Min
    from howdah.reducers import Sum as Sum
    from howdah.reducers import Top as Top

# Imported at first use, so that `howdah --help` and a worker load only what they need.
_HOMES = {
    "driver": ["Result"],
    "errors": ["HowdahError", "UsageError"],
    "formats": ["InputFormat", "OutputFormat"],
    "job": ["Chain", "Input", "Job", "Option", "chain"],
    "plan": ["JobFailed"],
    "reducers": ["Count", "CountDistinct", "Max", "Mean", "Min", "Sum", "Top"],
}
__all__ = [name for names in _HOMES.values() for name in names]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("formats", "testing"):
            return importlib.import_module(f"howdah.{name}")
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"howdah.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'howdah' has no attribute {name!r}")
