"""What `predict` says about its predictions, from a tally's metrics."""

from typing import Any

from robust_svm_cli.io.issues import counted, some_of
from robust_svm_cli.report.content import Report, TextTable
from robust_svm_cli.report.wording import metric_title, number, rows_of

_OF_ALL_ROWS = [
    "accuracy",
    "balanced_accuracy",
    "log_loss",
    "r2",
    "mean_absolute_error",
    "median_absolute_error",
]
_OF_A_CLASS = ["precision", "recall", "f1", "auc", "average_precision"]
_MOST_CLASSES = 20


def metrics_report(found: dict[str, Any]) -> Report:
    report: Report = []
    if "outliers" in found:
        rows = found["inliers"] + found["outliers"]
        report.append(f"outliers: {rows_of(found['outliers'], rows)} of {rows:,}")
    if scores := _scores(found, _OF_ALL_ROWS):
        report.append(f"{scores}, on {counted(found['labelled_rows'], 'labelled row')}")
    if "anomalies" in found:
        report.append(f"finding the label {some_of(found['anomalies'], 5)}: {_scores(found, _OF_A_CLASS)}")
    if "by_class" in found:
        subject = "mean over the classes" if found["positive"] is None else f"finding {found['positive']}"
        report += [f"{subject}: {_scores(found, _OF_A_CLASS)}", *_classes(found["by_class"])]
    return report


def _scores(found: dict[str, Any], keys: list[str]) -> str:
    known = [key for key in keys if found.get(key) is not None]
    return ", ".join(f"{metric_title(key)} {number(found[key])}" for key in known)


def _classes(by_class: dict[str, dict[str, float]]) -> Report:
    names, remark = list(by_class), list[Any]()
    if len(names) > _MOST_CLASSES:
        remark = [f"These {_MOST_CLASSES} of the {len(names):,} classes have the lowest F1; --json has all."]
        names.sort(key=lambda name: (not by_class[name]["rows"], by_class[name]["f1"]))
    rows = [
        [name, *(f"{by_class[name][key]:.3f}" for key in _OF_A_CLASS[:3]), f"{by_class[name]['rows']:,.10g}"]
        for name in names[:_MOST_CLASSES]
    ]
    return [TextTable(["class", "precision", "recall", "F1", "rows"], rows, "<>>>>"), *remark]
