"""Everything that is printed. Results go to standard output, and messages to standard error."""

import os
import sys
import textwrap
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, Any

import typer

from robust_svm_cli.report.content import Report, TextTable, as_table, as_text, harmless, plain

# Rich lays out about a thousand rows a second, so longer tables are printed plainly.
_MOST_RICH_ROWS = 300
_COLOURS = {"note": "cyan", "warning": "yellow", "error": "red"}


def is_terminal(stream: IO[str]) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def aside(text: str) -> None:
    """A line for standard error. Work goes on if nobody reads it."""
    with suppress(OSError):
        print(text, file=sys.stderr, flush=True)


def message(kind: str, text: str) -> None:
    lines = list(map(harmless, f"{kind}: {text}".split("\n")))
    if is_terminal(sys.stderr):
        width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        wrapper = textwrap.TextWrapper(width, "", "  ", break_long_words=False, break_on_hyphens=False)
        lines = list(map(wrapper.fill, lines))
        if not os.environ.get("NO_COLOR"):
            lines[0] = typer.style(f"{kind}:", fg=_COLOURS[kind], bold=True) + lines[0].removeprefix(
                f"{kind}:"
            )
    aside("\n".join(lines))


def show(report: Report) -> None:
    for block in report:
        if not is_terminal(sys.stdout) or (
            isinstance(block, TextTable) and len(block.rows) > _MOST_RICH_ROWS
        ):
            print(as_text([block]), flush=True)
        else:
            from rich.console import Console

            shown = harmless(block) if isinstance(block, str) else _rich_table(as_table(block))
            Console(markup=False, emoji=False, highlight=False).print(shown)


def _rich_table(table: TextTable) -> Any:
    import rich.table

    grid = rich.table.Table(box=None, pad_edge=False, show_header=bool(table.header))
    for position, side in enumerate(table.align):
        title, style = (table.header[position], None) if table.header else ("", None if position else "bold")
        grid.add_column(title, justify="left" if side == "<" else "right", overflow="fold", style=style)
    for row in table.rows:
        grid.add_row(*row)
    return grid


def write_rows(chunks: Iterable[dict[str, Any]], path: str | None) -> None:
    """CSV, to a file or else to standard output. Each chunk holds the columns by title."""
    from robust_svm_cli.io.output import atomic_output
    from robust_svm_cli.io.text import write_csv

    with atomic_output(path or "-", text=True) as file:
        for number, columns in enumerate(chunks):
            write_csv(file, list(columns.values()), None if number else list(columns))
            file.flush()


def json_object(content: dict[str, Any]) -> None:
    import json

    print(json.dumps(plain(content), allow_nan=False), flush=True)
