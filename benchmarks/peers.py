"""The peers of `real_tables.py`, each with its default options. They return predictions for the test rows."""

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import as_numbers


def catboost(train, targets, test, classify):
    """Class probabilities, or values. Text columns are declared as categories."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    texts = [name for name in train if train[name].dtype.kind not in "iuf"]
    train, test = (table.fillna(dict.fromkeys(texts, "")) for table in (train, test))
    kind = CatBoostClassifier if classify else CatBoostRegressor
    model = kind(cat_features=texts, verbose=False, allow_writing_files=False, thread_count=1)
    model.fit(train, targets)
    return model.predict_proba(test) if classify else model.predict(test)


def logistic(train, labels, test):
    train, test = as_numbers(train, test)
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return model.fit(train, labels).predict_proba(test)


def isolation_forest(train, test):
    return -IsolationForest(random_state=0).fit(train).score_samples(test)


def nearest_neighbours(train, test):
    """The distance to the 20th nearest training row, in standardised columns."""
    scaler = StandardScaler().fit(train)
    index = NearestNeighbors(n_neighbors=20).fit(scaler.transform(train))
    return np.asarray(index.kneighbors(scaler.transform(test))[0][:, -1])
