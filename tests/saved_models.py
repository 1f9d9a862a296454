"""What must hold for a model file of a released format."""

import pandas as pd

from robust_svm_cli import load_model
from robust_svm_cli.cli.app import run
from robust_svm_cli.model import format1
from robust_svm_cli.model.container import read_payload


def within(new, old):
    """The parts of a new payload that an old one has."""
    if isinstance(old, list | tuple) and len(old) == len(new):
        return type(old)(map(within, new, old, strict=True))
    return {key: within(new[key], old[key]) for key in old} if isinstance(old, dict) else new


def as_records(machines):
    """A record for each machine, as before format 3, from an array for each key."""
    columns = {key: machines[key] for key in format1.Machine.__struct_fields__}
    columns = {key: own.tolist() if hasattr(own, "tolist") else own for key, own in columns.items()}
    return [{key: own and own[at] for key, own in columns.items()} for at in range(len(columns["steps"]))]


def check_saved_model(path, data, options, folder):
    """It predicts what the CSV beside it holds, and saving it again loses no part."""
    assert run(["predict", str(path), str(data), "-o", str(folder / "now.csv"), *options]) == 0
    now, then = pd.read_csv(folder / "now.csv"), pd.read_csv(path.with_suffix(".csv"))
    pd.testing.assert_frame_equal(now[: len(then)], then, atol=1e-6, rtol=1e-6)
    load_model(path).save(folder / "again.joblib")
    (version, first), again = read_payload(path), read_payload(folder / "again.joblib")[1]
    if version < 3:
        again["machines"] = as_records(again["machines"])
    assert repr(within(again, first)) == repr(first)
