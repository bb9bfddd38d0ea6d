"""The keys that Howdah reads, and the old names of Hadoop's."""

DEFAULT_FS = "fs.defaultFS"
FRAMEWORK = "mapreduce.framework.name"
JOB_TRACKER = "mapreduce.jobtracker.address"
RESOURCE_MANAGER = "yarn.resourcemanager.address"
JOB_NAME = "mapreduce.job.name"
REDUCES = "mapreduce.job.reduces"
SPLIT_MAX = "mapreduce.input.fileinputformat.split.maxsize"
SPLIT_MIN = "mapreduce.input.fileinputformat.split.minsize"
RECURSIVE = "mapreduce.input.fileinputformat.input.dir.recursive"
IGNORE_SUBFOLDERS = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs"
COMPRESS = "mapreduce.output.fileoutputformat.compress"
COMPRESS_CODEC = "mapreduce.output.fileoutputformat.compress.codec"
OUTPUT_SEPARATOR = "mapreduce.output.textoutputformat.separator"

RUNNER = "howdah.runner"
WORKERS = "howdah.workers"
MEMORY = "howdah.memory"
REDUCERS = "howdah.reducers"
LOG_LEVEL = "howdah.log.level"
SCRATCH = "howdah.scratch.dir"
BUFFER_BYTES = "howdah.shuffle.buffer.bytes"
INPUT_FORMAT = "howdah.input.format"
OUTPUT_FORMAT = "howdah.output.format"
ENCODING = "howdah.input.encoding"
OUTPUT_ENCODING = "howdah.output.encoding"
MAX_RECORD_BYTES = "howdah.input.record.maxsize"
MAX_BAD_RECORDS = "howdah.input.bad.records.max"
SKIP_LINES = "howdah.input.skip.lines"
DELIMITER = "howdah.input.csv.delimiter"
LIMIT = "howdah.input.limit"
SAMPLE = "howdah.input.sample"
PDB = "howdah.pdb"
PROFILE = "howdah.profile"
CLUSTER = "howdah.cluster"
CLUSTER_FS = "howdah.cluster.fs"
QUEUE = "mapreduce.job.queuename"
DETACH = "howdah.detach"
NODE_PYTHON = "howdah.node.python"
NODE_PYTHON_ARCHIVE = "howdah.node.python.archive"


def max_attempts(phase: str) -> str:
    return f"mapreduce.{phase}.maxattempts"


DEFAULTS = {
    DEFAULT_FS: "file:///",
    FRAMEWORK: "local",
    REDUCES: "1",
    COMPRESS: "false",
    OUTPUT_SEPARATOR: "\t",
    max_attempts("map"): "4",
    max_attempts("reduce"): "4",
    LOG_LEVEL: "info",
    ENCODING: "utf-8",
    OUTPUT_ENCODING: "utf-8",
    MAX_RECORD_BYTES: "64M",
    MAX_BAD_RECORDS: "0",
}

_RENAMED_INTO_MAPREDUCE = {
    "io.sort.factor": "task.io.sort.factor",
    "io.sort.mb": "task.io.sort.mb",
    "io.sort.spill.percent": "map.sort.spill.percent",
    "key.value.separator.in.input.line": "input.keyvaluelinerecordreader.key.value.separator",
    "map.input.file": "map.input.file",
    "map.input.length": "map.input.length",
    "map.input.start": "map.input.start",
    "map.output.key.field.separator": "map.output.key.field.separator",
    "mapred.cache.archives": "job.cache.archives",
    "mapred.cache.files": "job.cache.files",
    "mapred.compress.map.output": "map.output.compress",
    "mapred.input.dir": "input.fileinputformat.inputdir",
    "mapred.input.dir.recursive": "input.fileinputformat.input.dir.recursive",
    "mapred.job.id": "job.id",
    "mapred.job.map.memory.mb": "map.memory.mb",
    "mapred.job.name": "job.name",
    "mapred.job.priority": "job.priority",
    "mapred.job.queue.name": "job.queuename",
    "mapred.job.reduce.memory.mb": "reduce.memory.mb",
    "mapred.job.tracker": "jobtracker.address",
    "mapred.line.input.format.linespermap": "input.lineinputformat.linespermap",
    "mapred.linerecordreader.maxlength": "input.linerecordreader.line.maxlength",
    "mapred.local.dir": "cluster.local.dir",
    "mapred.map.max.attempts": "map.maxattempts",
    "mapred.map.output.compression.codec": "map.output.compress.codec",
    "mapred.map.tasks": "job.maps",
    "mapred.map.tasks.speculative.execution": "map.speculative",
    "mapred.max.split.size": "input.fileinputformat.split.maxsize",
    "mapred.min.split.size": "input.fileinputformat.split.minsize",
    "mapred.output.compress": "output.fileoutputformat.compress",
    "mapred.output.compression.codec": "output.fileoutputformat.compress.codec",
    "mapred.output.compression.type": "output.fileoutputformat.compress.type",
    "mapred.output.dir": "output.fileoutputformat.outputdir",
    "mapred.output.key.comparator.class": "job.output.key.comparator.class",
    "mapred.reduce.max.attempts": "reduce.maxattempts",
    "mapred.reduce.slowstart.completed.maps": "job.reduce.slowstart.completedmaps",
    "mapred.reduce.tasks": "job.reduces",
    "mapred.reduce.tasks.speculative.execution": "reduce.speculative",
    "mapred.task.id": "task.attempt.id",
    "mapred.task.is.map": "task.ismap",
    "mapred.task.partition": "task.partition",
    "mapred.task.timeout": "task.timeout",
    "mapred.text.key.comparator.options": "partition.keycomparator.options",
    "mapred.text.key.partitioner.options": "partition.keypartitioner.options",
    "mapred.textoutputformat.separator": "output.textoutputformat.separator",
    "mapred.tip.id": "task.id",
    "mapred.work.output.dir": "task.output.dir",
    "min.num.spills.for.combine": "map.combine.minspills",
}
RENAMED = {
    "dfs.block.size": "dfs.blocksize",
    "dfs.umaskmode": "fs.permissions.umask-mode",
    "fs.default.name": DEFAULT_FS,
    **{old: f"mapreduce.{new}" for old, new in _RENAMED_INTO_MAPREDUCE.items()},
}


def current_name(key: str) -> str:
    key = key.strip()
    return RENAMED.get(key, key)
