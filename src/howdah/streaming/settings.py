"""What a Streaming command line asks for. Whatever Howdah would not honour is refused here, by name."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from howdah.conf import Configuration, Layer, keys
from howdah.errors import UsageError, did_you_mean
from howdah.formats.text import KEY_SEPARATOR
from howdah.streaming.key_fields import KeyFields, Span, parse_spans
from howdah.streaming.lines import Cut
from howdah.streaming.program import EXIT_IS_FAILURE, REPORTER_PREFIX, split_command

MAPRED = "org.apache.hadoop.mapred."
AGGREGATE = "aggregate"
MAPS = "mapreduce.job.maps"
TRUNCATE_LIMIT = "stream.jobconf.truncate.limit"
COMPARATOR = "mapreduce.job.output.key.comparator.class"
_COMPARATOR_OPTIONS = "mapreduce.partition.keycomparator.options"
_PARTITIONER_OPTIONS = "mapreduce.partition.keypartitioner.options"
_PARTITION_FIELDS = "num.key.fields.for.partition"
_FIELD_SEPARATOR = "mapreduce.map.output.key.field.separator"
_COMPARATORS = (
    MAPRED + "lib.KeyFieldBasedComparator",
    "org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator",
)
_PROTOCOLS = [f"stream.{phase}.{side}" for phase in ("map", "reduce") for side in ("input", "output")]
_HONOURED = {
    *(keys.FRAMEWORK, keys.JOB_TRACKER, keys.JOB_NAME, keys.REDUCES, MAPS, keys.SPLIT_MAX, keys.SPLIT_MIN),
    *(keys.RECURSIVE, keys.IGNORE_SUBFOLDERS, keys.COMPRESS, keys.COMPRESS_CODEC, keys.OUTPUT_SEPARATOR),
    *(keys.max_attempts("map"), keys.max_attempts("reduce"), EXIT_IS_FAILURE, REPORTER_PREFIX, TRUNCATE_LIMIT),
    *(COMPARATOR, _COMPARATOR_OPTIONS, _PARTITIONER_OPTIONS, _FIELD_SEPARATOR, KEY_SEPARATOR),
    *_PROTOCOLS,
    *(f"{protocol}.field.separator" for protocol in _PROTOCOLS),
    *(f"stream.num.{phase}.output.key.fields" for phase in ("map", "reduce")),
}
# These say where and how fast a cluster runs a job, and cannot change its output.
_TUNING = re.compile(
    r"mapreduce\.(job\.(queuename|priority|tags|acl-.*|ubertask\..*|running\..*|reduce\.slowstart\..*|heap\..*)"
    r"|(map|reduce)\.(memory\.mb|cpu\.vcores|java\.opts|speculative|log\.level)|task\.(timeout|io\.sort\..*)"
    r"|map\.(output\.compress.*|sort\.spill\.percent|combine\.minspills)|reduce\.(shuffle|merge)\..*"
    r"|output\.fileoutputformat\.compress\.type)|mapred\.child\.java\.opts|yarn\.app\.mapreduce\..*"
)
_HADOOPS = re.compile(r"(stream|mapreduce|mapred|textinputformat|aggregate)\.")
# Even from a file of settings, which may describe a whole cluster, these would change the result.
_DECISIVE = re.compile(r"(stream|textinputformat)\.|mapred(uce\.job)?\.(mapper|reducer|combiner|partitioner|output)\.")
_FOR_PYTHON_JOBS = (
    *(keys.INPUT_FORMAT, keys.OUTPUT_FORMAT, keys.ENCODING, keys.OUTPUT_ENCODING, keys.MAX_BAD_RECORDS),
    *(keys.SKIP_LINES, keys.DELIMITER, keys.LIMIT, keys.SAMPLE, keys.PDB, keys.PROFILE, keys.REDUCERS),
)
_JAVA_CLASS = re.compile(r"(org|com)(\.[a-z_]\w*)+\.[A-Z][\w$]*")


@dataclass(frozen=True)
class Options:
    """Streaming's own options, as they were given."""

    mapper: str
    combiner: str | None = None
    reducer: str | None = None
    partitioner: str | None = None
    input_format: str | None = None
    output_format: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    is_lazy: bool = False


