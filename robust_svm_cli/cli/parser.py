"""The Typer program: its commands, and how their options are parsed and listed."""

from collections import defaultdict
from functools import partial
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from robust_svm_cli import __version__
from robust_svm_cli.cli.commands.breakdown import breakdown
from robust_svm_cli.cli.commands.fit import fit
from robust_svm_cli.cli.commands.grid import grid
from robust_svm_cli.cli.commands.inspect import inspect
from robust_svm_cli.cli.commands.outliers import outliers
from robust_svm_cli.cli.commands.predict import predict
from robust_svm_cli.cli.commands.tune import tune
from robust_svm_cli.cli.signature import with_flags

PROGRAM = "robust-svm"
COMMANDS = (fit, predict, outliers, breakdown, tune, grid, inspect)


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


def build_program() -> Any:
    app = typer.Typer(
        callback=_overview,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for command in COMMANDS:
        app.command(cls=_Command)(with_flags(command))
    app.command("admissible-grid", cls=_Command, short_help="Another name for grid.")(with_flags(grid))
    program: Any = typer.main.get_command(app)
    # Typer converts values with Pydantic, which takes as long to load as `grid` takes in all.
    # So values stay text here, and `with_flags` converts them.
    for each in (program, *program.commands.values()):
        for parameter in each.get_params(typer.Context(each, **program.context_settings)):
            parameter.process_value = partial(_as_typed, parameter)
    return program
