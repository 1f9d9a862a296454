"""A copy differs from the input only in the rows dropped and the labels replaced."""

import gzip
import io
import random

import pyarrow as pa
import pyarrow.parquet
import pytest
from saving import as_arff, as_csv, as_json_array, as_json_lines, as_parquet, as_workbook, write_copy

from robust_svm_cli.errors import InputError
from robust_svm_cli.io.copying import check_copy
from robust_svm_cli.io.formats import open_table
from robust_svm_cli.io.options import ReadOptions

ROWS = [["x", "label"], [1.5, "a"], [2.5, "b"], [3.5, "a"], [4.5, "b"]]
EDITED = [["x", "label"], [1.5, "b"], [3.5, "a"], [4.5, "b"]]
LABELS = ["plain", "a, b; c", 'say "hi"', "it's", "café"]
ARFF = "@relation r\n@attribute x real\n@attribute label {a,b}\n@attribute z real\n@data\n"


@pytest.fixture
def copy(reader, tmp_path):
    def edited(content, labels, dropped=(), name="copy", column="label", **options):
        table = open_table(reader.write(content), ReadOptions(**options))
        write_copy(table, tmp_path / name, dropped, labels, column)
        return (tmp_path / name).read_bytes()

    return edited


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("save", [as_csv, as_json_lines, as_arff])
def test_a_copy_is_what_the_writer_would_have_saved(copy, save, seed):
    generator = random.Random(seed)
    rows = [["x", "note", "label"], *([n + 0.5, generator.choice(LABELS), LABELS[n % 5]] for n in range(40))]
    chosen = generator.sample(range(11, 41), 12)
    # The writer quotes a label only if it must, and a copy keeps quotes that were there.
    labels = {row: generator.choice(LABELS[1:3]) for row in chosen[:8]}
    edited = [[*row[:2], labels.get(n, row[2])] for n, row in enumerate(rows) if n not in chosen[8:]]
    assert copy(save(rows), labels, chosen[8:]) == save(edited)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ('Größe\r\n\r\nlabel;x\r\na;1,5\r\n LABEL ;"2,5"\r\nb;3\r\n', "thé"),
        ('n,label,x\n"é\n,",a,1\n"two\nlines", "LABEL",2\nc,b,3', "thé"),
        ("é\tx\tlabel\r1\t2\ta\r3\t\tLABEL\r", "thé"),
        ('  é   n    label\n  1  "p q"  a\n  2  "r s"\tLABEL \n', "thé"),
        ('{"é":1,"label":"a"}\n\n{"é" : {"label":1}, "s":"\\"label\\":", "label": "LABEL" }\n', "thé"),
        ("% é\n" + ARFF + "1,a,2\n% 1,a,2\n3, LABEL ,4 % a\n", "thé"),
        ("# é\na 1:1\n  LABEL qid:1 2:1 # a\n", "thé"),
    ],
)
def test_every_other_byte_stays(copy, text, spelled, encoding):
    before, after = (text.replace("LABEL", label).encode(encoding) for label in ("b", spelled))
    after = after.replace(
        *(each.encode(encoding.removesuffix("-sig").replace("16", "16-le")) for each in ("b}", "b,thé}"))
    )
    assert gzip.decompress(copy(gzip.compress(before), {2: spelled}, encoding=encoding)) == after


def test_json_labels_keep_their_type(copy):
    lines = b'{"label": 0}\n{"label": "0"}\n{"label": false}\n'
    assert copy(lines, {1: "1", 2: "1", 3: "True"}) == b'{"label": 1}\n{"label": "1"}\n{"label": true}\n'


def test_a_sparse_arff_row_gains_the_label_that_it_left_out(copy):
    before, after = "{0 1,2 5}\n{0 1}\n{}\n{1 a}\n", "{0 1,1 b,2 5}\n{0 1,1 b}\n{1 b}\n{1 b}\n"
    assert copy((ARFF + before).encode(), dict.fromkeys(range(1, 5), "b")).decode() == ARFF + after


@pytest.mark.parametrize(
    ("old", "label", "new"),
    [
        (pa.array([0, 1, 0], pa.int8()), "1", 1),
        (pa.array([False, True, False]), "true", True),
        (pa.array(["z", "b", "z"], pa.large_string()), "b", "b"),
        (pa.array(["z", "b", "z"], pa.dictionary(pa.int8(), pa.string(), ordered=True)), "new", "new"),
    ],
)
def test_parquet_keeps_its_types(copy, old, label, new):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pa.table({"x": [1, 2, 3], "label": old}), content)
    copied = pyarrow.parquet.read_table(io.BytesIO(copy(content.getvalue(), {3: label}, [2])))
    assert copied.schema == pyarrow.parquet.read_table(io.BytesIO(content.getvalue())).schema
    assert copied.to_pydict() == {"x": [1, 3], "label": [old[0].as_py(), new]}


def test_a_workbook_is_copied_as_csv_and_a_folder_as_one_file(copy, tmp_path):
    assert copy(as_workbook(ROWS), {1: "b"}, [2], "copy.csv") == as_csv(EDITED)
    (tmp_path / "parts" / "year=2020").mkdir(parents=True)
    (tmp_path / "parts" / "year=2020" / "0.parquet").write_bytes(as_parquet(ROWS))
    write_copy(open_table(tmp_path / "parts", ReadOptions()), tmp_path / "a.parquet", [2], {1: "b"}, "label")
    copied = pyarrow.parquet.read_table(tmp_path / "a.parquet").to_pylist()
    assert copied == [{"year": "2020", "x": x, "label": label} for x, label in EDITED[1:]]


@pytest.mark.parametrize(
    ("content", "label", "message"),
    [
        (as_workbook(ROWS), "b", "ends in .csv"),
        (as_json_array(ROWS), "b", "save it as JSON Lines"),
        (as_parquet([["x", "label"], [1, 0], [2, 1]]), "b", "has the type int64"),
        ("x,label\n1,café\n2,thé\n".encode("cp1252"), "良", "cannot hold"),
        (b"1 1:1\n-1 1:2\n", "two words", "cannot be a label"),
    ],
    ids=range(5),
)
def test_an_unfaithful_copy_is_refused(copy, tmp_path, content, label, message):
    with pytest.raises(InputError, match=message):
        copy(content, {1: label})
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


@pytest.mark.parametrize("save", [as_csv, as_parquet])
def test_only_an_earlier_copy_is_replaced(copy, reader, tmp_path, save):
    copy(save(ROWS), {}, [3])
    copy(save(ROWS), {1: "b"})
    copy(save(ROWS), {1: "b", 2: "a"}, [4])
    for precious in (save([*ROWS, [9.5, "a"]]), b"my notes\n", bytes(range(256))):
        (tmp_path / "copy").write_bytes(precious)
        with pytest.raises(InputError, match="not replaced"):
            check_copy(open_table(reader.path, ReadOptions()), tmp_path / "copy")
        with pytest.raises(InputError, match="not replaced"):
            copy(save(ROWS), {1: "b"})
        assert (tmp_path / "copy").read_bytes() == precious
