"""Commands that take a job, and with it the job's own options."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import click

from howdah.cli.generic import conf_options, file_options, launch_from, setting_options
from howdah.driver.standard_output import standard_output_kept_clean
from howdah.errors import UsageError
from howdah.job import Chain, Job, Option, chain
from howdah.job.checks import check_job
from howdah.job.finding import Target, find_job
from howdah.job.launch import Launch
from howdah.job.settings import SETTINGS

_JOB_OPTION = "job_option_"
_OWN_SETTINGS = [name for name in SETTINGS if name != "cluster"]  # That one is generic.


class JobCommand(click.Command):
    """`action(job, launch, paths, **own)`: the job with its options set, the common flags, and the command's own.

    The job is the first argument that is not an option. Only once it is loaded can the rest be parsed.
    """

    def __init__(
        self, name: str, action: Callable[..., int | None], paths: str, own: Sequence[click.Parameter], help: str
    ) -> None:
        self._action, self._paths, self._own = action, paths, own
        arguments = [click.Argument(["job"]), click.Argument(["paths"], nargs=-1, metavar=paths)]
        super().__init__(name, params=[*self._common(), *arguments], help=help)

    def make_context(
        self, info_name: str | None, args: list[str], parent: click.Context | None = None, **extra: Any
    ) -> click.Context:
        with super().make_context(info_name, list(args), parent, allow_interspersed_args=False, **extra) as first:
            at = len(args) - len(first.params["paths"]) - 1
        with standard_output_kept_clean():
            command = self.for_job(find_job(args[at]))
        return command.make_context(f"{info_name} {args[at]}", args[:at] + args[at + 1 :], parent, **extra)

    def for_job(self, target: Target) -> click.Command:
        job = target if isinstance(target, Chain) else chain(target)
        for step in job.steps:
            check_job(step)
        options = [_job_option(option, job.steps) for option in job.options.values()]
        taken = {flag for option in options for flag in option.opts}
        common = [parameter for parameter in self._common() if taken.isdisjoint(parameter.opts)]

        def act(paths: Sequence[str], named_inputs: Sequence[str], **parameters: Any) -> int | None:
            source = click.get_current_context().get_parameter_source
            values = {name: parameters.pop(_JOB_OPTION + name) for name in job.options}
            given = {
                name: job.options[name].default.__class__(value) if job.options[name].is_list else value
                for name, value in values.items()
                if source(_JOB_OPTION + name) != click.core.ParameterSource.DEFAULT
            }
            settings = {name: parameters.pop(name, None) or None for name in _OWN_SETTINGS}
            launch = launch_from(parameters)
            launch = dataclasses.replace(launch, settings={**launch.settings, **settings}, inputs=_named(named_inputs))
            return self._action(job(**given), launch, paths, **parameters)

        paths = click.Argument(["paths"], nargs=-1, metavar=self._paths)
        return click.Command(
            self.name,
            params=[*options, *common, paths],
            callback=act,
            help=inspect.cleandoc(type(job.steps[0]).__doc__ or self.help or ""),
            context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
        )

    def _common(self) -> list[click.Parameter]:
        named_input = click.Option(
            ["--input", "named_inputs"], multiple=True, metavar="NAME=PATH", help="For a job with several `inputs`."
        )
        return [*self._own, named_input, *setting_options(_OWN_SETTINGS), *conf_options(), *file_options()]


def with_inputs(launch: Launch, paths: Sequence[str]) -> Launch:
    return dataclasses.replace(launch, inputs={**launch.inputs, "": paths})


def _named(inputs: Sequence[str]) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    for text in inputs:
        name, equals, path = text.partition("=")
        if not (name and equals):
            raise UsageError(
                f"--input {text} has no name. Write --input NAME=PATH, or give a lone input without --input."
            )
        named.setdefault(name, []).append(path)
    return named


class _JobOption(click.Option):
    def type_cast_value(self, ctx: click.Context, value: Any) -> Any:
        try:
            return super().type_cast_value(ctx, value)
        except click.ClickException:
            raise
        except Exception as error:  # Click expects a ValueError, but the job's own type may raise anything.
            raise click.BadParameter(f"{value!r} gives {type(error).__name__}: {error}", ctx, self) from None


def _job_option(option: Option[Any], steps: Sequence[Job]) -> click.Option:
    kind, name = option.parser, _JOB_OPTION + option.name
    is_required = option.is_required and not any(option.name in vars(step) for step in steps)
    help = option.help + ("" if option.default is None else f" [default: {option.default}]")
    if kind is bool:
        return click.Option([f"{option.flag}/--no-{option.flag[2:]}", name], default=None, help=help)
    metavar = "FILE" if option.is_file else None
    return _JobOption(
        [option.flag, name], type=kind, multiple=option.is_list, required=is_required, metavar=metavar, help=help
    )
