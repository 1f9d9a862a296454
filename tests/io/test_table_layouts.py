"""However a table was saved, it gives the same data."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys

import pyarrow as pa
import pyarrow.parquet
import pytest
from saving import write_copy

from robust_svm_cli.columns.reading import read_training
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.formats import open_table
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.table import as_strings

CLEAN = "größe,depth,label\n1.5,10,café\n-2.25,20,thé\n3.5,30,café\n4.75,45,thé\n"
FEATURES = [[1.5, 10], [-2.25, 20], [3.5, 30], [4.75, 45]]
SECOND_ROW = "-2.25,20,thé\n"
HEADER = "größe,depth,label\n"
TOP = f"Survey\n{HEADER}cm,mm,\n"


def under_header(lines):
    return lambda text: text.replace(HEADER, f"{HEADER}{lines}\n").encode()


SAVED = {
    "plain": str.encode,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "tabs": lambda text: text.replace(",", "\t").encode(),
    "pipes": lambda text: text.replace(",", "|").encode(),
    "spaces": lambda text: text.replace(",", " ").encode(),
    "spaces and decimal commas": lambda text: text.replace(",", " ").replace(".", ",").encode(),
    "title as wide as the table": lambda text: ("Survey,May,2024\n" + text).encode(),
    "aligned": lambda text: ("  " + text.replace(",", "   ").replace("\n", " \n  ")).encode(),
    "padded": lambda text: text.replace(",", " , ").encode(),
    "padded quotes": lambda text: text.replace("café", ' "café"').encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "cp1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final line end": lambda text: text.rstrip().encode(),
    "blank rows": lambda text: ("\n" + text.replace("10,café\n", "10,café\n\n  \n,,\n") + ",,\n").encode(),
    "title": lambda text: ("Survey of 2024\n\n" + text).encode(),
    "padded titles": lambda text: ("Survey,,\nExported,,\n,,\n" + text).encode(),
    "metadata": lambda text: ("Author,Ann\nRows,4\n\n" + text).encode(),
    "group names": lambda text: ("Size,Size,\n" + text).encode(),
    "separator line": lambda text: ("sep=;\n" + text.replace(",", ";")).encode(),
    "numpy header": lambda text: ("# " + text).encode(),
    "trailing separators": lambda text: text.replace("\n", ",\n").encode(),
    "trailing separators below the header": lambda text: text.replace("é\n", "é,\n").encode(),
    "units": under_header("cm,mm,"),
    "units in brackets": under_header("[cm],[mm],[-]"),
    "questions, as from a survey tool": under_header("How big?,How deep?,Which?\nQID1,QID2,QID3"),
    "types and roles, as from Orange": under_header("continuous,continuous,discrete\n,,class"),
    "a rule and a count, as from psql": lambda text: under_header("--+---")(text + "(4 rows)\n"),
    "comments": lambda text: ("# made 2024, 5\n" + text.replace("3.5", "# checked\n3.5")).encode(),
    "footnotes": lambda text: (text + "\nSource: our own count\nAll sizes in cm,,\n").encode(),
    "joined": lambda text: text.replace("3.5", '\ufeff"größe","depth","label"\n3.5').encode(),
    "joined with titles and units": lambda text: (
        (TOP + text[len(HEADER) :]).replace("3.5", TOP + "3.5").encode()
    ),
    "counts above the header": lambda text: ("4,2,\n" + text).encode(),
    "aligned, then a tab": lambda text: re.sub(",(?=[lct])", " \t", text).replace(",", "  ").encode(),
    "gzip": lambda text: gzip.compress(text.encode(), mtime=0),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode("utf-16")),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_data(reader, form):
    data = reader.train(SAVED[form](CLEAN))
    assert data.features.tolist() == FEATURES
    assert data.features.flags.c_contiguous
    assert (data.classes, data.targets.tolist()) == (["café", "thé"], [0, 1, 0, 1])
    assert data.schema.feature_names == ["größe", "depth"]
    assert data.row_numbers.tolist() == [1, 2, 3, 4]
    predicted = reader.predict(data, SAVED[form](CLEAN)).features.tolist()
    # Between rows, a line of empty cells is a row to predict.
    assert predicted == (FEATURES if form != "blank rows" else [FEATURES[0], [2.5, 25], *FEATURES[1:]])


@pytest.mark.parametrize("form", sorted(SAVED.keys() - {"gzip"}))
def test_a_cleaned_copy_differs_only_by_the_row(reader, tmp_path, form):
    write_copy(reader.train(SAVED[form](CLEAN)).origin, tmp_path / "clean", [2])
    assert (tmp_path / "clean").read_bytes() == SAVED[form](CLEAN.replace(SECOND_ROW, ""))


def test_a_compressed_pipe_is_read_and_cleaned(monkeypatch, tmp_path):
    read_end, write_end = os.pipe()
    os.write(write_end, SAVED["gzip"](CLEAN))
    os.close(write_end)
    with open(read_end) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        data = read_training("-", ReadOptions(), "classify")
    write_copy(data.origin, tmp_path / "clean.gz", [2])
    assert data.features.tolist() == FEATURES
    assert gzip.decompress((tmp_path / "clean.gz").read_bytes()).decode() == CLEAN.replace(SECOND_ROW, "")


def test_cleaning_keeps_the_mark_and_drops_all_lines_of_a_row(reader, tmp_path):
    data = reader.train('\ufeff1,"two\nlines",a / 2,x,b / 3,x,a / 4,x, / 5,x,b', header=False)
    write_copy(data.origin, tmp_path / "clean", [1, 5])
    assert (tmp_path / "clean").read_bytes().decode() == "\ufeff2,x,b\n3,x,a\n4,x,\n"


def test_parquet_is_read_and_cleaned(reader, tmp_path):
    columns = {"id": [2**60 + 1, 2, 3], "x": [1.0, None, 3.0], "tags": [{"a": 1}] * 3, "class": [1, 0, 1]}
    table, content = pa.table(columns), io.BytesIO()
    pyarrow.parquet.write_table(table, content)
    data = reader.train(content.getvalue())
    assert (data.features.tolist(), data.classes) == ([[1], [2], [3]], ["0", "1"])
    assert data.ids == [str(2**60 + 1), "2", "3"]
    write_copy(data.origin, tmp_path / "clean", [2])
    assert pyarrow.parquet.read_table(tmp_path / "clean").equals(table.take([0, 2]))
    assert "not a readable Parquet file" in reader.refusal(content.getvalue()[:-9])


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("", ["column 1", "column 2", "column 3"]),
        ("0,1,2,label / ", ["0", "1", "2"]),
        ("0,1,2,3 / ", ["0", "1", "2"]),
        ("2019,2020,2021,grade / ", ["2019", "2020", "2021"]),
        ("1990,1995,2000,2005 / ", ["1990", "1995", "2000"]),
        ("a,a,,b / ", ["a", "a (2)", "column 3"]),
    ],
)
def test_no_row_is_lost_and_no_header_is_read_as_data(reader, header, names):
    data = reader.train(header + "0.5,1,2,0 / 1.5,7,2.5,1 / 2.5,4,1,0 / 3.5,2,8,1")
    assert data.schema.feature_names == names
    assert data.features[:, 0].tolist() == [0.5, 1.5, 2.5, 3.5]


def test_years_are_names_although_a_count_below_looks_like_one(reader):
    rows = "1990,1995,2000,2005 / 0,12,1900,0 / 3,7,40,1 / 2,4,11,0 / 5,2,8,1"
    assert reader.train(rows).schema.feature_names == ["1990", "1995", "2000"]
    rows = "1990,1995,2000,2005 / 1950,1971,1990,2001 / 1960,1962,1985,2005 / 1955,1970,1999,2001"
    assert len(reader.train(rows, "one-class").row_numbers) == 4


@pytest.mark.parametrize("first", ["1,2,a", "0,1,c", "NA,?,a", ",,a", "1,,a", "1,5,y"])
def test_an_unusual_first_row_is_still_a_row(reader, first):
    assert len(reader.train(first + " / 3,4,b / 5,6,a / 7,9,b").row_numbers) == 4


def test_the_header_of_an_all_text_table_is_recognised(reader):
    rows = "red,big,yes / blue,small,no / red,small,yes / blue,big,no"
    assert len(reader.train(rows).row_numbers) == 4
    assert len(reader.train("colour,size,bought / " + rows).row_numbers) == 4


def test_one_column_with_decimal_commas_is_not_split(reader):
    assert reader.train("x / 1,5 / 2,25", "one-class").features.tolist() == [[1.5], [2.25]]


def test_options_override_the_layout(reader):
    assert len(reader.train("5,9,a / 1,2,a / 3,4,b", header=True).row_numbers) == 2
    assert reader.train("1:a / 2:b", delimiter=":").features.tolist() == [[1], [2]]
    assert reader.train("1,да\n2,нет\n".encode("cp1251"), encoding="cp1251").classes == ["да", "нет"]


def test_row_names_without_a_title_are_the_id(reader):
    data = reader.train('"x" "label" / "1" 0.5 "a b" / "2" 0.7 "c"')
    assert (data.ids, data.features.tolist(), data.classes) == (["1", "2"], [[0.5], [0.7]], ["a b", "c"])


def test_an_accent_far_into_the_file_is_decoded(reader):
    content = b"x,label\n" + b"1.000001,plain\n" * 20_000 + b"2,caf\xe9\n"
    assert reader.train(content).classes == ["café", "plain"]


def test_quoted_line_breaks_and_inch_marks_survive_block_ends(reader, small_blocks):
    rows = [f'{row},"a\n\n,b ""{row % 2}""",{row % 2}' for row in range(30)]
    data = reader.train(" / ".join(["x,note,label", *rows, '30,5" disk,0']))
    assert data.features[:, 0].tolist() == list(range(31))
    assert data.schema.columns[1].categories == ('5" disk', 'a\n\n,b "0"', 'a\n\n,b "1"')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        ("x,label", "no data rows"),
        ('x,label / 1,a / 2,"b / 3,a / 4,b', "line 3: a quote is opened and never closed"),
        ("x,y,z,w,label / 1,2,3,a / 4,5,6,b / 7,8,9,a", "line 1: the header has 5 names"),
        ("1,2 / 1,2,3,a / 4,5,6,b / 7,8,9,a", "line 1: 2 cells where the table has 4"),
        (b"PK\x03\x04", "not a readable Excel or zip file"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "not a readable compressed file"),
    ],
)
def test_unreadable_files_are_explained(reader, content, message):
    assert message in reader.refusal(content)


