"""Submitting a Streaming job with no JVM: what Hadoop's StreamJob, JobSubmitter and YARNRunner would do."""

from __future__ import annotations

import re
import struct
from collections.abc import Mapping, Sequence
from urllib.parse import quote_plus

from howdah.conf import keys
from howdah.errors import UsageError
from howdah.fs import FileStatus, Storage, Uri
from howdah.runners.staging import put
from howdah.runners.yarn.rest import YarnApi, job_id
from howdah.runners.yarn.streaming import MAPRED, FileSplit, StreamingJob, configuration_xml, java_uri, xml

_AM = "yarn.app.mapreduce.am."
_STREAMING = "org.apache.hadoop.streaming."
_FRAMEWORK_ARCHIVE = "mapreduce.application.framework.path"
_MAPREDUCE_CLASSPATH = "mapreduce.application.classpath"
_YARN_JARS = [
    f"$HADOOP_{part.upper()}_HOME/share/hadoop/{part}/{folder}*"
    for part in ("common", "hdfs", "yarn")
    for folder in ("", "lib/")
]
# By default a NodeManager passes HADOOP_COMMON_HOME to its containers, but not HADOOP_MAPRED_HOME.
_HOMES = "$HADOOP_COMMON_HOME", "$HADOOP_MAPRED_HOME"
_MAPREDUCE_JARS = [f"{home}/share/hadoop/mapreduce/{folder}*" for home in _HOMES for folder in ("", "lib/")]
_STREAMING_JARS = [f"{home}/share/hadoop/tools/lib/*" for home in _HOMES]
_TEXT, _BYTES = "org.apache.hadoop.io.Text", "org.apache.hadoop.io.BytesWritable"
_TYPED = "org.apache.hadoop.typedbytes.TypedBytesWritable"
_PROTOCOLS = {
    "text": ("Text", _TEXT, _TEXT),
    "keyonlytext": ("KeyOnlyText", _TEXT, "org.apache.hadoop.io.NullWritable"),
    "rawbytes": ("RawBytes", _BYTES, _BYTES),
    "typedbytes": ("TypedBytes", _TYPED, _TYPED),
}
# Java 17 needs these packages opened. The first flag lets Java 8 pass over the rest.
_JAVA = (
    "$JAVA_HOME/bin/java -XX:+IgnoreUnrecognizedVMOptions --add-opens=java.base/java.lang=ALL-UNNAMED "
    "--add-exports=java.base/sun.net.dns=ALL-UNNAMED --add-exports=java.base/sun.net.util=ALL-UNNAMED "
    "-Djava.io.tmpdir=$PWD/tmp -Dlog4j.configuration=container-log4j.properties -Dhadoop.root.logger=INFO,CLA "
    "-Dyarn.app.container.log.dir=<LOG_DIR> -Dyarn.app.container.log.filesize=0 -Dhadoop.root.logfile=syslog"
)
_MOST_HOSTS = 10


def staging_folder(settings: Mapping[str, str], filesystem: Uri, user: str, application: str) -> Uri:
    """The application master works this path out for itself."""
    root = settings.get(_AM + "staging-dir", "/tmp/hadoop-yarn/staging")
    return (Uri.parse(root) or filesystem / root) / user / ".staging" / job_id(application)


def submit(
    api: YarnApi, storage: Storage, application: str, folder: Uri, job: StreamingJob, settings: Mapping[str, str]
) -> None:
    """`folder` is the job's staging folder, which the caller removes if this fails."""
    archives = {**job.archives, **_framework_archive(storage, settings)}
    settings = {
        **settings,
        **_streaming_settings(job, settings),
        **_cache_settings("files", job.files),
        **_cache_settings("archives", archives),
        _MAPREDUCE_CLASSPATH: ",".join(_entries(settings, _MAPREDUCE_CLASSPATH, _MAPREDUCE_JARS) + _STREAMING_JARS),
        _AM + "staging-dir": folder.parent.parent.parent.path,
        "mapreduce.job.dir": str(folder),
        "mapreduce.job.user.name": api.user,
        "hadoop.http.filter.initializers": "org.apache.hadoop.yarn.server.webproxy.amfilter.AmFilterInitializer",
    }
    splits, index = split_files(job.splits)
    contents = {
        "job.xml": configuration_xml(settings),
        "jobSubmitDir/job.split": splits,
        "jobSubmitDir/job.splitmetainfo": index,
    }
    for private in (folder.parent, folder):
        storage.filesystem(folder).make_folder(private, 0o700)
    files = {name: put(storage, folder / name.rpartition("/")[2], data) for name, data in contents.items()}
    api.submit(_submission_context(application, settings, {**job.files, **files}, archives))


def split_files(splits: Sequence[FileSplit]) -> tuple[bytes, bytes]:
    """job.split and job.splitmetainfo."""
    body, index = bytearray(b"SPL" + struct.pack(">i", 1)), bytearray(b"META-SPL" + _vint(1) + _vint(len(splits)))
    for uri, start, length, hosts in splits:
        hosts = hosts[:_MOST_HOSTS]
        index += _vint(len(hosts)) + b"".join(map(_text, hosts)) + _vint(len(body)) + _vint(length)
        body += _text(MAPRED + "FileSplit") + _text(str(uri)) + struct.pack(">qq", start, length)
    return bytes(body), bytes(index)


def _vint(number: int) -> bytes:
    size = (number.bit_length() + 7) // 8
    return bytes([number]) if number < 128 else bytes([144 - size]) + number.to_bytes(size)


def _text(text: str) -> bytes:
    return _vint(len(data := text.encode())) + data


