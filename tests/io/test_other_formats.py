"""Every format gives the same data as CSV, and a file in none of them is refused by name."""

import datetime
import gzip
import io
import pickle
import random
import sqlite3
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from saving import WRITERS, as_arff, as_csv, as_json_array, as_json_lines, as_parquet, as_workbook, objects

from robust_svm_cli.columns.reading import read_training
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits
from robust_svm_cli.io.formats import excel, jsonl, open_table
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.table import as_strings

ROWS = [["x", "z", "label"], [1.5, 10, "a"], [-2.25, 20, "b"], [3.5, 35, "a"], [4.75, 45, "b"]]
FEATURES = [row[:2] for row in ROWS[1:]]
WORDS = ["plain", "a, b; c", 'say "hi"', "it's 5% {x}", "naïve\\café"]


def cells(reader, content, **options):
    """Each column's texts, by name."""
    table = open_table(reader.write(content), ReadOptions(**options))
    chunks = list(table.chunks(range(len(table.names))))
    table.problems.raise_if_any()
    return {name: as_strings(chunk.columns[at] for chunk in chunks) for at, name in enumerate(table.names)}


def random_rows(seed):
    generator = random.Random(seed)
    names = [f"größe {column}" for column in range(generator.randint(1, 4))]
    rows = [[*names, "kind", "label"]]
    for row in range(generator.randint(30, 60)):
        numbers = [float(f"{generator.gauss():.12f}e{generator.randint(-20, 20)}") for _ in names]
        rows.append(
            [*(None if generator.random() < 0.1 else n for n in numbers), WORDS[row % 5], "ab"[row % 2]]
        )
    return rows


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("form", sorted(WRITERS.keys() - {"csv"}))
def test_a_random_table_is_the_same_in_every_format(reader, small_blocks, monkeypatch, form, seed):
    monkeypatch.setattr(excel, "_CELLS_PER_CHUNK", 40)
    monkeypatch.setattr(jsonl, "_BLOCK_BYTES", 500)
    monkeypatch.setattr(jsonl, "_HELD_BYTES", seed % 2 * 10**6)
    rows = random_rows(seed)
    expected, data = reader.train(as_csv(rows)), reader.train(content := WRITERS[form](rows))
    np.testing.assert_array_equal(data.features, expected.features)
    assert (data.classes, data.targets.tolist()) == (expected.classes, expected.targets.tolist())
    assert data.schema.feature_names == expected.schema.feature_names
    chunks = reader.chunks(gzip.compress(content), expected.schema, expected.classes)
    np.testing.assert_array_equal(np.vstack([chunk.features for chunk in chunks]), expected.features)


@pytest.mark.parametrize("form", sorted(WRITERS.keys() - {"csv"}))
def test_a_damaged_file_is_read_or_refused(reader, form):
    generator, sound, refused = random.Random(form), WRITERS[form](ROWS), 0
    for _ in range(60):
        content, start = bytearray(sound), generator.randrange(len(sound))
        content[start : start + generator.choice([0, 1, 5])] = generator.choice(
            [b"", *b"' { } , % \xff 9 \\".split()]
        )
        try:
            assert np.isfinite(reader.train(bytes(content)).features).all()
        except InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("form", "place"),
    [
        ("excel", "row 4 of the sheet"),
        ("json lines", "line 3"),
        ("json array", "object 3"),
        ("arff", "line 9"),
    ],
)
def test_a_bad_cell_is_located(reader, form, place):
    rows = [*ROWS[:3], ["oops", 1, "a"], *ROWS[1:] * 3]
    content = WRITERS[form](rows).replace(b"{'oops'}", b"real")
    assert f"{place}, column 'x': 'oops'" in reader.refusal(content)


def test_a_sheet_is_laid_out_like_csv(reader):
    lines = [[], ["Survey of 2024"], [], ROWS[0], ["cm", "kg"], *ROWS[1:3], [" "], ROWS[0], *ROWS[3:]]
    rows = [[None, *line] for line in [*lines, [], ["Source: our own count"]]]
    data = reader.train(as_workbook(rows))
    assert (data.features.tolist(), data.schema.feature_names) == (FEATURES, ["x", "z"])
    assert data.origin.locate({3}) == {3: "row 10 of the sheet"}