@pytest.mark.parametrize("counts", ["4,3,no,yes", "4,3", "4,4,no,yes,maybe"])
def test_a_first_line_of_counts_is_skipped(reader, counts):
    data = reader.train(counts + " / 0.5,1.5,2.5,0 / 1.5,2.5,7,1 / 2.5,1.5,3,0 / 3.5,0.5,4,1")
    assert len(data.row_numbers) == 4 and any("skipped 1 line" in note for note in data.notes)


@pytest.mark.parametrize("row", ["oops,5,a", "oops,,c", "#DIV/0!,#DIV/0!,c", "oops,oops,b"])
def test_a_bad_first_row_is_not_taken_for_units(reader, row):
    assert "line 2" in reader.refusal(f"x,z,label / {row}" + " / 1.5,2.5,a / 3.5,4.5,b" * 6)


def test_joined_files_must_keep_the_order_of_columns(reader):
    part = " / red,big,yes / blue,small,no" * 3
    assert "line 8: the header comes again" in reader.refusal(f"hue,size,label{part} / size,hue,label{part}")


def test_a_repeated_header_leaves_the_numbers_to_the_fast_parser(reader, small_blocks):
    table = open_table(reader.write(" / ".join(["x,label / 1.5,a / 2.5,b"] * 20)), ReadOptions())
    assert [x for chunk in table.chunks([]) for x in chunk.columns[0].tolist()] == [1.5, 2.5] * 20
    assert table.locate({40}) == {40: "line 60"} and "joined" in table.notes[0]


