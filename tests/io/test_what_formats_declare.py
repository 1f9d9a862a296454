"""What a file or a frame says of its columns is believed, and a copy of it loses nothing."""

import datetime
import io
import uuid

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from saving import as_workbook, write_copy
from sklearn.datasets import dump_svmlight_file

from robust_svm_cli.columns.memory import prediction_data, training_data
from robust_svm_cli.columns.reading import read_training
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions

X, LABELS = np.random.default_rng(0).normal(size=60).round(3), ["a", "b"] * 30


def parquet(options=None, **columns):
    pq.write_table(pa.table({"x": X, **columns, "label": LABELS}), content := io.BytesIO(), **options or {})
    return content.getvalue()


def arff(kind, *rows):
    return f"@relation r / @attribute v {kind} / @attribute label {{a,b}} / @data / " + " / ".join(rows)


def copied(reader, data, name, *edits):
    write_copy(data.origin, path := reader.path.with_name(name), *edits)
    return path


@pytest.mark.parametrize("kind", [pl.Categorical, pl.Enum(["a", "b"]), pl.String])
@pytest.mark.parametrize("convert", [pl.DataFrame, pl.DataFrame.to_arrow])
def test_a_null_label_is_refused_in_every_type(convert, kind):
    frame = pl.DataFrame({"x": X, "label": pl.Series(["a", "b", None] * 20, dtype=kind)})
    with pytest.raises(InputError, match="20 labels missing"):
        training_data(convert(frame), "label", "classify")


@pytest.mark.parametrize("values", [["AA", "Aa", "aa"], ["1.1", "1.10", "2"]])
def test_declared_values_stay_distinct_however_rare(reader, values):
    cells, kind = [values[0]] * 58 + values[1:], "{" + ",".join(values) + "}"
    content = arff(kind, *map(",".join, zip(cells, LABELS, strict=True)))
    frame = pd.DataFrame({"v": pd.Categorical(cells)})
    for data in reader.train(content), training_data(frame, LABELS, "classify"):
        assert data.features.sum(axis=0).tolist() == [58, 1, 1]
    assert reader.train(content, target="v").classes == values


@pytest.mark.parametrize(
    ("pattern", "cells"),
    [
        ("MM.dd.yyyy", ["02.01.2020", "03.01.2020"]),
        ("yy-MM-dd", ["20-02-01", "20-03-01"]),
        ("yyyyMMdd", ["20200201", "20200301"]),
        ("yyyy-MM-dd'T'HH", ["2020-02-01T00", "2020-03-01T00"]),
    ],
)
def test_the_pattern_of_an_arff_date_decides(reader, pattern, cells):
    data = reader.train(arff(f'date "{pattern}"', f"{cells[0]},a", f"{cells[1]},b"))
    assert data.features[:, 0].tolist() == [18293, 18322]


def test_an_arff_weight_after_a_space_is_refused(reader):
    assert "no weight" in reader.refusal(arff("real", "1,a", "2,b", "3,a {5}", "4,b"))


def test_sparks_timestamps_keep_their_year_in_the_copy_too(reader):
    ends = [datetime.datetime(9999, 12, 31), datetime.datetime(2020, 1, 1)] * 30
    data = reader.train(parquet({"use_deprecated_int96_timestamps": True, "store_schema": False}, end=ends))
    assert data.features[:2, 1].tolist() == [2932896, 18262]
    assert pq.read_table(copied(reader, data, "copy", [1]))["end"].to_pylist() == ends[1:]


