"""Matching new files and data frames to a trained schema."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from robust_svm_cli.columns.encoders.number import Number
from robust_svm_cli.columns.memory import prediction_data, training_data
from robust_svm_cli.columns.schema import Schema
from robust_svm_cli.errors import InputError

TRAINING = "id,size,zone,label / 1,1.5,north,a / 2,2.5,07,b / 3,3.5,north,a / 4,4.5,north,b"
ROW = [[9, 1, 0]]


@pytest.mark.parametrize(
    ("content", "targets", "ids"),
    [
        ("id,size,zone,label / 007,9,07,b", [1], ["007"]),
        ("label,zone,extra,size / b,07,?,9", [1], None),
        ("ZONE , Size / 07,9", None, None),
        ("007,9,07,b", [1], ["007"]),
        ("007,9,07", None, ["007"]),
        ("9,07", None, None),
    ],
)
def test_columns_are_matched_with_their_stored_types(reader, content, targets, ids):
    new = reader.predict(reader.train(TRAINING), content)
    assert new.features.tolist() == ROW
    assert (None if new.targets is None else new.targets.tolist(), new.ids) == (targets, ids)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,size,label / 1,2,a", "the model needs: 'zone'"),
        ("size,zone / big,north", "line 2, column 'size': 'big'"),
        ("size,zone / 1,north / 2 / 3,north", "line 3: 1 cell"),
        ("1,2,3,4,5", "where the model needs 2"),
        ("size,zone", "no data rows"),
        ("1 1:2", "needs a table with 'zone'"),
    ],
)
def test_a_file_that_does_not_fit_is_explained(reader, content, message):
    with pytest.raises(InputError, match=message):
        reader.predict(reader.train(TRAINING), content)


def test_names_match_however_their_words_are_joined(reader):
    trained = reader.train("mean_size,max_size,label / 1,2,a / 3,4,b")
    assert reader.predict(trained, "Max Size,mean.size / 6,5").features.tolist() == [[5, 6]]


def test_every_row_is_kept_whatever_its_label(reader):
    new = reader.predict(reader.train(TRAINING), "size,zone,label / 1,07,B / 2,07, / 3,07,c")
    assert new.targets.tolist() == [1, -1, -2]
    trained = reader.train("x,y / 1,2 / 3,4", "regress")
    np.testing.assert_equal(reader.predict(trained, "x,y / 1, / 2,5", "regress").targets, [np.nan, 5])


def test_a_line_of_totals_is_pointed_out(reader):
    new = reader.predict(reader.train(TRAINING), "id,size,zone / 1,2,07 / Total,2,")
    assert len(new.row_numbers) == 2 and "line of totals" in new.notes[-1]


def test_a_long_file_comes_in_chunks_with_its_notes_once(reader, small_blocks):
    trained = reader.train(TRAINING)
    content = " / ".join(["size,zone", *(f"{row}," for row in range(100))])
    chunks = reader.chunks(content, trained.schema, trained.classes)
    assert len(chunks) > 3
    assert np.concatenate([chunk.row_numbers for chunk in chunks]).tolist() == list(range(1, 101))
    assert np.concatenate([chunk.features[:, 0] for chunk in chunks]).tolist() == list(range(100))
    (note,) = (note for chunk in chunks for note in chunk.notes)
    assert "filled 100 missing cells" in note


@pytest.mark.parametrize(
    ("names", "content"),
    [
        *(((), content) for content in ["1.5,2", "1.5,2,a", "a,1.5,2", "id,p,target,q / 9,1.5,a,2"]),
        ((), "a 1:1.5 2:2"),
        ((), "a 0:1.5 1:2"),
        (["p", "q"], "q,label,p / 2,a,1.5"),
        (["p", "q"], "1.5,2"),
    ],
)
def test_a_model_trained_on_an_array_reads_files(reader, names, content):
    (new,) = reader.chunks(content, Schema(2, tuple(map(Number, names)), named=bool(names)), ["a", "b"])
    assert (new.features @ np.eye(2)).tolist() == [[1.5, 2]]


def test_an_array_model_fills_gaps_only_if_it_was_given_values(reader):
    schema = training_data(np.array([[5.0, 6]]), None, "one-class").schema
    assert reader.chunks("1,NA", schema)[0].features.tolist() == [[1, 6]]
    with pytest.raises(InputError, match=r"line 1.*is missing"):
        reader.chunks("1,NA", Schema(2))


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table])
def test_frames_follow_the_rules_of_files(reader, convert):
    columns = {"id": [1, 2, 3], "size": [1.0, None, 3.0], "zone": ["n", "s", "n"], "on": [True, False, True]}
    from_file = reader.train("id,size,zone,on,y / 1,1,n,True,a / 2,,s,False,b / 3,3,n,True,a")
    data = training_data(convert(columns), None, "one-class")
    assert data.features.tolist() == from_file.features.tolist()
    assert data.schema.columns == from_file.schema.columns and data.notes == from_file.notes[1:]
    reordered = convert(dict(reversed(columns.items())))
    assert prediction_data(reordered, from_file.schema).features.tolist() == data.features.tolist()


def test_a_frame_without_names_is_matched_by_position(reader):
    assert prediction_data(pd.DataFrame([[9, "07"]]), reader.train(TRAINING).schema).features.tolist() == ROW
    with pytest.raises(InputError, match="row 2, column 'x': 'inf'"):
        training_data(pd.DataFrame({"x": [1, np.inf]}), None, "one-class")


def test_reading_a_table_loads_no_slow_library(reader):
    program = """
import sys
from robust_svm_cli.columns import dataset
from robust_svm_cli.io import options
from robust_svm_cli.columns import schema
assert not {"pyarrow", "scipy"} & set(sys.modules)
from robust_svm_cli.columns.reading import read_for_prediction, read_training
from robust_svm_cli.model import container
from robust_svm_cli.io import text
data = read_training(sys.argv[1], options.ReadOptions(), "classify")
list(read_for_prediction(sys.argv[1], options.ReadOptions(), data.schema, "classify", data.classes))
slow = {"pandas", "scipy", "sklearn", "joblib", "chardet", "clevercsv", "pyarrow.compute"}
print(sorted(slow & set(sys.modules)))
"""
    path = reader.write(TRAINING + " / 5,NA,,a / ,,,")
    assert subprocess.check_output([sys.executable, "-c", program, path], text=True).strip() == "[]"
