"""`howdah streaming`."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import click

from howdah import driver
from howdah.cli.generic import conf_options, file_options, launch_from, setting_options
from howdah.cli.reporting import notice
from howdah.conf import keys
from howdah.errors import UsageError, did_you_mean
from howdah.streaming.launch import streaming_request
from howdah.streaming.settings import Options

_SETTINGS = "runner workers memory recursive max_record_size compress queue detach log_level".split()
_REFUSED = {
    "-inputreader": "it names a Java class",
    "-mapdebug": "a failing program's standard error is shown without it",
    "-reducedebug": "a failing program's standard error is shown without it",
    "-libjars": "it runs no Java classes",
    "-background": "on a cluster, use --detach",
    "-verbose": "use --log-level debug, or `howdah conf`",
    "-info": "use --help",
    "-dfs": "use -fs",
    "-cacheArchive": "use -archives",
    "-additionalconfspec": "use -conf",
    "-tokenCacheFile": "it has no delegation tokens",
}


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click would read an unknown `-name` as a run of letters. And `-input` and `-file` take several words."""
        options = {flag: option for option in self.get_params(ctx) for flag in option.opts}
        words: list[str] = []
        flag, is_value = "", False
        for word in args:
            if is_value:
                is_value = False
            elif word.startswith("-"):
                flag, equals, _ = word.partition("=")
                if flag in _REFUSED:
                    raise UsageError(f"howdah streaming does not honour {flag}: {_REFUSED[flag]}.")
                if flag not in options and not flag.startswith("-D"):
                    raise UsageError(f"howdah streaming has no option {flag}.{did_you_mean(flag, options)}")
                is_value = flag in options and not equals and not getattr(options[flag], "is_flag", False)
            elif flag in ("-input", "-file"):
                words.append(flag)
            else:
                raise UsageError(f"{word!r} belongs to no option. Quote a command that has spaces: -mapper 'wc -l'.")
            words.append(word)
        return super().parse_args(ctx, words)


def _stream(
    inputs: Sequence[str], output: str, reducers: str | None, io: str | None, overwrite: bool, **parameters: Any
) -> None:
    if io not in (None, "text"):
        raise UsageError(f"howdah streaming does not honour -io {io}: programs read and write text.")
    parameters["definitions"] += parameters.pop("jobconf") + ((f"{keys.REDUCES}={reducers}",) if reducers else ())
    parameters["files"] += parameters.pop("file")
    settings = {name: parameters.pop(name) or None for name in _SETTINGS}
    launch = launch_from(parameters)
    settings |= launch.settings
    launch = dataclasses.replace(launch, inputs={"": inputs}, output=output, settings=settings, overwrite=overwrite)
    options = Options(environment=dict(map(_variable, parameters.pop("cmdenv"))), **parameters)
    driver.run(streaming_request(options, launch, notice))


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise UsageError(f"-cmdenv {text} sets nothing. Write -cmdenv NAME=VALUE.")
    return name, value


def _option(flags: str, metavar: str | None, help: str, **more: Any) -> click.Option:
    return click.Option(flags.split(), metavar=metavar, is_flag=not metavar, help=help, **more)


command = _Command(
    "streaming",
    callback=_stream,
    params=[
        _option("-input inputs", "PATH", "A file, folder or pattern; repeat for more.", multiple=True, required=True),
        _option("-output", "PATH", "A folder to create, or - for standard output.", required=True),
        _option("-mapper", "COMMAND", "Reads lines, and writes key, tab, value.", required=True),
        _option("-combiner", "COMMAND", "Shrinks sorted map output, any number of times."),
        _option("-reducer", "COMMAND", "Reads lines sorted by key. Or NONE, or aggregate."),
        _option("-numReduceTasks reducers", "N", "One by default. With 0, the map's output is the job's."),
        _option("-partitioner", "CLASS", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner."),
        _option("-inputformat input_format", "CLASS", "TextInputFormat or KeyValueTextInputFormat."),
        _option("-outputformat output_format", "CLASS", "TextOutputFormat."),
        _option("-io", "text", "The only protocol."),
        _option("-cmdenv", "NAME=VALUE", "Set a variable for the programs.", multiple=True),
        _option("-lazyOutput is_lazy", None, "Write no empty part files."),
        *file_options(),
        _option("-file -cacheFile file", "PATH", "Older names of -files.", multiple=True),
        *conf_options(),
        _option("-jobconf", "KEY=VALUE", "An older name of -D.", multiple=True),
        _option("--overwrite", None, "Replace an earlier output, once this run has succeeded."),
        *setting_options(_SETTINGS),
    ],
    help="Run Hadoop Streaming's command line, with any executables: here without Java, or on a cluster.",
    context_settings={"help_option_names": ["-h", "-help", "--help"], "max_content_width": 110},
)
