"""The report on a search: what was tried, and how it scored on held-out rows."""

from typing import Any

from robust_svm_cli.report.content import Report, TextTable
from robust_svm_cli.report.wording import metric_title, number
from robust_svm_cli.search.train import Training, pair_of

_SHOWN = 15
_REMARKS = {"chosen": "chosen", "weighted": "weighted columns", "balanced": "balanced classes"}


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
