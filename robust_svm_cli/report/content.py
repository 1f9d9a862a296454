"""A report as data. `cli/terminal` prints it, and `as_text` makes a result's repr of it."""

import math
from collections.abc import Sequence
from dataclasses import asdict, is_dataclass
from typing import Any, NamedTuple


class TextTable(NamedTuple):
    header: Sequence[str] | None
    rows: Sequence[Sequence[str]]
    align: str  # < or > for each column


type Facts = dict[str, str]  # named statements, one below the other
type Block = Facts | TextTable | str  # a str is a paragraph, and an empty one a blank line
type Report = list[Block]


def harmless(text: str) -> str:
    """With control characters spelled out."""
    if text.isprintable():
        return text
    from robust_svm_cli.io.text import printable  # it loads NumPy

    return printable(text)


def as_table(block: Facts | TextTable) -> TextTable:
    header, rows, align = TextTable(None, list(block.items()), "<<") if isinstance(block, dict) else block
    return TextTable(
        header and list(map(harmless, header)), [list(map(harmless, row)) for row in rows], align
    )


def as_text(report: Report) -> str:
    """Nothing is wrapped, so that grep works."""
    return "\n".join(harmless(block) if isinstance(block, str) else _aligned(block) for block in report)


def _aligned(block: Facts | TextTable) -> str:
    header, rows, align = as_table(block)
    lines = [header, *rows] if header else rows
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(align, widths, strict=False))
    return "\n".join(layout.format(*line).rstrip() for line in lines)


def plain(value: Any) -> Any:
    """Builtins only, with None for a number that JSON cannot hold."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
