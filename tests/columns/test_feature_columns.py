"""How cells become features."""

import pytest


def table(*cells):
    """One feature column `x` beside a constant, with alternating labels."""
    return " / ".join(["x,k,label", *(f"{cell},7,{'ab'[row % 2]}" for row, cell in enumerate(cells))])


def notes(data):
    return "\n".join(data.notes)


@pytest.mark.parametrize("title", ["id", "ID", "", "Unnamed: 0", "patient_id"])
def test_an_id_keeps_its_spelling_and_is_no_feature(reader, title):
    data = reader.train(f"{title},x,label / 00017,1,a / 00018,2,b / 00020,3,a")
    assert (data.ids, data.schema.feature_names) == (["00017", "00018", "00020"], ["x"])
    assert "is the id" in notes(data)


def test_unique_text_and_empty_columns_are_no_features(reader):
    data = reader.train(
        "name,mail,day,none,store_id,label / Ann,a@x,2024-01-02,,1,a / Bo,b@x,2024-01-02,,1,b / "
        "Cy,c@x,2024-01-03,NA,2,a"
    )
    assert (data.ids, data.schema.feature_names) == (["Ann", "Bo", "Cy"], ["day", "store_id"])
    assert all(name in "".join(data.warnings) for name in ("'mail'", "'none'"))


def test_text_is_one_hot_and_an_unseen_category_is_none(reader):
    data = reader.train(table("red", "blue", "Red ", "red", ""))
    assert data.schema.feature_names == ["x=blue", "x=red", "k"]
    assert data.features[:, :2].tolist() == [[0, 1], [1, 0], [0, 1], [0, 1], [0, 1]]
    new = reader.predict(data, table("BLUE", "green", "?"))
    assert new.features.tolist() == [[1, 0, 7], [0, 0, 7], [0, 1, 7]]
    assert "unseen in training, such as 'green'" in notes(new)


def test_very_wide_one_hot_is_sparse(reader):
    data = reader.train(table(*(f"c{row % 1100:04}" for row in range(3300))))
    assert data.features.shape == (3300, 1101) and data.features.has_canonical_format
    assert data.features[[1105]].indices.tolist() == [5, 1100]
    assert reader.predict(data, table("c0005", "new")).features.indices.tolist() == [5, 1100, 1100]


@pytest.mark.parametrize("marker", ["", "NA", "NaN", "?", "null", " n/a ", "#N/A", "None"])
def test_missing_cells_get_the_training_median(reader, marker):
    data = reader.train(table(1, marker, 2, 100))
    assert data.features[:, 0].tolist() == [1, 2, 2, 100]
    assert "filled 1 missing cell" in notes(data)
    assert reader.predict(data, f"x,k / {marker},NA / 50,{marker}").features.tolist() == [[2, 7], [50, 7]]


def test_none_and_na_can_be_categories(reader):
    assert reader.train(table("EU", "NA", "EU", "APAC")).schema.columns[0].categories == ("APAC", "EU", "NA")
    assert reader.train(table("Mild", "None", "Mild", "NA")).schema.columns[0].categories == ("Mild", "None")


@pytest.mark.parametrize("stray", ["oops", "#DIV/0!", "inf", "-inf", "1_2", "0x10", "about 3", "3--", "10²"])
def test_a_stray_cell_is_reported_with_line_column_and_value(reader, stray):
    message = reader.refusal("Title /  / " + table(1, 2, stray, 4))
    assert f"data, line 6, column 'x': {stray!r}" in message and "--ignore" in message


def test_several_problems_come_in_one_report(reader):
    message = reader.refusal("x,z,label / 1,2,a / 3,b / oops,4,a / 5,#DIV/0!,b / 6,7,a / 8,9,b")
    assert all(part in message for part in ("line 3: 2 cells", "line 4, column 'x'", "line 5, column 'z'"))


def test_a_stray_cell_in_a_late_block_is_found(reader, small_blocks):
    assert "line 302, column 'x': 'oops'" in reader.refusal(table(*range(300), "oops", 1))


def test_a_report_stays_short(reader):
    message = reader.refusal(table(*range(400), *["#REF!"] * 500))
    assert "and 496 more" in message and len(message.splitlines()) < 10


def test_an_ambiguous_number_needs_the_decimal_option(reader):
    content = table('"1,234"', '"2,500"', 7)
    assert "line 2, column 'x': '1,234'" in reader.refusal(content)
    assert "--decimal" in reader.refusal("x;z;label / 1.234;0,5;a / 2.500;0,25;b")
    assert reader.train('x,z,y / "1,234",0.5,a / 7,1.5,b').features[:, 0].tolist() == [1234, 7]
    assert reader.train(content, decimal=".").features[:, 0].tolist() == [1234, 2500, 7]
    assert reader.train(content, decimal=",").features[:, 0].tolist() == [1.234, 2.5, 7]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (('"1,234"', '"1,234.5"'), [1234, 1234.5]),
        (("1.234", '"1.234,5"'), [1234, 1234.5]),
        (('"1,234"', '"0,5"'), [1.234, 0.5]),
        (("1.234", "2.500"), [1.234, 2.5]),
        (("1\xa0234", "\u22122"), [1234, -2]),
        (("1e-300", "1E+300"), [1e-300, 1e300]),
        (("12 kg", "3.5 kg"), [12, 3.5]),
        (('"$1,200.50"', "-$3"), [1200.5, -3]),
        (("45%", "7.5%"), [45, 7.5]),
        (("(12.5)", "12.5-"), [-12.5, -12.5]),
        (('"($1,200.50)"', "$3"), [-1200.5, 3]),
        (("(5%)", "7.5%"), [-5, 7.5]),
        (("TRUE", "false"), [1, 0]),
    ],
)
def test_numbers_are_read_as_people_write_them(reader, cells, numbers):
    data = reader.train(table(*cells))
    assert data.features[:, 0].tolist() == numbers
    assert reader.predict(data, table(*cells)).features[:, 0].tolist() == numbers


def test_a_column_of_mostly_faulty_numbers_is_not_taken_for_text(reader):
    assert "'#REF!' is not a number" in reader.refusal(table("#REF!", "#DIV/0!", "inf", 4.5))


def test_a_different_unit_is_not_dropped(reader):
    assert "'900 g' is not a number" in reader.refusal(table("1 kg", "2 kg", "900 g", "3 kg"))


def test_a_scale_with_a_word_is_categorical(reader):
    data = reader.train(table(*["2", "3", "4", "5more"] * 3))
    assert data.schema.columns[0].categories == ("2", "3", "4", "5more")
    assert reader.train(table(*["1st", "2nd", "3rd", "3rd", "3rd"] * 3, "*")).schema.width == 5


def test_the_median_of_huge_values_is_finite(reader):
    assert reader.train(table(1.7e308, 1.7e308, "")).features[2, 0] == 1.7e308


def test_columns_are_given_by_name_or_number(reader):
    content = "Key,w,skip,x,out / 07,2,oops,1,a / 08,0,1,2,b"
    data = reader.train(content, id="key", weight="2", ignore=("skip",), target="out")
    assert (data.ids, data.weights.tolist(), data.features.tolist()) == (["07", "08"], [2, 0], [[1], [2]])
    assert "Did you mean 'skip'" in reader.refusal(content, target="skipp")
    assert "--target and --ignore" in reader.refusal(content, target="x", ignore=("w,x",))


@pytest.mark.parametrize("weight", ["-1", "", "inf", "heavy"])
def test_a_bad_weight_is_reported(reader, weight):
    assert "line 3, column 'x'" in reader.refusal(table(1, weight, 2), weight="x")
