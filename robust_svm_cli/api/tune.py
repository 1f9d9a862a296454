"""Which parameters are best, in a wide search or among these?"""

from dataclasses import replace
from typing import Any

from robust_svm_cli.api.fit import fit
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.errors import InputError
from robust_svm_cli.progress import Progress
from robust_svm_cli.region import Region
from robust_svm_cli.report.content import Report, TextTable
from robust_svm_cli.report.wording import metric_title, number
from robust_svm_cli.search.grid import Search
from robust_svm_cli.search.train import Training, pair_of
from robust_svm_cli.settings import FOLDS, Settings, flag
from robust_svm_cli.training.feasibility import check_solvable, regions_of, row_weights

_SHOWN = 15
_REMARKS = {"chosen": "chosen", "weighted": "weighted columns", "balanced": "balanced classes"}


def plan(settings: Settings, folds: int | None, **given: Any) -> tuple[Settings, Search]:
    """A parameter with one value is held fixed; the search chooses among several."""
    lists = {name: values for name, values in given.items() if len(values) > 1}
    settings = replace(settings, **{name: values[0] for name, values in given.items() if len(values) == 1})
    if settings.kind.target == "none" and (lists or folds is not None):
        wanted = f"give {flag(next(iter(lists)))} one value" if lists else "leave out --folds"
        raise InputError(f"One-class has no labels to validate on; {wanted}.")
    if any(isinstance(value, str) for value in lists.get("gamma", ())):
        raise InputError("A list for --gamma holds numbers only.")
    search = Search(wide=True, folds=FOLDS if folds is None else folds, **lists)
    search.check(settings)
    return settings, search


def tune(
    data: Dataset, settings: Settings, progress: Progress, search: Search, validation: Dataset | None
) -> tuple[Training, list[Region]]:
    """Also gives the region of each pair of classes, in which the chosen candidate lies."""
    weights = row_weights(data, settings)
    nu, mu = max(search.nu, default=settings.nu), max(search.mu, default=settings.mu)
    check_solvable(data, weights, replace(settings, nu=nu, mu=mu))
    training = fit(data, settings, progress, search, validation)
    if not training.selection.tried:
        cause = "One-class has no labels" if data.targets is None else "There are too few rows"
        progress.note(f"{cause} to validate on, so nothing was compared; the model has default parameters.")
    settings = training.model.settings
    chosen = replace(settings, class_weight="balanced") if training.model.balanced else settings
    return training, regions_of(data, row_weights(data, chosen), settings)


def candidate_records(training: Training) -> list[dict[str, Any]]:
    """Best first. As in a model, nu and mu are medians over the pairs of classes."""
    records = []
    for tried in training.selection.tried:
        nu, mu = pair_of(tried.candidate, training.plain, training.model.settings)
        records.append(
            {
                "kernel": tried.candidate.kernel,
                "nu": nu,
                "mu": mu,
                "C": training.sample.published_cost(tried.candidate.C),
                "gamma": tried.candidate.gamma,
                "weighted": bool(tried.candidate.weighting),
                "balanced": tried.candidate.balanced,
                "score": tried.score,
                "rows": tried.rows,
                "chosen": tried.candidate == training.candidate,
            }
        )
    return records


def candidates_report(training: Training, candidates: list[dict[str, Any]]) -> Report:
    validation = training.model.validation
    if validation is None or not candidates:
        return []
    names = [
        name for name in ("nu", "mu", "C", "gamma") if any(each[name] is not None for each in candidates)
    ]
    rows = [
        [
            str(rank),
            candidate["kernel"],
            *(number(candidate[name]) for name in names),
            "collapsed" if candidate["score"] is None else number(candidate["score"]),
            f"{candidate['rows']:,}",
            ", ".join(remark for key, remark in _REMARKS.items() if candidate[key]),
        ]
        for rank, candidate in enumerate(candidates, 1)
        if rank <= _SHOWN or candidate["chosen"]
    ]
    rows.append(["", "", *[""] * len(names), number(validation.baseline), "", "baseline: guessing"])
    header = ["rank", "kernel", *names, metric_title(validation.metric), "rows", ""]
    collapsed = sum(candidate["score"] is None for candidate in candidates)
    summary = f"Candidates tried: {len(candidates):,}, of which {collapsed:,} collapsed."
    if (classes := training.selection.classes) < len(training.model.classes):
        summary += f" They were compared on the {classes} classes that are hardest to tell apart."
    if len(candidates) > _SHOWN:
        summary += " --json lists them all."
    return [TextTable(header, rows, ">" * (len(header) - 1) + "<"), summary, ""]