def test_uuids_are_text_and_tensors_are_lists(reader):
    names = [uuid.UUID(int=2**127 + n // 5) for n in range(60)]
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.outer(X, [1, 2, 3]))
    content = parquet(patient=pa.array([each.bytes for each in names], pa.uuid()), t=tensors)
    data = reader.train(content, id="patient")
    assert (data.ids, data.groups.max(), data.schema.width) == (list(map(str, names)), 11, 4)


def test_a_missing_date_is_missing_in_a_typed_column_too(reader):
    born = pd.Series(pd.to_datetime(["1900-01-01", "1980-05-01", "1990-07-01", "1985-01-01"] * 15))
    text = pd.DataFrame({"x": X, "born": born, "label": LABELS}).to_csv(index=False).encode()
    typed, written = (reader.train(each, missing=["1900-01-01"]) for each in (parquet(born=born), text))
    assert typed.features.tolist() == written.features.tolist() and typed.features[:, -1].sum() == 15


@pytest.mark.parametrize("index", [pd.RangeIndex(1001, 1061, name="customer"), pd.RangeIndex(120, 0, -2)])
def test_an_index_that_is_only_in_the_metadata_is_the_id_and_is_copied(reader, index):
    frame = pd.DataFrame({"x": X, "label": LABELS}, index)
    data = reader.train(frame.to_parquet())
    assert data.ids == list(map(str, index)) and data.schema.width == 1
    pd.testing.assert_frame_equal(pd.read_parquet(copied(reader, data, "copy", [2])), frame.drop(index[1]))


def test_string_views_can_be_copied_and_relabelled(reader):
    pq.write_table(pa.table(pl.DataFrame({"x": X, "label": LABELS})), content := io.BytesIO())
    path = copied(reader, reader.train(content.getvalue()), "copy", [2], {1: "c"}, "label")
    assert pq.read_table(path)["label"].to_pylist() == ["c", *LABELS[2:]]


def test_a_folder_may_have_links_and_a_part_without_values(tmp_path):
    for name, when in (("table/year=2020", None), ("elsewhere", datetime.datetime(1970, 1, 3))):
        (tmp_path / name).mkdir(parents=True)
        pd.DataFrame({"x": X, "when": [when] * 60, "label": LABELS}).to_parquet(tmp_path / name / "p.parquet")
    (tmp_path / "table/year=2021").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "table/year=2020/up").symlink_to(tmp_path / "table")
    data = read_training(tmp_path / "table", ReadOptions(), "classify")
    assert data.features[:, 2].tolist() == [2] * 120
    write_copy(data.origin, tmp_path / "copy.parquet", [1])
    assert pq.read_table(tmp_path / "copy.parquet").num_rows == 119
    (tmp_path / "table/_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta Lake"):
        read_training(tmp_path / "table/year=2020", ReadOptions(), "classify")


def test_a_record_batch_and_wide_integers_are_read():
    wide = pl.DataFrame({"x": X, "n": pl.Series([3, 4] * 30, dtype=pl.Int128)})
    for frame in wide, pa.record_batch({"x": X, "n": [3, 4] * 30}):
        assert training_data(frame, LABELS, "classify").features[:2].tolist() == [[X[0], 3], [X[1], 4]]


def test_a_spreadsheets_time_goes_on_past_midnight(reader):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["at", "label"])
    for hour in range(1, 31):
        book.active.append([hour / 24, LABELS[hour]])
        book.active.cell(hour + 1, 1).number_format = "h:mm"
    book.save(content)
    assert 24 * reader.train(content.getvalue()).features[:, 0] == pytest.approx(range(1, 31))
    assert reader.train("at,label / 20:30:00,a / PT36H00M00S,b").features[1, 0] == 1.5


def test_formulas_without_results_are_refused(reader):
    assert "without results" in reader.refusal(
        as_workbook([["x", "r", "label"], [1, "=A2/2", "a"], [2, 1, "b"]])
    )


@pytest.mark.parametrize("decimal", [".", ","])
def test_the_copy_of_a_workbook_reads_as_it_does(reader, decimal):
    rows = [["-x", "culture", "label"], *zip(X.tolist(), ["+ve", "-ve", "@home"] * 20, LABELS, strict=True)]
    data = reader.train(as_workbook(rows), decimal=decimal)
    again = read_training(copied(reader, data, "copy.csv"), ReadOptions(decimal=decimal), "classify")
    assert again.schema == data.schema and again.features.tolist() == data.features.tolist()


def test_a_libsvm_comment_gives_the_first_index(reader):
    rows = np.column_stack([np.zeros(60), X, -X])
    dump_svmlight_file(rows, [0, 1] * 30, content := io.BytesIO(), comment="c")
    trained = training_data(rows + 1, [0, 1] * 30, "classify")
    assert reader.predict(trained, content.getvalue()).features.toarray() == pytest.approx(rows)


def test_a_letter_across_the_first_piece_is_still_utf8(reader):
    lines = "x,label\n" + "1.5,a\n2.5,b\n" * 21_843
    content = (lines + "1" * (2**18 - 2 - len(lines)) + ",é\n" + "2,é\n").encode()
    assert content[2**18 - 1 : 2**18 + 1] == "é".encode() and reader.train(content).classes == ["a", "b", "é"]


def test_a_masked_cell_is_missing_whatever_the_options():
    masked = np.ma.masked_greater(np.column_stack([X, -X]), 1)
    plain, kept = (
        training_data(masked, LABELS, "classify", options=ReadOptions(keep=each)) for each in ([], [1])
    )
    assert (
        plain.features.tolist()
        == kept.features.tolist()
        == prediction_data(masked, kept.schema).features.tolist()
    )


def test_an_integer_is_a_position_even_among_numbered_columns():
    frame = pd.DataFrame(np.outer(X, [1, 2, 3]), columns=[1, 2, 3])
    assert training_data(frame, LABELS, "classify", options=ReadOptions(ignore=[1])).schema.column_names == [
        "1",
        "3",
    ]
