"""A Parquet file, or a folder of them with `key=value` subfolders as Hive writes them, as a Table."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

# The public pyarrow.parquet.read_table and pyarrow.dataset load pandas; ParquetFile does not.
from pyarrow.parquet import ParquetFile, ParquetWriter

from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits
from robust_svm_cli.io.copying import Edits, FileTable
from robust_svm_cli.io.formats import arrow
from robust_svm_cli.io.issues import counted, listed, quoted, the_column
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.source import Source
from robust_svm_cli.io.table import Chunk, Table, Texts, zones_of
from robust_svm_cli.parallel import allowed_cores, map_ahead

_BATCH_BYTES, _MIN_BATCH_ROWS = 2**23, 1_024
_WORTH_THREADS = 10**5  # values
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Part(NamedTuple):
    path: str
    # The columns that the names of its folders give.
    partition: dict[str, str]


class ParquetTable(FileTable):
    locate = Table.locate

    def __init__(self, source: Source, options: ReadOptions, known_names: Collection[str] = ()) -> None:
        self.source, self.copy_suffix = source, ".parquet" if source.is_folder else ""
        self._parts, ignored = _find_parts(source.name) if source.is_folder else ([Part(source.name, {})], [])
        self._rows, schemas = 0, []
        for number, (part, _, file) in enumerate(self._files()):
            schemas.append(file.schema_arrow)
            keys = [key for key in part.partition if key not in schemas[-1].names]
            if not number:
                self._keys, self._metadata = keys, file.metadata
            elif differing := {*schemas[-1].names, *keys} ^ {*schemas[0].names, *self._keys} | {*keys} ^ {
                *self._keys
            }:
                raise InputError(
                    f"{part.path} and {self._parts[0].path} differ in the columns "
                    f"{listed(sorted(differing))}; a folder must hold the parts of one table"
                )
            self._rows += file.metadata.num_rows
        self._schema, self._index = _with_range_index(schemas[0]) if len(schemas) == 1 else (schemas[0], None)
        with suppress(pa.ArrowException):  # As text, parts of any types can still be read.
            self._schema = (
                pa.unify_schemas(schemas, promote_options="permissive") if schemas[1:] else self._schema
            )
        # Partitions come first, since the last column is taken for the label.
        titles = self._keys + self._schema.names
        limits.check_columns(source.name, len(titles))
        super().__init__(source.name, titles, named=True)
        self.given_mark = options.decimal
        self.declared = {len(self._keys) + at: kind for at, kind in arrow.declared(self._schema).items()}
        self.zones = zones_of([*self._keys, *self._schema.types])
        if source.is_folder:
            others = f", and ignored {listed(ignored)}" if ignored else ""
            self.notes.append(f"read {counted(len(self._parts), 'Parquet file')} as one table{others}")

    def estimated_values(self) -> float:
        return self._rows * self._values_per_row

    @cached_property
    def _values_per_row(self) -> int:
        """A list, such as an embedding, holds many."""
        if not self._metadata.num_rows or not any(pa.types.is_nested(kind) for kind in self._schema.types):
            return len(self.names)
        group = self._metadata.row_group(0)
        return sum(group.column(at).num_values for at in range(group.num_columns)) // max(group.num_rows, 1)

    def chunks(self, as_text: Collection[int]) -> Iterator[Chunk]:
        def convert(read: tuple[np.ndarray, list[str], Any]) -> Chunk:
            rows, partition, batch = read
            constant = [Texts([text], np.zeros(len(rows), np.intp)) for text in partition]
            stored = enumerate(batch.columns, len(constant))
            return Chunk(rows, [*constant, *(arrow.to_cells(array, at in as_text) for at, array in stored)])

        return map_ahead(convert, self._batches())

    def copy(self, edits: Edits, output: IO[bytes]) -> None:
        codec = (
            self._metadata.row_group(0).column(0).compression if self._metadata.num_row_groups else "SNAPPY"
        )
        fields = [*(pa.field(key, pa.string()) for key in self._keys), *self._schema]
        schema = pa.schema(fields, None if self._keys else self._schema.metadata)
        dropped = np.array(sorted(edits.dropped), dtype=np.int64)
        with (
            self.source.packed(output) as packed,
            ParquetWriter(packed, schema, compression=codec.replace("UNCOMPRESSED", "NONE")) as writer,
        ):
            for rows, partition, batch in self._batches():
                arrays = [
                    pa.array([text or None] * len(rows), pa.string()) for text in partition
                ] + batch.columns
                by_column: defaultdict[int, dict[int, str]] = defaultdict(dict)
                for row in edits.cells.keys() & set(rows.tolist()):
                    for column, cell in edits.cells[row].items():
                        by_column[column][row - rows[0]] = cell
                for column, cells in by_column.items():
                    arrays[column] = self._rewritten(arrays[column], cells, column)
                try:
                    edited, kept = pa.record_batch(arrays, schema), np.flatnonzero(~np.isin(rows, dropped))
                except pa.ArrowException as error:
                    raise InputError(f"the parts of {self.name} have different types ({error})") from error
                # Slices, since Arrow cannot filter every type.
                runs = np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1) if kept.size else []
                writer.write_table(
                    pa.Table.from_batches([edited.slice(run[0], len(run)) for run in runs], schema)
                )

    def fingerprints(self, copy: Source) -> set[int]:
        table = ParquetTable(copy, ReadOptions())
        batches = (batch for _, _, batch in table._batches())
        return {hash(repr(row)) for batch in batches for row in batch.to_pylist()}

    def _rewritten(self, array: Any, cells: dict[int, str], column: int) -> Any:
        if pa.types.is_dictionary(array.type):
            # Categories keep their order, and new ones come last.
            values = self._rewritten(array.dictionary_decode(), cells, column)
            coded = pa.concat_arrays([array.dictionary, values]).dictionary_encode()
            return coded[len(array.dictionary) :].cast(array.type)
        if array.type == pa.string_view():
            return self._rewritten(array.cast(pa.large_string()), cells, column).cast(array.type)
        places = np.arange(len(array))
        places[list(cells)] = len(array) + np.arange(len(cells))
        try:
            return pa.concat_arrays(
                [array, pa.array([cell or None for cell in cells.values()], pa.string()).cast(array.type)]
            ).take(places)
        except pa.ArrowException as error:
            raise InputError(
                f"{self.name}: {the_column(self.names[column])} has the type {array.type}, which cannot "
                f"hold every one of {listed(sorted(set(cells.values())))}"
            ) from error

    def _files(self) -> Iterator[tuple[Part, Source, Any]]:
        for part in self._parts:
            source = Source(part.path) if self.source.is_folder else self.source
            with source.refusing("Parquet", pa.ArrowException):
                # Through a Python file, Arrow's threads would wait for each other.
                path = source.plain_path
                file = ParquetFile(
                    pa.OSFile(os.fsencode(path)) if path else source.file,
                    pre_buffer=False,
                    coerce_int96_timestamp_unit="us",
                )
                _ = file.schema_arrow.names  # A damaged schema shows only now.
            yield part, source, file
            if source is not self.source:
                source.close()

    def _batches(self) -> Iterator[tuple[np.ndarray, list[str], Any]]:
        first_row, names = 1, self._schema.names
        size = max(_BATCH_BYTES // (8 * self._values_per_row + 1), _MIN_BATCH_ROWS)
        # Arrow's pool belongs to the whole process, so it is used only if all its threads are allowed.
        use_threads = 1 < pa.cpu_count() <= allowed_cores() and self.estimated_values() > _WORTH_THREADS
        for part, source, file in self._files():
            with source.refusing("Parquet", pa.ArrowException):
                for batch in file.iter_batches(size, use_threads=use_threads):
                    batch.validate(full=True)
                    rows = np.arange(first_row, first_row + batch.num_rows)
                    if self._index:
                        index = self._index.start + self._index.step * (rows - 1)
                        batch = batch.append_column(
                            names[-1],
                            pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(index)]),
                        )
                    ordered = batch if batch.schema.names == names else batch.select(names)
                    if self.source.is_folder and ordered.schema.types != self._schema.types:
                        with suppress(pa.ArrowException):
                            ordered = ordered.cast(self._schema)
                    yield rows, [part.partition[key] for key in self._keys], ordered
                    first_row += batch.num_rows


def _with_range_index(schema: Any) -> tuple[Any, range | None]:
    """pandas keeps an index such as 5000 to 5999 in the metadata alone. Here it becomes a last column."""
    try:
        (index,) = (pandas := schema.pandas_metadata)["index_columns"]
        numbers, name = range(index["start"], index["stop"], index["step"]), index["name"]
    except TypeError, KeyError, ValueError:
        return schema, None
    if name in schema.names or (name is None and numbers == range(len(numbers))):
        return schema, None
    field = "__index_level_0__" if name is None else str(name)
    column = {
        "name": name,
        "field_name": field,
        "pandas_type": "int64",
        "numpy_type": "int64",
        "metadata": None,
    }
    pandas |= {"index_columns": [field], "columns": [*pandas.get("columns", []), column]}
    return schema.append(pa.field(field, pa.int64())).with_metadata(
        schema.metadata | {b"pandas": json.dumps(pandas)}
    ), numbers


def _find_parts(folder: str) -> tuple[list[Part], list[str]]:
    """The Parquet files, with part-2 before part-10, and the names of other files."""
    parts: list[Part] = []
    ignored: list[str] = []
    # A partition's table is in the folder above the first key=value.
    above = os.listdir(
        next(
            each for each in [Path(folder).resolve(), *Path(folder).resolve().parents] if "=" not in each.name
        )
    )
    for inner, subfolders, files in os.walk(folder, onerror=_fail, followlinks=True):
        if {"_delta_log", ".hoodie"} & {*subfolders, *above} or any(
            n.endswith(".metadata.json") for n in files
        ):
            raise InputError(
                f"{folder} is a Delta Lake, Hudi or Iceberg table, whose files may hold deleted rows; "
                "export its current rows as Parquet"
            )
        # A link to a folder above it would never end.
        here = Path(inner).resolve()
        subfolders[:] = [
            name for name in _visible(subfolders) if not here.is_relative_to((here / name).resolve())
        ]
        pairs = (name.split("=", 1) for name in os.path.relpath(inner, folder).split(os.sep) if "=" in name)
        partition = {
            unquote(key): unquote(value).replace(_NULL_PARTITION, "").strip() for key, value in pairs
        }
        for name in _visible(files):
            if name.lower().endswith(".parquet") or _is_parquet(os.path.join(inner, name)):
                parts.append(Part(os.path.join(inner, name), partition))
            else:
                ignored.append(name)
        if len(parts) + len(ignored) > limits.MAX_FOLDER_FILES:
            raise InputError(f"{folder} holds more than the limit of {limits.MAX_FOLDER_FILES:,} files")
    if not parts:
        example = f", such as {quoted(ignored[0])}" if ignored else ""
        raise InputError(f"{folder} is a folder with no Parquet files; give the name of one file{example}")
    return parts, ignored


def _visible(names: list[str]) -> list[str]:
    """Writers keep their logs and checksums under names that start with a point or an underscore."""
    shown = (name for name in names if name[0] != "." and (name[0] != "_" or "=" in name))
    return sorted(shown, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))


def _is_parquet(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"PAR1"


def _fail(error: OSError) -> None:
    raise error