def test_cells_keep_their_types(reader):
    day, wait = datetime.date(2020, 1, 5), datetime.timedelta(hours=30)
    rows = [
        ["code", "day", "wait", "flag", "mixed"],
        ["007", day, wait, True, 1e-12],
        ["8", day, wait, False, "#N/A"],
    ]
    assert cells(reader, as_workbook(rows)) == {
        "code": ["007", "8"],
        "day": ["2020-01-05"] * 2,
        "wait": ["108000"] * 2,
        "flag": ["true", "false"],
        "mixed": ["1e-12", "#N/A"],
    }
    assert "'#DIV/0!' is not a number" in reader.refusal(as_workbook([*ROWS, *ROWS[1:], ["#DIV/0!", 1, "a"]]))


def test_the_sheet_is_the_only_table_or_is_asked_for(reader):
    assert reader.train(as_workbook([["Read me"]], Empty=[], Rows=ROWS)).features.tolist() == FEATURES
    both = as_workbook(ROWS[:3], All=ROWS)
    assert "'Data', 'All'; choose one with --sheet" in reader.refusal(both)
    assert [len(reader.train(both, sheet=sheet).targets) for sheet in ("all", "2", "1")] == [4, 4, 2]
    assert "no sheet 'Third'" in reader.refusal(both, sheet="Third")
    assert "--sheet does not apply" in reader.refusal(as_csv(ROWS), sheet="1")


def test_a_stray_far_cell_is_refused_but_a_far_format_is_not(reader):
    book, formatted, stray = openpyxl.load_workbook(io.BytesIO(as_workbook(ROWS))), io.BytesIO(), io.BytesIO()
    book.active["XFD1048576"].number_format = "0.00"
    book.save(formatted)
    book.active["XFD1048576"] = 1
    book.save(stray)
    assert reader.train(formatted.getvalue()).features.tolist() == FEATURES
    assert "column XFD and row 1048576, over the limit" in reader.refusal(stray.getvalue())


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("MAX_WORKBOOK_BYTES", as_workbook(ROWS)),
        ("MAX_JSON_ARRAY_BYTES", as_json_array(ROWS)),
        ("MAX_JSON_DEPTH", b'{"a": {"b": {"c": {"d": 1}}}, "label": 1}'),
        ("MAX_COLUMNS", as_json_lines(ROWS)),
        ("MAX_COLUMNS", as_arff(ROWS)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_reader_has_its_limit(reader, monkeypatch, limit, content):
    monkeypatch.setattr(limits, limit, 2)
    assert "limit of" in reader.refusal(content)


def test_json_keys_may_be_nested_absent_or_late(reader, monkeypatch):
    monkeypatch.setattr(jsonl, "_BLOCK_BYTES", 8)
    lines = '{"n": 9007199254740993, "at": {"x": NaN}, "s": "NaN"} /  / '
    lines += '{"at": null, "n": "2"} / {"at": {"x": 1}, "b": true}'
    assert cells(reader, lines) == {
        "n": ["9007199254740993", "2", ""],
        "at.x": ["", "", "1"],
        "s": ["NaN", "", ""],
        "b": ["", "", "true"],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"x": 1} / {"x": 2 / {"x": 3}', "line 2"),
        ('// made up / {"x": 1, "label": 2} / {"x": 2, "label": 1}', "line 1"),
        ("{'x': 1, 'label': 2} / {'x': 2, 'label': 1}", "line 1"),
        ("[1, 2] / [3, 4]", "as one object"),
        ('{"x": {"0": 1, "1": 2}, "label": {"0": "a", "1": "b"}}', "not a list of rows"),
        ('{"count": 1, "data": [{"x": 1}]}', "not a list of rows"),
        ('{ /  "x": 1 / }', "not a list of rows"),
        ('[{"x": 1}, 2]', "not a readable JSON file"),
        ("@relation r / @attribute bag relational / @data", "line 2"),
        ("@relation r / @attribute x real", "no @data"),
        ("@relation r / @attribute x real / @attribute y real / @data / 1,2 / 1,2,{3}", "line 6: 3 cells"),
        ("@relation r / @attribute x real / @attribute y real / @data / {2 1}", "line 5"),
    ],
)
def test_faults_in_json_and_arff_are_explained(reader, content, message):
    assert message in reader.refusal(content)


