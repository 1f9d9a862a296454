"""Tables that no default was chosen on, drawn by rule from the measuring half of Rdatasets."""

import corpus_jobs
import numpy as np
import tables

# Left out: the corpus's working half, those of `tables.py`, and these, which large fits were tuned on.
TUNED_ON = {"hotel_rates", "diamonds", "hi", "movies", "fertility", "fertility2", "mortgages", "flights"}
ROWS, LARGE_ROWS = 2000, 300_000


def names(fewest_rows):
    listed = [*tables.CLASSIFICATION.values(), *tables.RARE.values(), *tables.REGRESSION.values()]
    seen = TUNED_ON | {tables.name_of(entry).lower() for entries in listed for entry in entries}
    return [
        name
        for name in corpus_jobs.names(fewest_rows)
        if corpus_jobs.half_of(name) == "finish" and name.split("/")[1].lower() not in seen
    ]


def rarest_share(column):
    return column.value_counts(normalize=True).min()


def is_rare(column):
    return column.nunique() == 2 and 0.01 <= rarest_share(column) <= 0.1 and column.value_counts().min() >= 60


# By kind: how many tables, their fewest rows, the most to train on, and the possible targets.
KINDS = {
    "classes": (24, 600, ROWS, lambda task, column: task == "classify" and rarest_share(column) > 0.1),
    "rare": (12, 1500, 3000, lambda task, column: task == "classify" and is_rare(column)),
    "values": (16, 600, ROWS, lambda task, _: task == "regress"),
    "large": (10, 15_000, LARGE_ROWS, lambda task, column: task == "regress" or column.nunique() <= 4),
}


def draw(kind):
    """Training and test features, then their targets. Classes are coded from 0."""
    (count, fewest, most, may_be_target), found = KINDS[kind], {}
    for name in names(fewest):
        if len(found) < count and (
            job := corpus_jobs.job_of(name, most, 4000 if kind != "large" else 20_000, may_be_target)
        ):
            targets = np.concatenate([part[job.target] for part in (job.train, job.test)])
            targets = (
                targets.astype(float)
                if job.task == "regress"
                else np.unique(targets.astype(str), return_inverse=True)[1]
            )
            features = [part.drop(columns=job.target) for part in (job.train, job.test)]
            found[f"{name} {job.target}"] = *features, *np.split(targets, [len(job.train)])
    return found


def with_anomalies(train, test, labels, truth):
    """The rarest class, thinned to 5% of the rows, stands for anomalies. It needs numeric columns."""
    numbers = [name for name in train if train[name].dtype.kind in "iuf" and train[name].nunique() > 10]
    if len(numbers) < 4:
        return None
    odd, parts = np.bincount(labels).argmin(), []
    for rows, own in zip(tables.as_numbers(train[numbers], test[numbers]), (labels, truth), strict=True):
        kept = (own != odd) | (np.cumsum(own == odd) <= max(10, np.sum(own != odd) // 19))
        parts += [rows[kept], own[kept] == odd]
    return parts[0], parts[2], parts[1], parts[3]