def test_prose_between_tabs_may_hold_commas_and_stray_quotes(reader):
    texts = ["well, then, yes", '"go on, he said', "no, 5, 6", '"a" or b, c', "so, it, is"]
    path = reader.write(" / ".join(f"{'ab'[row % 2]}\t{text}" for row, text in enumerate(texts)))
    (chunk,) = open_table(path, ReadOptions()).chunks([])
    assert as_strings(chunk.columns[1:]) == texts


def test_the_one_column_that_a_model_needs_is_not_split(reader):
    (chunk,) = open_table(reader.write('note / a b, c / "d, e f" / g, h i'), ReadOptions(), ["note"]).chunks(
        []
    )
    assert as_strings(chunk.columns) == ["a b, c", "d, e f", "g, h i"]


def test_two_stray_quotes_do_not_swallow_the_rows_between(reader):
    assert "line 2: a quote is opened" in reader.refusal('x,label / 1,"a / 2,b / 3,"a / 4,b / 5,a')


@pytest.mark.parametrize("labels", [("良", "不良"), ("陽性", "陰性"), ("はい", "いいえ")])
def test_short_japanese_labels_are_right_or_ask_for_the_encoding(reader, labels):
    content = "".join(["width,label\n", *(f"{n}.5,{labels[n % 2]}\n" for n in range(120))]).encode("cp932")
    assert reader.train(content, encoding="cp932").classes == sorted(labels)
    try:
        assert reader.train(content).classes == sorted(labels)
    except InputError as error:
        assert "--encoding" in str(error)


def test_a_wrong_encoding_names_the_line_and_the_option(reader):
    message = reader.refusal(b"x,label\n1,caf\xe9\n", encoding="utf-8")
    assert "line 2" in message and "--encoding" in message


def test_a_missing_file_is_explained(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*absent"):
        read_training(tmp_path / "absent", ReadOptions(), "classify")


@pytest.mark.parametrize("option", ["format", "decimal", "delimiter", "encoding"])
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=f"--{option}"):
        ReadOptions(**{option: "zip"})
