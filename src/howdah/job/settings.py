"""Settings that have a name of their own: each is a flag of `howdah run`, a keyword of `run`, and a key for `-D`."""

from typing import NamedTuple

from howdah.conf import keys


class NamedSetting(NamedTuple):
    key: str
    metavar: str | None
    """None for a flag that takes no value."""
    help: str


SETTINGS = {
    "runner": NamedSetting(
        keys.RUNNER, "NAME", "local (every core; the default), inline (this process), yarn or spark."
    ),
    "workers": NamedSetting(keys.WORKERS, "N", "Worker processes; one for each core by default."),
    "memory": NamedSetting(
        keys.MEMORY, "SIZE", "Such as 1G: for a local run's processes together; on a cluster, each task."
    ),
    "reducers": NamedSetting(keys.REDUCERS, "N", "A number, or auto, for each step that does not fix a number itself."),
    "recursive": NamedSetting(keys.RECURSIVE, None, "Read folders within input folders."),
    "input_format": NamedSetting(keys.INPUT_FORMAT, "NAME", "As for output, or raw-text, nlines or whole-files."),
    "output_format": NamedSetting(
        keys.OUTPUT_FORMAT, "NAME", "text, key-value, csv, tsv, jsonl, parquet, sequencefile or records."
    ),
    "encoding": NamedSetting(keys.ENCODING, "NAME", "Of text input; UTF-8 by default."),
    "max_bad_records": NamedSetting(keys.MAX_BAD_RECORDS, "N", "Skip up to N records that cannot be read or mapped."),
    "max_record_size": NamedSetting(keys.MAX_RECORD_BYTES, "SIZE", "Refuse a longer record; 64M by default."),
    "output_encoding": NamedSetting(keys.OUTPUT_ENCODING, "NAME", "Of text output; UTF-8 by default."),
    "skip_lines": NamedSetting(keys.SKIP_LINES, "N", "Header or title lines to skip at the top of each file."),
    "delimiter": NamedSetting(keys.DELIMITER, "CHARACTER", "Between the fields of CSV input."),
    "header": NamedSetting("howdah.input.csv.header", "true|false", "Whether CSV input has a header; true by default."),
    "columns": NamedSetting("howdah.parquet.columns", "A,B", "The only columns to read from Parquet input."),
    "compress": NamedSetting("howdah.output.compress", "CODEC", "gzip, bzip2, deflate, zstd, snappy, lz4 or none."),
    "limit": NamedSetting(keys.LIMIT, "N", "Try the job on the first N records."),
    "sample": NamedSetting(keys.SAMPLE, "FRACTION", "Try the job on a part of the input, such as 0.01."),
    "pdb": NamedSetting(keys.PDB, None, "Stop in the debugger at the first exception."),
    "profile": NamedSetting(keys.PROFILE, None, "Show where the job's code spent its time."),
    "cluster": NamedSetting(keys.CLUSTER, "NAME", "Submit to a cluster named with `howdah cluster add`."),
    "master": NamedSetting("spark.master", "URL", "For the spark runner, such as spark://host:7077."),
    "queue": NamedSetting(keys.QUEUE, "NAME", "The YARN queue."),
    "detach": NamedSetting(keys.DETACH, None, "Leave the job running on the cluster; `howdah job wait` finishes it."),
    "node_python": NamedSetting(keys.NODE_PYTHON, "PATH", "The Python on the cluster's nodes; python3 by default."),
    "node_python_archive": NamedSetting(keys.NODE_PYTHON_ARCHIVE, "FILE", "A Python to send to nodes that have none."),
    "log_level": NamedSetting(keys.LOG_LEVEL, "LEVEL", "debug, info (the default), warning or error."),
}

# No job may name an option so. This list never grows: a flag added later gives way to a job's option of that name.
RESERVED = {*"archives cluster encoding fs help input json jt log_level memory overwrite runner workers".split()}
