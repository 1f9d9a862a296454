"""A cell is read the same in every format and at prediction, whatever its neighbours; or it is refused."""

import datetime

import numpy as np
import pandas as pd
import pytest
from saving import WRITERS, as_csv, as_workbook, write_copy

from robust_svm_cli.columns.reading import read_training
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions

SEEDS = pytest.mark.parametrize("seed", range(8))


def random_rows(seed, size=60):
    rng = np.random.default_rng(seed)
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(int(n)) for n in rng.integers(900, size=size)]
    columns = {
        "amount": (rng.normal(size=size) * 10.0 ** rng.integers(4)).round(rng.integers(1, 4)).tolist(),
        "count": [None if each == 3 else each for each in rng.integers(9, size=size).tolist()],
        "kind": rng.choice(["+ve", "-ve", "AA", "Aa", "a, b", "é"], size).tolist(),
        "day": [day.isoformat() for day in days],
        "label": rng.choice(["yes", "no", "None"], size).tolist(),
    }
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def table(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(label=np.resize(["a", "b"], len(frame))).to_csv(index=False).encode()


@SEEDS
def test_one_table_gives_the_same_data_in_every_format_and_so_does_its_copy(reader, seed):
    rows = random_rows(seed)
    first = reader.train(as_csv(rows))
    for name, save in WRITERS.items():
        # In ARFF this writer would declare the dates as categories.
        content = save(rows)
        if name == "arff":
            head, _, rest = content.partition(b"@attribute 'day' ")
            content = head + b"@attribute day date 'yyyy-MM-dd'\n" + rest.partition(b"\n")[2]
        found = [reader.train(content)]
        if name != "json array":
            write_copy(found[0].origin, copy := reader.path.with_name(f"{name}.csv"))
            found.append(read_training(copy, ReadOptions(), "classify"))
        for data in [*found, reader.predict(first, content)]:
            assert (
                data.features == pytest.approx(first.features)
                and data.targets.tolist() == first.targets.tolist()
            )


SLIPS = [
    "850,50",
    "1.5",
    "1,450",
    "1.450",
    "ca. 800",
    "13/01/2020",
    "01/13/2020",
    "AA",
    "",
    "5%",
    "0930",
    "1e9",
]
COLUMNS = {
    "thousands": lambda rng: [f"{n:,}" for n in rng.integers(300, 3000, 80)],
    "three decimals": lambda rng: [f"{n / 1000:.3f}" for n in rng.integers(300, 3000, 80)],
    "decimal commas": lambda rng: [f"{n / 1000:g}".replace(".", ",") for n in rng.integers(300, 3000, 80)],
    "months": lambda rng: pd.date_range("2000", periods=80, freq="MS").strftime("%d/%m/%Y").tolist(),
    "days": lambda rng: pd.date_range("2000", periods=80, freq="5D").strftime("%m/%d/%Y").tolist(),
    "percent": lambda rng: [f"{n}%" for n in rng.integers(60, size=80)],
    "genotypes": lambda rng: rng.choice(["AA", "Aa", "aa"], 80).tolist(),
}


@pytest.mark.parametrize("beside", [[1, 2], [1.25, 2.5]], ids=["whole", "points"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_changing_one_cell_changes_how_no_other_is_read(reader, kind, beside):
    rng = np.random.default_rng(0)
    cells, others, read = COLUMNS[kind](rng), np.resize(beside, 80), 0

    def as_read(cells):
        data = reader.train(table(v=cells, w=others))
        return data.schema.describe(data.features, 0)

    try:
        before = as_read(cells)
    except InputError:
        before = None  # then one cell must not settle the doubt either
    for slip in SLIPS:
        row = rng.integers(80)
        try:
            after = as_read([*cells[:row], slip, *cells[row + 1 :]])
        except InputError:
            continue
        read += 1
        assert before and before[:row] + before[row + 1 :] == after[:row] + after[row + 1 :], slip
    assert read or before is None


def test_the_model_remembers_the_decimal_mark(reader):
    trained = reader.train("rent;area;label / 1.450;80,5;a / 950;60,5;b", decimal=",")
    assert reader.predict(trained, "rent;area / 2.500;80").features.tolist() == [[2500, 80]]
    assert reader.predict(trained, "rent,area / 2500.5,80.25").features.tolist() == [[2500.5, 80.25]]


def test_dates_whose_order_training_did_not_show_must_show_it_or_be_told(reader):
    trained, unclear = reader.train(table(day=["1970-01-05", "1970-03-20"])), "day / 01/02/1970 / 02/02/1970"
    with pytest.raises(InputError, match="--date-order"):
        reader.predict(trained, unclear)
    assert reader.predict(trained, unclear, date_order="dmy").features[:, 0].tolist() == [31, 32]
    assert reader.predict(trained, unclear + " / 13/02/1970").features[:, 0].tolist() == [31, 32, 43]


@pytest.mark.parametrize(("trained", "new"), [("+09:00", ""), ("", "+09:00")])
def test_times_with_a_zone_on_one_side_only_are_refused(reader, trained, new):
    data = reader.train(table(at=[f"2024-01-01T0{hour}:00:00{trained}" for hour in range(4)]))
    with pytest.raises(InputError, match="time zone"):
        reader.predict(data, f"at / 2024-01-02 03:00{new}")
    assert len(reader.predict(data, "at / 2024-01-02 03:00Z").features) == 1


def test_a_bare_number_is_refused_where_training_had_percent(reader):
    data = reader.train(table(rate=["10%", "89%"]))
    with pytest.raises(InputError, match="a percentage or a fraction"):
        reader.predict(data, as_workbook([["rate"], [0.33]]))


def test_a_far_amount_keeps_its_order_and_a_far_code_is_unknown(reader):
    new = reader.predict(
        reader.train(table(amount=[5, 50, 500, 20])), "amount / 40000 / 60000 / 1000000 / 999999"
    )
    assert new.features[:, 0].tolist() == [40000, 50000, 50000, 35] and len(new.warnings) == 2


def test_only_a_rare_spelling_is_merged_and_that_is_said(reader):
    data = reader.train(table(gene=["AA", "Aa", "aa"] * 20 + ["Paris"] * 20 + ["paris"]))
    assert data.features.sum(axis=0).tolist() == [20, 20, 21, 20] and "'paris' as 'Paris'" in "".join(
        data.notes
    )


def test_a_word_that_recurs_among_numbers_is_missing_in_prediction_too(reader):
    data = reader.train(table(rain=[*np.arange(30) / 10, *["T"] * 6]))
    assert data.features[:, 1].tolist() == [0] * 30 + [1] * 6 and "'T'" in data.warnings[0]
    assert reader.predict(data, "rain / T").features.tolist() == [[1.45, 1]]


def test_short_texts_with_common_words_and_times_past_24_are_features(reader):
    rng = np.random.default_rng(0)
    names = [f"{rng.choice(['Alra', 'Bomi'])} {rng.choice(['saw', 'kettle'])} X{n}" for n in range(100)]
    data = reader.train(table(product=names, time=[f"{20 + n // 4}:{n % 60:02}" for n in range(100)]))
    assert {"product: saw", "time"} <= set(data.schema.feature_names)


def test_a_cabins_class_is_not_taken_for_the_label(reader):
    rows = (f"{['Eco', 'Plus', 'First'][n % 3]},{n % 7},{n % 5},{'un' * (n % 2)}happy" for n in range(30))
    assert "so may 'mood'" in reader.refusal(" / ".join(["Class,a,b,mood", *rows]))


@pytest.mark.parametrize("save", [as_csv, as_workbook])
def test_a_row_of_empty_cells_gets_a_prediction(reader, small_blocks, save):
    data = reader.train(table(x=[1, 2, 3], z=[4, 5, 6]))
    rows = [["x", "z"], [1, 1], *[[None, None]] * 50, [7, 7], *[[None, None]] * 50]
    chunks = reader.chunks(save(rows), data.schema, data.classes)
    assert np.vstack([each.features for each in chunks]).tolist() == [[1, 1], *[[2, 5]] * 50, [7, 7]]
    assert chunks[-1].row_numbers[-1] == 52


def test_a_first_row_of_declared_missing_words_is_no_line_of_units(reader):
    data = reader.train(table(x=[1, 2, 3], z=[4, 5, 6]), missing=["n.d."])
    assert len(reader.predict(data, "id,x,z / A1,n.d.,n.d. / A2,1,1 / A3,2,0").features) == 3