def test_arff_rows_may_be_sparse_spaced_quoted_or_commented(reader):
    head = "@RELATION r / @ATTRIBUTE\t'my x' REAL % cm / @attribute s string / "
    head += "@attribute c { no, 'y s' } / @DATA"
    rows = (
        "% first / 1, 'a, b' ,no % last / 2 \"q\\\"\" 'y s' / {0 3, 1 'w w'} / {1 v,2 'y s'} / ?,two words,no"
    )
    assert cells(reader, f"{head} / {rows}") == {
        "my x": ["1", "2", "3", "0", "?"],
        "s": ["a, b", 'q"', "w w", "v", "two words"],
        "c": ["no", "y s", "no", "y s", "no"],
    }


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    rows = [{**row, "shop": shop} for row, shop in zip(objects(ROWS), ["a/b", "a/b", "c", None], strict=True)]
    pyarrow.parquet.write_to_dataset(pa.Table.from_pylist(rows), tmp_path, partition_cols=["shop"])
    (tmp_path / "_SUCCESS").touch()
    table = open_table(tmp_path, ReadOptions())
    chunks = list(table.chunks([]))
    read = zip(*(as_strings(chunk.columns[at] for chunk in chunks) for at in (0, 1)), strict=True)
    assert table.names == ["shop", "x", "z", "label"]
    assert sorted(read) == [("", "4.75"), ("a/b", "-2.25"), ("a/b", "1.5"), ("c", "3.5")]


def test_parts_are_read_in_order_and_must_agree(tmp_path):
    with pytest.raises(InputError, match="folder with no Parquet files"):
        open_table(tmp_path, ReadOptions())
    (tmp_path / "part-2.parquet").write_bytes(as_parquet(ROWS[:3]))
    (tmp_path / "part-10").write_bytes(as_parquet([row[::-1] for row in [ROWS[0], *ROWS[3:]]]))
    assert read_training(tmp_path, ReadOptions(), "classify").features.tolist() == FEATURES
    (tmp_path / "part-11.parquet").write_bytes(as_parquet([row[1:] for row in ROWS]))
    with pytest.raises(InputError, match=r"part-11.* differ in the columns 'x'"):
        open_table(tmp_path, ReadOptions())
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta Lake"):
        open_table(tmp_path, ReadOptions())


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("rows.csv", as_csv(ROWS))


def write_tar(path):
    with tarfile.open(path, "w:gz") as archive:
        archive.add(__file__, "rows.csv")


def write_mat(path):
    from scipy.io import savemat

    savemat(path, {"x": FEATURES}, appendmat=False)


def write_with(save):
    def write(path):
        with open(path, "wb") as file:
            save(file)

    return write


FOREIGN = {
    "zip archive": write_zip,
    "tar archive": write_tar,
    "MATLAB": write_mat,
    "SQLite": lambda path: sqlite3.connect(path).execute("create table t (x)").connection.close(),
    ".npy": write_with(lambda file: np.save(file, FEATURES)),
    ".npz": write_with(lambda file: np.savez(file, FEATURES)),
    "pickle": pickle.dumps(ROWS),
    "Feather": write_with(lambda file: pa.ipc.new_file(file, pa.schema([("x", pa.int8())])).close()),
    "robust-svm model": (Path(__file__).parents[1] / "format_1" / "ramp.joblib").read_bytes(),
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    "HTML page": "\n<!DOCTYPE html>\n<p>1,2,a</p>".encode("utf-16"),
    "XML document": b'<?xml version="1.0"?>\n<rows/>',
    "PDF document": b"%PDF-1.7\n",
    "SPSS": b"$FL2@(#) SPSS DATA FILE\x02\0\0\0",
    "LIBLINEAR model": b"svm_type c_svc\nkernel_type rbf\n",
    "Vowpal Wabbit": b"1 |f a:1 b:2\n-1 |f a:2 b:1\n",
    "binary data": bytes([1, 2, 3, 65, 44, 10] * 40),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_anything_else_is_refused_by_name(reader, kind):
    write = FOREIGN[kind]
    if callable(write):
        write(reader.path)
    content = reader.path.read_bytes() if callable(write) else write
    assert kind in reader.refusal(content) and kind in reader.refusal(content, format="csv")


@pytest.mark.parametrize("title", ["[cm]", "{x}", "<5", "% fat", "PK", "MZ", "version", "ORCID", "@home"])
def test_an_odd_first_title_is_still_csv(reader, title):
    assert reader.train(as_csv([[title, "z", "label"], *ROWS[1:]])).features.tolist() == FEATURES
