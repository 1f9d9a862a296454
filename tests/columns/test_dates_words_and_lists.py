"""Columns that are more than one number or a few categories."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from robust_svm_cli import RobustSVC, load_model
from robust_svm_cli.arrays import to_dense

ROWS = 90
MOMENTS = pd.Timestamp("2019-01-01") + pd.to_timedelta(
    np.random.default_rng(0).integers(0, 10**6, ROWS), "min"
)


def labelled(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(label=np.resize(["a", "b"], len(frame)))


def csv(**columns):
    return labelled(**columns).to_csv(index=False).encode()


def sentences(rows, vocabulary, seed=0):
    random = np.random.default_rng(seed)
    return [
        " ".join(f"W{n}," for n in random.integers(0, vocabulary, random.integers(3, 30)))
        for _ in range(rows)
    ]


@pytest.mark.parametrize(
    "layout",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%b %d, %Y", "%d %B %Y", "%d-%b-%y", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y"),
        *("%Y-%m-%dT%H:%M:%SZ", "%m/%d/%y %I:%M %p", "%a, %d %b %Y %H:%M:%S +0000"),
    ],
)
def test_a_date_is_a_trend_and_its_cycles_however_it_is_written(reader, layout):
    moments = MOMENTS if "%M" in layout else MOMENTS.normalize()
    data = reader.train(csv(day=moments.strftime(layout)))
    days = ((moments - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
    periods = [365.2425, 7, 1][: 2 + ("%M" in layout)]
    waves = [wave(2 * np.pi * days / period) for period in periods for wave in (np.sin, np.cos)]
    np.testing.assert_allclose(data.features.T, [days, *waves], atol=1e-8)
    assert data.schema.unscaled.tolist() == [False] + [True] * len(waves)
    assert pd.Timestamp(data.schema.describe(data.features, 0)[0]) == moments[0]
    typed = labelled(day=moments).to_parquet()
    assert (reader.predict(data, typed).features == data.features).all()
    assert (reader.train(typed).features == data.features).all()


def test_only_cycles_that_the_rows_cover_are_features(reader):
    def names(dates, task="classify"):
        return reader.train(csv(day=dates, x=np.arange(len(dates)) / 2), task).schema.feature_names[:-1]

    assert names(pd.date_range("2020", periods=40)) == ["day", "day: sine of week", "day: cosine of week"]
    assert names(pd.date_range("2020", periods=40, freq="MS"))[1:] == [
        "day: sine of year",
        "day: cosine of year",
    ]
    assert names(pd.date_range("2020", periods=40), "one-class") == [
        "day: sine of week",
        "day: cosine of week",
    ]


def test_the_order_of_day_and_month_is_kept_and_faults_are_placed(reader):
    assert "--date-order" in reader.refusal(csv(day=["01/02/2020", "03/04/2020", ""]))
    data = reader.train(csv(day=["01/02/2020", "03/04/2020", ""]), date_order="mdy")
    with pytest.raises(ValueError, match=r"line 2, column 'day': '31/01/2020' is not a date"):
        reader.predict(data, "day / 31/01/2020")
    assert reader.train(csv(day=["1970 Q1", "1970Q2"])).features.tolist() == [[0], [90]]
    assert reader.train(csv(day=["1970-01-02 03:00+03:00", "2 Jan 1970 0:00"])).features.tolist() == [
        [1],
        [1],
    ]


@pytest.mark.parametrize(
    "cells", [["2010-11", "2011-12", "2012-13"], ["1-5", "6-10"], ["May", "June"], ["[0, 5]", "[5, 9]"]]
)
def test_look_alikes_are_categories(reader, cells):
    assert set(reader.train(csv(x=cells * 4)).schema.columns[0].categories) == set(cells)


@pytest.mark.parametrize(("rows", "vocabulary"), [(60, 40), (500, 2000)])
def test_words_are_scikit_learns_tf_idf(reader, small_blocks, rows, vocabulary):
    texts, new = [*sentences(rows, vocabulary), "W1 w2"] * 1, [*sentences(5, 2 * vocabulary, 1), "", "w1 w1"]
    data, peer = reader.train(csv(x=np.arange(len(texts)) / 2, text=texts)), TfidfVectorizer()
    np.testing.assert_allclose(to_dense(data.features)[:, 1:], peer.fit_transform(texts).toarray())
    assert data.schema.feature_names[1:] == [f"text: {word}" for word in peer.get_feature_names_out()]
    chunks = reader.chunks(csv(text=new, x=0), data.schema, data.classes)
    features = np.vstack([to_dense(chunk.features) for chunk in chunks])
    np.testing.assert_allclose(features[:, 1:], peer.transform(new).toarray())
    assert data.schema.describe(chunks[-1].features, 1)[-1] == "w1"
    assert data.schema.unscaled.tolist() == [False] + [True] * len(peer.idf_)


def test_the_user_says_what_is_text_and_what_is_a_category(reader):
    data = reader.train(
        csv(tags=["red car", "red bus"] * 2, shop=[10, 20] * 2), text=("tags",), categorical=("2",)
    )
    assert data.schema.feature_names == ["tags: bus", "tags: car", "tags: red", "shop=10", "shop=20"]
    assert "is given to --categorical and --text" in reader.refusal(csv(x=[1, 2]), text="x", categorical="x")


def test_text_without_spaces_has_a_word_for_each_character(reader):
    data = reader.train(
        csv(
            x=[1.5, 2, 3], text=["今天的天气真的非常好啊", "今天的饭菜真的不太好吃", "明天的会议已经被取消了"]
        )
    )
    assert "text: 天" in data.schema.feature_names


def test_rare_and_unseen_categories_share_a_feature(reader):
    data = reader.train(csv(town=["Oslo", "Rome"] * 30 + [f"t{n}" for n in range(40)]))
    assert data.schema.feature_names == ["town=Oslo", "town=Rome", "town is rare"]
    new = reader.predict(data, "town / t1 / Lima / Rome")
    assert new.features.tolist() == [[0, 0, 1], [0, 0, 1], [0, 1, 0]] and new.strange is None


def test_an_unseen_category_is_strange(reader):
    data = reader.train("protocol,x / tcp,1 / udp,2 / tcp,3", "one-class")
    new = reader.predict(data, "protocol,x / tcp,1 / raw,2", "one-class")
    assert new.strange.tolist() == ["", "column 'protocol' has a category unseen in training"]
    assert new.notes[0].endswith("in row 2; such a row is an outlier")


@pytest.mark.parametrize("length", [1, 30])
def test_a_list_is_one_feature_for_each_element(reader, length):
    vectors = np.random.default_rng(0).normal(size=(20, 3))
    vectors *= length / np.linalg.norm(vectors, axis=1, keepdims=True)
    frame = labelled(e=[*vectors.tolist(), None])
    for content in frame.to_parquet(), frame.to_csv(index=False).encode():
        data = reader.train(content)
        np.testing.assert_allclose(data.features, [*vectors, np.median(vectors, axis=0)])
        assert data.schema.unscaled.tolist() == [length == 1] * 3
    with pytest.raises(ValueError, match=r"row 2, column 'e'.* is not a list of 3 numbers"):
        reader.predict(data, labelled(e=[[1, 2, 3], [1, 2]]).to_parquet())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_kind_of_column_survives_saving(tmp_path):
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"day": MOMENTS, "text": sentences(ROWS, 50), "e": random.normal(size=(ROWS, 2)).tolist()}
    )
    X = X.assign(town=random.choice(["a", "b", None], ROWS), age=random.choice([20, 30, 40, 999], ROWS))
    model = RobustSVC(nu=0.3, mu=0.05, gamma=0.1).fit(X, X.town == "a")
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.model_.schema.columns == model.model_.schema.columns
    assert (loaded.decision_function(X) == model.decision_function(X)).all()
