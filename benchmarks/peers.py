"""The peers of the accuracy benchmarks. They return predictions for the test rows."""

import time

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor, IsolationForest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler


def catboost_for(texts, classify, **options):
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if classify else CatBoostRegressor
    return kind(cat_features=texts, verbose=False, allow_writing_files=False, **options)


def careful_catboost(train, targets, test, classify):
    """The mean of five folds' models, each stopped early on its fold. Text is declared as categories."""
    train, test, texts, _ = by_kind(train, test)
    answers = []
    for kept, held in (StratifiedKFold if classify else KFold)(5, shuffle=True, random_state=0).split(
        train, targets
    ):
        model = catboost_for(texts, classify, thread_count=1, early_stopping_rounds=50)
        model.fit(train.iloc[kept], targets[kept], eval_set=(train.iloc[held], targets[held]))
        answers.append(model.predict_proba(test) if classify else model.predict(test))
    return np.mean(answers, axis=0)


def timed_catboost(train, targets, test, classify):
    """One default fit on every core: its answer, and the seconds that fitting took."""
    train, test, texts, _ = by_kind(train, test)
    start = time.perf_counter()
    model = catboost_for(texts, classify).fit(train, targets)
    seconds = time.perf_counter() - start
    return model.predict_proba(test) if classify else model.predict(test), seconds


def by_kind(train, test):
    """Both tables with text as `str` and no infinity, and the names of their texts and of their numbers."""
    texts = [name for name in train if train[name].dtype.kind not in "iuf"]
    numbers = [name for name in train if name not in texts and train[name].nunique() > 1]
    tables = [
        table[numbers].astype(float).replace([-np.inf, np.inf], np.nan).join(table[texts].map(str))
        for table in (train, test)
    ]
    return *tables, texts, numbers


def fitted_answer(encoders, model, train, targets, test, classify):
    pipeline = make_pipeline(make_column_transformer(*encoders, sparse_threshold=0), model).fit(
        train, targets
    )
    return pipeline.predict_proba(test) if classify else pipeline.predict(test)


def histogram_boosting(train, targets, test, classify):
    """Class probabilities, or values. Text columns are declared as categories."""
    train, test, texts, numbers = by_kind(train, test)
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=250)
    kind = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
    model = kind(categorical_features=list(range(len(texts))) or None, random_state=0)
    return fitted_answer([(codes, texts), ("passthrough", numbers)], model, train, targets, test, classify)


def linear(train, targets, test, classify):
    """Logistic regression, or ridge with its penalty chosen by leaving one out."""
    train, test, texts, numbers = by_kind(train, test)
    flags = OneHotEncoder(handle_unknown="ignore", max_categories=250)
    scaled = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    model = LogisticRegression(max_iter=1000) if classify else RidgeCV(np.logspace(-3, 4, 15))
    return fitted_answer([(flags, texts), (scaled, numbers)], model, train, targets, test, classify)


def isolation_forest(train, test):
    return -IsolationForest(random_state=0).fit(train).score_samples(test)


def nearest_neighbours(train, test):
    """The distance to the 20th nearest training row, in standardised columns."""
    scaler = StandardScaler().fit(train)
    index = NearestNeighbors(n_neighbors=20).fit(scaler.transform(train))
    return np.asarray(index.kneighbors(scaler.transform(test))[0][:, -1])
