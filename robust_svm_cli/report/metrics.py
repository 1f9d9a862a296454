"""What `predict` says about its predictions, from a tally's metrics."""

from typing import Any

from robust_svm_cli.report.wording import number, rows_of


def metrics_summary(found: dict[str, Any]) -> str:
    if "outliers" in found:
        rows = found["inliers"] + found["outliers"]
        return f"outliers: {rows_of(found['outliers'], rows)} of {rows:,}"
    if "r2" in found:
        titles = {"r2": "R^2"} | {key: key.replace("_", " ") for key in found if "error" in key}
    else:
        f1 = f"F1 of {found['classes'][1]}" if len(found["confusion"]) == 2 else "mean F1"
        titles = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "f1": f1}
    scores = ", ".join(f"{title} {number(found[key])}" for key, title in titles.items())
    return f"{scores}, on {found['labelled_rows']:,} labelled rows"
