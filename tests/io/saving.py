"""One table, saved in each format by a writer that is independent of our readers."""

import csv
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet

from robust_svm_cli.io import copying


def write_copy(table, path, dropped=(), labels=None, column=None):
    """With new cells in one column."""
    cells = {
        row: {table.names.index(column) if column else 0: label} for row, label in (labels or {}).items()
    }
    copying.write_copy(table, path, copying.Edits(frozenset(dropped), cells))


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def as_workbook(rows, **more_sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, lines in ({"Data": rows} | more_sheets).items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(content)
    return content.getvalue()


def objects(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def as_json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in objects(rows)).encode()


def as_json_array(rows):
    return json.dumps(objects(rows), indent=1).encode()


def as_parquet(rows):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pa.Table.from_pylist(objects(rows)), content)
    return content.getvalue()


def as_arff(rows):
    def cell(value):
        if isinstance(value, str):
            return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
        return "?" if value is None else repr(value)

    lines = ["% made up", "@relation made_up"]
    for name, *values in zip(*rows, strict=True):
        words = sorted({value for value in values if isinstance(value, str)})
        lines.append(
            f"@attribute {cell(name)} " + ("{" + ",".join(map(cell, words)) + "}" if words else "real")
        )
    return "\n".join([*lines, "@data", *(",".join(map(cell, row)) for row in rows[1:]), ""]).encode()


WRITERS = {
    "csv": as_csv,
    "excel": as_workbook,
    "json lines": as_json_lines,
    "json array": as_json_array,
    "parquet": as_parquet,
    "arff": as_arff,
}
