"""Which column is the label, and which classes it holds."""

import numpy as np
import pytest


def labelled(*labels):
    return " / ".join(["x,label", *(f"{row}.5,{label}" for row, label in enumerate(labels))])


def generated(header, *kinds, rows=200):
    random = np.random.default_rng(0)
    make = {
        "real": lambda: random.normal(size=rows).round(4),
        "score": lambda: random.integers(0, 16, rows),
        "sign": lambda: random.choice([-1, 1], rows),
        "letter": lambda: random.choice(list("ABCDEFG"), rows),
        "vote": lambda: random.choice(["y", "n"], rows),
        "party": lambda: random.choice(["left", "right"], rows),
        "count": lambda: random.poisson(3, rows) ** 2 + random.integers(0, 9, rows),
    }
    lines = [",".join(map(str, row)) for row in zip(*(make[kind]() for kind in kinds), strict=True)]
    return "\n".join([header, *lines])


@pytest.mark.parametrize(
    ("header", "kinds", "label"),
    [
        ("a,CLASS,b", ("real", "sign", "real"), "CLASS"),
        ("x,y,label", ("score", "score", "sign"), "label"),
        ("a,b,result", ("real", "real", "letter"), "result"),
        ("colour,a,b,c,bought", ("letter", "real", "real", "real", "sign"), "bought"),
        ("a,b,c,d,quality", ("sign", "real", "real", "real", "score"), "quality"),
        ("a,kind,id", ("real", "vote", "count"), "kind"),
        ("", ("vote", "vote", "vote", "party"), "column 4"),
    ],
)
def test_the_label_is_found_and_announced(reader, header, kinds, label):
    data = reader.train(generated(header, *kinds))
    assert data.schema.label == label
    assert any("the label is" in note and label in note for note in data.notes)


@pytest.mark.parametrize(
    ("header", "kinds", "task", "candidate"),
    [
        ("lettr,a,b,c,d", ("letter", "score", "score", "score", "score"), "classify", "'lettr'"),
        ("", ("sign", "real", "real", "real"), "classify", "1"),
        ("", ("sign", "real", "real", "real"), "regress", "1"),
        ("", ("party", "vote", "vote", "vote"), "classify", "1"),
        ("diagnosis,age,smoker", ("party", "real", "vote"), "classify", "'diagnosis'"),
        ("class,a,target", ("party", "real", "sign"), "classify", "'class', 'target'"),
        ("x,y,z,price", ("real",) * 4, "regress", "'y', 'price'"),
        ("survived,age,class", ("sign", "real", "letter"), "classify", "'survived', 'class'"),
        ("rent,rooms,Latitude", ("real", "count", "real"), "regress", "'rent', 'rooms'"),
        ("price,carat,depth", ("real",) * 3, "regress", "'price', 'depth'"),
        ("V1,V2,V3,V4", ("real", "count", "real", "count"), "regress", "'V1', 'V2'"),
    ],
)
def test_a_doubtful_label_is_never_guessed(reader, header, kinds, task, candidate):
    assert f"--target; the candidates are {candidate}" in reader.refusal(generated(header, *kinds), task)


@pytest.mark.parametrize("options", [{}, {"target": "b"}])
@pytest.mark.parametrize("kind", ["real", "count"])
def test_a_continuous_label_suggests_regression(reader, kind, options):
    content = generated("a,b", "real", kind)
    assert "--task regress" in reader.refusal(content, **options)
    assert reader.train(content, "regress", **options).targets.dtype == np.float64


def test_other_misfits_name_the_task(reader):
    assert "--task one-class" in reader.refusal(labelled("a", "a", "A"))
    assert "--task classify" in reader.refusal(labelled("a", "b"), "regress")
    assert "--task classify" in reader.refusal(labelled("a", "b"), "regress", target="label")


