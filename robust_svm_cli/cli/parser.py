"""The Typer program: its commands, and how their options are parsed and listed."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial, wraps
from importlib import import_module
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, get_args

import typer
from typer.core import TyperCommand

from robust_svm_cli import __version__
from robust_svm_cli.cli.options import GROUPS
from robust_svm_cli.errors import InputError
from robust_svm_cli.settings import GAMMA_RULES, flag

PROGRAM = "robust-svm"
# Each is the function of that name in cli/commands/NAME.py.
COMMANDS = ["fit", "predict", "outliers", "correct", "explain", "breakdown", "sweep", "tune", "grid"]
COMMANDS += ["inspect", "export"]
_ALIASES = {"admissible-grid": "grid"}


class _Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.strip("{}") for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """In sections. Typer has those only in its Rich layout, which is slow to load."""
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            title = getattr(parameter, "rich_help_panel", None) or f"{parameter.param_type_name}s".title()
            names, text = parameter.get_help_record(ctx) or ("", "")
            sections[title].append((names.removesuffix(" <str>"), text))
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def _as_typed(parameter: Any, ctx: typer.Context, value: Any) -> Any:
    if parameter.required and value is None:
        ctx.fail(f"Missing argument {parameter.metavar}.")
    return value if parameter.callback is None else parameter.callback(ctx, parameter, value)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"{PROGRAM} {__version__}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Support vector machines that survive wrong labels and wild rows.

    Start with `robust-svm fit data.csv`. Each command has its own --help.
    """


def build_program(arguments: Sequence[str]) -> Any:
    """Only the command that `arguments` begin with is loaded and given options, since each takes time."""
    app = typer.Typer(
        callback=_overview,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    names = [*COMMANDS, *_ALIASES]
    chosen = [name for name in arguments[:1] if name in names]
    for name in chosen or names:
        home = _ALIASES.get(name, name)
        command = getattr(import_module(f"robust_svm_cli.cli.commands.{home}"), home)
        alias = None if name == home else f"Another name for {home}."
        register = app.command(name, cls=_Command, help=command.__doc__, short_help=alias)
        register(with_flags(command) if name in arguments else lambda: None)
    program: Any = typer.main.get_command(app)
    # Typer converts values with Pydantic, which takes as long to load as `grid` takes in all.
    # So values stay text here, and `with_flags` converts them.
    for each in (program, *program.commands.values()):
        for parameter in each.get_params(typer.Context(each, **program.context_settings)):
            parameter.process_value = partial(_as_typed, parameter)
    return program


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer should see it: each group is spread into flags, with the dataclass's defaults.

    A parameter of the command's own takes the place of a group's field with the same name.
    """
    own = signature(command).parameters
    parameters, groups = {}, {}
    for name, parameter in own.items():
        if parameter.annotation not in GROUPS:
            parameters[name] = parameter.replace(kind=parameter.KEYWORD_ONLY)
            continue
        record, flags = GROUPS[parameter.annotation]
        defaults = {field.name: field.default for field in fields(record)}
        members = [member for member in flags if member not in own]
        groups[name] = record, members
        for member in members:
            parameters[member] = Parameter(
                member, parameter.KEYWORD_ONLY, default=defaults[member], annotation=flags[member]
            )

    @wraps(command)
    def gathered(**typed: Any) -> None:
        values = {name: _converted(parameters[name], value) for name, value in typed.items()}
        for name, (record, members) in groups.items():
            values[name] = record(**{member: values.pop(member) for member in members})
        command(**values)

    gathered.__signature__ = Signature(list(parameters.values()))  # type: ignore[attr-defined]
    gathered.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return gathered


def _converted(parameter: Parameter, value: Any) -> Any:
    declared = get_args(parameter.annotation)[0]
    kinds = get_args(declared) or (declared,)
    if declared == tuple[float, ...]:
        return tuple(_number(parameter.name, part, float) for text in value or () for part in text.split(","))
    if declared == tuple[str, ...]:
        return tuple(value or ())
    if isinstance(value, str) and kinds[0] in (int, float):
        return _number(parameter.name, value, kinds[0])
    return value


def _number(name: str, text: str, kind: type) -> Any:
    try:
        return text if name == "gamma" and text in GAMMA_RULES else kind(text)
    except ValueError:
        wanted = "a whole number" if kind is int else "a number such as 0.25"
        raise InputError(f"{flag(name)} must be {wanted}, not {text!r}.") from None