@dataclass(frozen=True)
class Settings:
    options: Options
    reducers: int
    reducer: str | None
    """A command, AGGREGATE, or None to write the sorted pairs as they are."""
    input_cut: Cut | None
    """None if the mapper gets whole lines."""
    map_input_separator: bytes
    map_cut: Cut
    reduce_input_separator: bytes
    reduce_cut: Cut
    output_separator: bytes
    order: KeyFields
    partition_by: KeyFields | None
    """None for the hash of the whole key."""

    @classmethod
    def of(cls, options: Options, conf: Configuration) -> Settings:
        _check_keys(conf)
        reducer = None if options.reducer in ("NONE", MAPRED + "lib.IdentityReducer") else options.reducer
        for flag, command in (("-mapper", options.mapper), ("-combiner", options.combiner), ("-reducer", reducer)):
            if command is not None and _JAVA_CLASS.fullmatch(split_command(command)[0]):
                raise UsageError(f"{flag} {command} is a Java class, and Howdah runs only programs, such as cat.")
        _choice("-outputformat", options.output_format, MAPRED + "TextOutputFormat")
        has_pairs = _choice(
            "-inputformat", options.input_format, MAPRED + "TextInputFormat", MAPRED + "KeyValueTextInputFormat"
        )
        return cls(
            options,
            reducers=0 if options.reducer == "NONE" else conf.integer(keys.REDUCES),
            reducer=AGGREGATE if reducer and reducer.lower() == AGGREGATE else reducer,
            input_cut=Cut(_separator(conf, KEY_SEPARATOR)[:1]) if has_pairs else None,
            map_input_separator=conf.get("stream.map.input.field.separator", "\t").encode(),
            map_cut=_cut(conf, "map"),
            reduce_input_separator=conf.get("stream.reduce.input.field.separator", "\t").encode(),
            reduce_cut=_cut(conf, "reduce"),
            output_separator=conf[keys.OUTPUT_SEPARATOR].encode(),
            order=_order(conf),
            partition_by=_partition_by(options.partitioner, conf),
        )

    @property
    def commands(self) -> dict[str, str]:
        """The programs that will run, by their options' names."""
        later = {"-combiner": self.options.combiner, "-reducer": self.reducer}
        has_later = self.reducers and self.reducer != AGGREGATE
        return {"-mapper": self.options.mapper, **{flag: text for flag, text in later.items() if text and has_later}}

    def without_effect(self, conf: Configuration, *, is_local: bool) -> Iterator[str]:
        """A sentence for each thing that is allowed, but does nothing."""
        if _COMPARATOR_OPTIONS in conf and COMPARATOR not in conf:
            yield f"{_COMPARATOR_OPTIONS} does nothing, as in Hadoop, without -D {COMPARATOR}={_COMPARATORS[0]}."
        for key in (_PARTITIONER_OPTIONS, _PARTITION_FIELDS):
            if key in conf and not self.partition_by:
                yield f"{key} does nothing, as in Hadoop, without -partitioner {MAPRED}lib.KeyFieldBasedPartitioner."
        if self.options.combiner and "-combiner" not in self.commands:
            yield "-combiner does nothing, as in Hadoop, with no reducers or with aggregate."
        given = [key for key in conf if conf.layer(key) == Layer.CALLER]
        if keys.SPLIT_MAX in given:
            yield f"{keys.SPLIT_MAX} does nothing, as in Hadoop Streaming. For more map tasks, set {MAPS}."
        if not is_local and (secrets := [key for key in given if conf.masked(key) != conf[key]]):
            yield f"Not sent to the cluster, where the job's page would show them: {', '.join(secrets)}."
        if is_local and (tuning := list(filter(_TUNING.fullmatch, given))):
            yield f"Not used, since only a cluster needs them: {', '.join(tuning)}."


def is_for_hadoop(key: str, conf: Configuration) -> bool:
    """Whether a cluster's job gets the setting. Anyone who may view the job can read those."""
    is_wanted = conf.layer(key) > Layer.SITE_FILE or key in _HONOURED or bool(_TUNING.fullmatch(key))
    return is_wanted and not key.startswith("howdah.") and conf.masked(key) == conf[key]


def _check_keys(conf: Configuration) -> None:
    for key in conf:
        is_given = conf.layer(key) == Layer.CALLER
        is_unknown = key not in _HONOURED and not _TUNING.fullmatch(key)
        if (is_unknown and (_HADOOPS if is_given else _DECISIVE).match(key)) or (is_given and key in _FOR_PYTHON_JOBS):
            raise UsageError(
                f"howdah streaming does not honour {conf.describe(key)}.{did_you_mean(key, _HONOURED, 0.85)}"
            )
        if key in _PROTOCOLS and conf[key].lower() != "text":
            raise UsageError(f"howdah streaming does not honour {conf.describe(key)}: programs read and write text.")


def _choice(flag: str, given: str | None, *classes: str) -> int:
    """Which of the classes is named, in full or by its last name. The first is the default."""
    for number, name in enumerate(classes):
        if given in (None, name, name.rpartition(".")[2]):
            return number
    raise UsageError(f"howdah streaming does not honour {flag} {given}. It has {' and '.join(classes)}.")


def _separator(conf: Configuration, key: str) -> bytes:
    separator = conf.get(key, "\t").encode()
    if not separator or b"\n" in separator:
        raise UsageError(f"{conf.describe(key)} cannot separate a line's fields.")
    return separator


def _cut(conf: Configuration, phase: str) -> Cut:
    fields = conf.integer(f"stream.num.{phase}.output.key.fields", 1)
    return Cut(_separator(conf, f"stream.{phase}.output.field.separator"), min(max(1, fields), 1 << 31))


def _key_fields(conf: Configuration, key: str) -> KeyFields:
    return KeyFields(
        parse_spans(conf[key], conf.describe(key)) if key in conf else (), _separator(conf, _FIELD_SEPARATOR)
    )


def _order(conf: Configuration) -> KeyFields:
    if COMPARATOR not in conf:
        return KeyFields()
    _choice(f"-D {COMPARATOR}", conf[COMPARATOR].strip(), *_COMPARATORS)
    return _key_fields(conf, _COMPARATOR_OPTIONS)


def _partition_by(partitioner: str | None, conf: Configuration) -> KeyFields | None:
    if not _choice(
        "-partitioner", partitioner, MAPRED + "lib.HashPartitioner", MAPRED + "lib.KeyFieldBasedPartitioner"
    ):
        return None
    if _PARTITION_FIELDS not in conf:
        return _key_fields(conf, _PARTITIONER_OPTIONS)
    count = conf.integer(_PARTITION_FIELDS)
    return KeyFields((Span(last_field=count),) if count else (), _separator(conf, _FIELD_SEPARATOR))