def _streaming_settings(job: StreamingJob, given: Mapping[str, str]) -> dict[str, str]:
    settings = {
        "mapreduce.job.maps": str(len(job.splits)),
        "mapreduce.output.fileoutputformat.outputdir": str(job.output),
        "mapred.input.format.class": job.input_format,
        "mapred.output.format.class": job.output_format,
        "mapred.map.runner.class": _STREAMING + "PipeMapRunner",
        "stream.addenvironment": " ".join(f"{name}={value}" for name, value in job.environment.items()),
    }
    if job.partitioner:
        settings["mapred.partitioner.class"] = job.partitioner
    commands = {"mapper": ("map", job.mapper), "combiner": ("combine", job.combiner)}
    for role, (phase, command) in {**commands, "reducer": ("reduce", job.reducer)}.items():
        if command:
            settings[f"mapred.{role}.class"] = f"{_STREAMING}Pipe{role.title()}"
            settings[f"stream.{phase}.streamprocessor"] = quote_plus(command)
    for phase in ("map", "reduce"):
        writer, reader = (_protocol(given, f"stream.{phase}.{side}") for side in ("input", "output"))
        settings[f"stream.{phase}.input.writer.class"] = f"{_STREAMING}io.{writer[0]}InputWriter"
        settings[f"stream.{phase}.output.reader.class"] = f"{_STREAMING}io.{reader[0]}OutputReader"
        for owner in ("map", "job") if phase == "map" else ("job",) if job.reducer else ():
            settings[f"mapreduce.{owner}.output.key.class"] = reader[1]
            settings[f"mapreduce.{owner}.output.value.class"] = reader[2]
    return settings


def _protocol(settings: Mapping[str, str], key: str) -> tuple[str, str, str]:
    return _PROTOCOLS.get(settings.get(key, "text").lower(), _PROTOCOLS["text"])


def _cache_settings(kind: str, files: Mapping[str, FileStatus]) -> dict[str, str]:
    columns = {
        "": [java_uri(file.uri, name) for name, file in files.items()],
        ".timestamps": [str(file.modified_ns // 10**6) for file in files.values()],
        ".filesizes": [str(file.size) for file in files.values()],
        ".visibilities": ["false"] * len(files),
    }
    return {f"mapreduce.job.cache.{kind}{suffix}": ",".join(values) for suffix, values in columns.items() if values}


def _framework_archive(storage: Storage, settings: Mapping[str, str]) -> dict[str, FileStatus]:
    """Some clusters keep MapReduce's jars on HDFS, not on the nodes."""
    path, _, link = settings.get(_FRAMEWORK_ARCHIVE, "").partition("#")
    if not path:
        return {}
    uri = storage.resolve(path if Uri.parse(path) else settings[keys.DEFAULT_FS].rstrip("/") + path)
    if status := storage.status(uri):
        return {link or uri.name: status}
    raise UsageError(f"{path}, which {_FRAMEWORK_ARCHIVE} names, does not exist.")


def _entries(settings: Mapping[str, str], key: str, default: list[str]) -> list[str]:
    return [entry.strip() for entry in settings.get(key, "").split(",") if entry.strip()] or default


def _submission_context(
    application: str, settings: Mapping[str, str], files: Mapping[str, FileStatus], archives: Mapping[str, FileStatus]
) -> bytes:
    resources = {
        name: {
            "resource": java_uri(file.uri),
            "type": kind,
            "visibility": "APPLICATION",
            "size": file.size,
            "timestamp": file.modified_ns // 10**6,
        }
        for kind, group in (("FILE", files), ("ARCHIVE", archives))
        for name, file in group.items()
        if _master_needs(name, settings)
    }
    options = settings.get(_AM + "admin-command-opts", ""), settings.get(_AM + "command-opts", "-Xmx1024m")
    master = "org.apache.hadoop.mapreduce.v2.app.MRAppMaster 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr"
    context = {
        "application-id": application,
        "application-name": settings[keys.JOB_NAME],
        "application-type": "MAPREDUCE",
        "queue": settings[keys.QUEUE],
        "max-app-attempts": settings.get("mapreduce.am.max-attempts", "2"),
        "resource": {"memory": settings.get(_AM + "resource.mb", "1536"), "vCores": 1},
        "application-tags": {"tag": _entries(settings, "mapreduce.job.tags", [])},
        "am-container-spec": {
            "local-resources": _map(resources),
            "environment": _map(_master_environment(settings)),
            "commands": {"command": " ".join([_JAVA, *options, master])},
        },
    }
    return xml("application-submission-context", context)


def _master_needs(name: str, settings: Mapping[str, str]) -> bool:
    """It runs no task, so it need not wait for the tasks' files."""
    return name.startswith("job") or name.endswith(".jar") or settings.get(_FRAMEWORK_ARCHIVE, "").endswith(name)


def _master_environment(settings: Mapping[str, str]) -> dict[str, str]:
    yarn = [] if _FRAMEWORK_ARCHIVE in settings else _entries(settings, "yarn.application.classpath", _YARN_JARS)
    classpath = ["$PWD", "$HADOOP_CONF_DIR", *yarn, *_entries(settings, _MAPREDUCE_CLASSPATH, []), "$PWD/*"]
    environment = {"SHELL": "/bin/bash", "LD_LIBRARY_PATH": "$PWD:$HADOOP_COMMON_HOME/lib/native"}
    for key in (_AM + "admin.user.env", _AM + "env"):
        environment.update(re.findall(r"(?:^|,)\s*(\w+)=([^,]*)", settings.get(key, "")))
    return {**environment, "CLASSPATH": "<CPS>".join(classpath)}


def _map(entries: Mapping[str, object]) -> dict[str, object]:
    return {"entry": [{"key": key, "value": value} for key, value in entries.items()]}
