"""The base class of every job."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, cast

from howdah.errors import UsageError, did_you_mean
from howdah.job.declarations import Input, options_of
from howdah.job.runnable import PathLike, Runnable, run_from_command_line

if TYPE_CHECKING:
    import polars as pl

    from howdah.tasks.context import Previous, TaskContext, TaskInfo

    Frames = pl.DataFrame | pl.LazyFrame | Iterable[pl.DataFrame | pl.LazyFrame] | None
    Yielded = Iterable[tuple[Any, Any]] | None


T = TypeVar("T")


class _FromContext(Generic[T]):
    def __init__(self, attribute: str) -> None:
        self._attribute = attribute

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, job: Job | None, owner: type) -> T:
        return cast(T, self if job is None else getattr(job._running(f"self.{self._name}"), self._attribute))


class Job(Runnable):
    """Define `map`, `reduce` or both, as generators of (key, value) pairs.

    Without `map`, records pass unchanged. Without `reduce`, there is no shuffle and the map's pairs are the output.
    """

    job_name: str | None = None
    """The class's name by default."""
    reducers: int | Literal["auto"] | None = None
    """One by default, so that a reducer which keeps state sees every key."""
    descending: bool | Sequence[bool] = False
    """For the whole key, or for each field of a tuple key."""
    sort_values: bool | str | Sequence[bool | str] = False
    """True, "descending", or "ascending" or "descending" for each field. Otherwise values keep input order."""
    total_order: bool = False
    """Whether the parts, read in name order, are one sorted sequence."""
    input_format: Any = None
    output_format: Any = None
    inputs: Mapping[str, Input] = {}
    files: Sequence[PathLike] = ()
    """Side files, relative to the job's own file. Tasks open them by that name."""
    conf: Mapping[str, Any] = {}
    """On the class, the job's own settings. In a task, all settings merged."""

    _context: TaskContext | None = None

    if TYPE_CHECKING:  # Declared for editors. Which of them a job defines decides what runs.

        def map(self, key: Any, value: Any, /) -> Yielded:
            """Called for each record. Text gives the line's byte offset, and the line without its ending."""

        def combine(self, key: Any, values: Sequence[Any], /) -> Yielded:
            """Called any number of times on some of a key's values, before the shuffle. It must keep the key."""

        def reduce(self, key: Any, values: Sequence[Any], /) -> Yielded:
            """Called once for each key, in key order. `values` behaves as a tuple, however large."""

        def map_batch(self, frame: pl.DataFrame, /) -> Frames:
            """In place of `map`, for many records at once. Return the key's column, and then the value's."""

        def reduce_batch(self, frame: pl.DataFrame, /) -> Frames:
            """In place of `reduce`, for many whole groups at once, in key order."""

        def map_setup(self) -> Yielded: ...
        def map_cleanup(self) -> Yielded: ...
        def reduce_setup(self) -> Yielded: ...
        def reduce_cleanup(self) -> Yielded: ...

        def sort_key(self, key: Any, /) -> Any:
            """What to order keys by. Distinct keys stay distinct groups."""

        def value_sort_key(self, value: Any, /) -> Any:
            """What to order each key's values by."""

        def partition_key(self, key: Any, /) -> Any:
            """The part of the key that chooses the reducer."""

        def partition(self, key: Any, reducers: int, /) -> int:
            """The reducer for a key, from 0."""

    def __init__(self, **options: Any) -> None:
        known = options_of(type(self))
        for name, value in options.items():
            if name not in known:
                raise UsageError(
                    f"{type(self).__name__} has no option {name}.{did_you_mean(name, known)} "
                    f"Its options are: {', '.join(known) or 'none'}."
                )
            setattr(self, name, value)

    @classmethod
    def main(cls, arguments: Sequence[str] | None = None) -> None:
        """Make `python job.py INPUT... OUTPUT` do what `howdah run` does."""
        run_from_command_line(cls, arguments)

    def count(self, group: str, name: str, amount: int = 1) -> None:
        """Add to a counter. Only the attempt that commits is counted."""
        (self._context or self._running("self.count")).count(group, name, amount)

    def write(self, name: str, key: Any, value: Any) -> None:
        """Write a pair to the file `name-r-00000`. The name may hold `/`."""
        self._running("self.write").write(name, key, value)

    # Not properties, so that a job may still use these names for its own attributes.
    task: _FromContext[TaskInfo] = _FromContext("info")
    """The running task: its `id`, `number`, `attempt` and, in `map`, the record's `input_file`."""
    previous: _FromContext[Previous] = _FromContext("previous")
    """In a chain, `previous.counters` holds the earlier steps' counters."""

    def _running(self, what: str) -> TaskContext:
        if self._context is None:
            raise UsageError(f"{what} works only in a running task. Call the job's run(), not its methods.")
        return self._context

    def _steps(self) -> Sequence[Job]:
        return [self]