@pytest.mark.parametrize(
    ("header", "kinds", "options", "width"),
    [
        ("x,y", ("real", "real"), {}, 2),
        ("a,valve", ("real", "sign"), {}, 2),
        ("a,valve", ("real", "sign"), {"target": "valve"}, 1),
        ("is_anomaly,a", ("sign", "real"), {}, 1),
        ("a,state", ("real", "party"), {}, 2),
        ("", ("sign", "real", "real"), {}, 2),
    ],
)
def test_one_class_leaves_out_only_a_clear_label(reader, header, kinds, options, width):
    data = reader.train(generated(header, *kinds), "one-class", **options)
    assert (len(data.schema.columns), data.targets, data.classes) == (width, None, [])
    assert any("is a label" in note for note in data.notes) == (width < len(kinds))


@pytest.mark.parametrize(
    "classes", [["007", "008"], ["0.2", "0.7"], ["-1", "+1"], ["2", "10"], ["A", "a"], ["+", "-"]]
)
def test_labels_stay_distinct_and_as_written(reader, classes):
    data = reader.train(labelled(*classes[::-1] * 2))
    assert (data.classes, data.targets.tolist()) == (classes, [1, 0, 1, 0])


@pytest.mark.parametrize("slip", ["Benign ", "BENIGN", "benign.", "\uff42enign"])
def test_another_spelling_is_the_same_class(reader, slip):
    data = reader.train(labelled("benign", "malign", slip, "benign"))
    assert (data.classes, data.targets.tolist()) == (["benign", "malign"], [0, 1, 0, 0])
    assert any("is read as 'benign'" in note for note in data.notes)


@pytest.mark.parametrize("written", [("False", "True"), ("no", "yes"), (f"{0:.18e}", f"{1:.18e}")])
def test_another_programs_spelling_of_a_label_is_matched(reader, written):
    assert reader.predict(reader.train(labelled(*written)), labelled(1, 0)).targets.tolist() == [1, 0]
    assert reader.predict(reader.train(labelled(1, 0)), labelled(*written)).targets.tolist() == [0, 1]


def test_labels_beside_a_one_class_model_are_collected(reader, small_blocks):
    schema = reader.train(labelled("ok", "ok"), "one-class").schema
    chunks = reader.chunks(labelled(*["ok"] * 30, "", "bad", "OK"), schema, task="one-class")
    assert chunks[-1].classes == ["ok", "bad"]
    assert np.concatenate([chunk.targets for chunk in chunks]).tolist() == [0] * 30 + [-1, 1, 0]


def test_a_class_of_one_row_is_pointed_out(reader):
    data = reader.train(labelled(*["benign", "malign"] * 5, "bengin"))
    assert any("'bengin' has only one row (line 12)" in note for note in data.notes)


@pytest.mark.parametrize(
    "content", [labelled("a", "b", "a", "b", "Total"), "id,x,y / 1,1,0 / 2,1,1 / 3,2,1 / 4,1,0 / Total,5,2"]
)
def test_a_footer_of_totals_is_refused(reader, content):
    assert "line 6" in reader.refusal(content)


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_a_row_without_a_label_is_skipped_and_shapes_nothing(reader, task):
    data = reader.train("x,label / 1,0 / 900, / 3,1 / ,1 / Total,NA", task)
    assert (data.row_numbers.tolist(), data.features.tolist()) == ([1, 3, 4], [[1], [3], [2]])
    assert "skipped 2 rows without a label" in data.notes


@pytest.mark.parametrize(
    ("others", "word", "times", "is_class"),
    [
        (["Mild", "Severe"], "None", 8, True),
        (["EU", "APAC"], "NA", 2, True),
        (["Fault"], "None", 2, True),
        (["benign", "malign"], "NA", 3, False),
        (["yes", "no"], "None", 1, False),
        (["0", "1"], "None", 10, False),
    ],
)
def test_the_column_decides_whether_none_and_na_are_classes(reader, others, word, times, is_class):
    data = reader.train(labelled(*others * 10, *[word] * times))
    assert (word in data.classes) == is_class
    assert any(note.startswith(repr(word)) for note in data.notes)
