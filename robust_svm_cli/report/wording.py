"""Numbers as the reports spell them."""

from robust_svm_cli.io.issues import counted


def number(value: float | None) -> str:
    return "-" if value is None else f"{value + 0.0:.4g}"


def percent(share: float) -> str:
    if 0.9995 <= share < 1:
        return "over 99.9%"
    return f"{100 * share:.2g}%" if 0 < share < 0.001 else f"{share:.1%}"


def rows_of(count: int, total: int) -> str:
    return f"{counted(count, 'row')} ({percent(count / total)})"


def metric_title(name: str) -> str:
    return {"r2": "R^2", "f1": "F1", "auc": "AUC"}.get(name, name.replace("_", " ").replace("-", " "))
