"""Everything that is printed. Results go to standard output, and messages to standard error."""

import math
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any

import typer

# Rich lays out about a thousand rows a second, so longer tables are printed plainly.
_MOST_RICH_ROWS = 300


def is_terminal(stream: IO[str]) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def harmless(text: str) -> str:
    if text.isprintable():
        return text
    from robust_svm_cli.io.text import printable  # it loads NumPy

    return printable(text)


def note(text: str) -> None:
    _message("note", "cyan", text)


def warning(text: str) -> None:
    _message("warning", "yellow", text)


def error(text: str) -> None:
    _message("error", "red", text)


def aside(text: str) -> None:
    """A line for standard error. Work goes on if nobody reads it."""
    with suppress(OSError):
        print(text, file=sys.stderr, flush=True)


def _message(kind: str, colour: str, text: str) -> None:
    coloured = is_terminal(sys.stderr) and not os.environ.get("NO_COLOR")
    prefix = typer.style(f"{kind}:", fg=colour, bold=True) if coloured else f"{kind}:"
    aside(f"{prefix} " + "\n".join(map(harmless, text.split("\n"))))


def paragraph(text: str = "") -> None:
    if is_terminal(sys.stdout):
        _console().print(harmless(text))
    else:
        print(harmless(text), flush=True)


def facts(items: dict[str, str]) -> None:
    """Named statements, one below the other."""
    table(None, list(items.items()), "<<")


def table(header: Sequence[str] | None, rows: Sequence[Sequence[str]], align: str) -> None:
    """`align` has < or > for each column. Off a terminal nothing is wrapped, so that grep works."""
    lines = [list(map(harmless, line)) for line in ([header, *rows] if header else rows)]
    if is_terminal(sys.stdout) and len(rows) <= _MOST_RICH_ROWS:
        _rich_table(lines, align, titled=bool(header))
        return
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(align, widths, strict=True))
    print("\n".join(layout.format(*line).rstrip() for line in lines), flush=True)


def _rich_table(lines: list[list[str]], align: str, titled: bool) -> None:
    from rich.table import Table

    grid = Table(box=None, pad_edge=False, show_header=titled)
    for position, side in enumerate(align):
        style = "bold" if position == 0 and not titled else None
        grid.add_column(
            lines[0][position], justify="left" if side == "<" else "right", overflow="fold", style=style
        )
    for line in lines[titled:]:
        grid.add_row(*line)
    _console().print(grid)


def _console() -> Any:
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False)


def json_object(content: dict[str, Any]) -> None:
    import json

    print(json.dumps(_plain(content), allow_nan=False), flush=True)


def _plain(value: Any) -> Any:
    """Builtins only, with null for a number that JSON cannot hold."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
