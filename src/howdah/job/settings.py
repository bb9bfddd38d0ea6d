"""Settings that have a name of their own: each is a flag of `howdah run`, a keyword of `run`, and a key for `-D`."""

from typing import NamedTuple

from howdah.conf import keys


class NamedSetting(NamedTuple):
    key: str
    metavar: str | None
    """None for a flag that takes no value."""
    help: str


SETTINGS = {
    "runner": NamedSetting(keys.RUNNER, "NAME", "local (every core; the default) or inline (this process)."),
    "workers": NamedSetting(keys.WORKERS, "N", "Worker processes; one for each core by default."),
    "memory": NamedSetting(keys.MEMORY, "SIZE", "For all of a local run's processes together, such as 1G."),
    "reducers": NamedSetting(keys.REDUCERS, "N", "A number, or auto, for each step that does not fix a number itself."),
    "recursive": NamedSetting(keys.RECURSIVE, None, "Read folders within input folders."),
    "input_format": NamedSetting(keys.INPUT_FORMAT, "NAME", "In place of the job's own."),
    "output_format": NamedSetting(keys.OUTPUT_FORMAT, "NAME", "In place of the job's own."),
    "encoding": NamedSetting(keys.ENCODING, "NAME", "Of text input; UTF-8 by default."),
    "max_bad_records": NamedSetting(keys.MAX_BAD_RECORDS, "N", "Skip up to N records that cannot be read or mapped."),
    "max_record_size": NamedSetting(keys.MAX_RECORD_BYTES, "SIZE", "Refuse a longer record; 64M by default."),
    "log_level": NamedSetting(keys.LOG_LEVEL, "LEVEL", "debug, info (the default), warning or error."),
}

# No job may name an option so. This list never grows: a flag added later gives way to a job's option of that name.
RESERVED = {*"archives cluster encoding fs help input json jt log_level memory overwrite runner workers".split()}
