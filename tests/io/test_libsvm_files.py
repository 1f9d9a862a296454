import numpy as np
import pytest
from saving import write_copy
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from robust_svm_cli.io.formats.libsvm import looks_like_libsvm

DIALECTS = "# note / 1 qid:3 2:1 1:5 # why /  / -1\t1:-1  / 1"


def test_comments_query_ids_unsorted_indices_and_bare_labels(reader):
    data = reader.train(DIALECTS)
    assert data.features.toarray().tolist() == [[5, 1], [-1, 0], [0, 0]]
    assert data.features.has_canonical_format
    assert (data.classes, data.targets.tolist()) == (["-1", "1"], [1, 0, 1])


def test_a_cleaned_copy_keeps_everything_else(reader, tmp_path):
    write_copy(reader.train(DIALECTS).origin, tmp_path / "clean", [2])
    assert (tmp_path / "clean").read_text() == "# note\n1 qid:3 2:1 1:5 # why\n\n1\n"


def test_labels_for_each_task(reader):
    assert reader.train("spam 1:1 / ham 2:1").classes == ["ham", "spam"]
    assert reader.train("+1 1:1 / 1 1:2 / 1.0 1:3 / +1 1:4 / -1 1:5").targets.tolist() == [1, 1, 1, 1, 0]
    assert reader.train("0.5 1:1 / 1:7 / -2 1:2", "regress").targets.tolist() == [0.5, -2]
    assert reader.train("1:1 / 2:1", "one-class").features.shape == (2, 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 1:1 1:2", "index 1 appears twice"),
        ("1 1:nan", "not a finite number"),
        ("1 1:1e999", "not a finite number"),
        ("1 1:", "not a finite number"),
        ("1 -3:1", "negative index"),
        ("1,2 1:1", "several labels"),
        ("1 1:1 oops", "not index:value"),
        ("1 1.5:1", "not index:value"),
        ("1 2000000000:1", "over the limit"),
        (f"1 {10**30}:1", "at most 18 digits"),
    ],
)
def test_a_fault_is_reported_with_its_line(reader, small_blocks, line, cause):
    assert cause in reader.refusal(line)
    assert "line 42" in reader.refusal("# note / " + "1 1:1 / -1 2:1 / " * 20 + line)


def test_files_without_content_and_options_without_meaning_are_refused(reader):
    assert "empty" in reader.refusal(b"", format="libsvm")
    assert "no features" in reader.refusal("1 / -1", format="libsvm")
    assert "--weight does not apply" in reader.refusal(DIALECTS, weight="2")


def test_narrower_and_wider_files_fit_the_model(reader):
    trained = reader.train("1 1:1 3:1 / -1 2:1")
    narrow = reader.predict(trained, "1:5")
    assert (narrow.features.toarray().tolist(), narrow.targets) == ([[5, 0, 0]], None)
    wide = reader.predict(trained, "+1 2:5 4:1 2000000000:1 / -1.0 3:2 4:1")
    assert (wide.features.toarray().tolist(), wide.targets.tolist()) == ([[0, 5, 0], [0, 0, 2]], [1, 0])
    assert "ignored 2 features" in wide.notes[0]


def test_the_stored_index_base_holds(reader):
    trained = reader.train("1 0:1 / -1 2:1")
    assert reader.predict(trained, "1 1:5").features.toarray().tolist() == [[0, 5, 0]]


def test_a_table_with_times_is_not_taken_for_libsvm(reader):
    assert reader.train("day 12:30,1,a / day 12:30,2,b").classes == ["a", "b"]


@pytest.mark.parametrize("seed", range(4))
def test_random_matrices_read_as_in_scikit_learn(reader, small_blocks, seed):
    random = np.random.default_rng(seed)
    matrix = sparse.random(40, 12, density=0.3, format="csr", random_state=seed)
    matrix.data *= 10.0 ** random.integers(-300, 300, matrix.nnz)
    dump_svmlight_file(matrix, random.normal(size=40), str(reader.path), zero_based=bool(seed % 2))
    expected, targets = load_svmlight_file(reader.path)
    data = reader.train(reader.path.read_bytes(), "regress")
    np.testing.assert_array_equal(data.features.toarray(), expected.toarray())
    np.testing.assert_array_equal(data.targets, targets)


def test_decimal_commas_are_read_in_values_and_targets(reader):
    data = reader.train("0,5 1:1,25 2:-3e-1 / -2 2:7,5 / 3 1:1", "regress")
    assert data.features.toarray().tolist() == [[1.25, -0.3], [0, 7.5], [1, 0]]
    assert data.targets.tolist() == [0.5, -2, 3]
    assert reader.train("0,5 1:1 / 2 1:2", "regress", decimal=",").targets.tolist() == [0.5, 2]


def test_a_first_line_of_counts_is_no_row(reader):
    data = reader.train("2 3 2 / 1 1:1 / -1 3:2")
    assert data.features.shape == (2, 3) and data.origin.locate({1}) == {1: "line 2"}


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("1 0:1 1:4 2:6 3:1 / -1 0:2 1:6 2:18 3:0 / 1 0:3 1:1 2:0 3:1", "precomputed kernel"),
        ("1:0.5 1:2 2:1 / 0:1.5 1:3", "label:weight"),
        ("1 0:3:0.5 1:7:1 / 0 0:2:0.5", "LIBFFM"),
        ("1 cost:2.0 1:1 / -1 1:2", "SVMlight"),
    ],
)
def test_other_dialects_are_refused_by_name(reader, content, name):
    assert name in reader.refusal(content)


def test_a_feature_that_counts_the_rows_is_no_kernel(reader):
    assert reader.train("1 0:1 1:4 2:6 3:1 / -1 0:2 1:5 2:18 3:0 / 1 0:3 1:1 2:0 3:1").features.shape == (
        3,
        4,
    )


@pytest.mark.parametrize(
    "row",
    ["08/13/20 05:04 PM,a", "1.5,2020-01-13 05:04", "1;2020-01-13 05:04:33", "a,Monday 12:30", "a 12:30:45"],
)
def test_a_time_of_day_is_no_pair(row):
    assert not any(looks_like_libsvm(f"day,label\n{rows}".encode()) for rows in (row, f"{row}\n" * 5))
