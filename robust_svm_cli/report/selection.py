"""The report on a search: what was tried, and how it scored on held-out rows."""

from statistics import median_high
from typing import Any

from robust_svm_cli.region import Region
from robust_svm_cli.report.content import Report, Table
from robust_svm_cli.report.wording import number
from robust_svm_cli.search.train import Training

_SHOWN = 15


def _on_which_classes(training: Training) -> str:
    used = training.selection.classes
    fewer = used < len(training.model.classes)
    return f", on the {used} classes that are hardest to tell apart" if fewer else ""


def candidate_records(training: Training, regions: list[Region]) -> list[dict[str, Any]]:
    """Best first. As in a model, nu and mu are medians over the pairs of classes."""
    settings, records = training.model.settings, []
    for tried in training.selection.tried:
        nu = mu = None
        if settings.kind.trims:
            nu, mu = map(median_high, zip(*map(tried.candidate.pair_in, regions), strict=True))
        records.append(
            {
                "nu": nu,
                "mu": mu,
                "C": training.sample.published_cost(tried.candidate.C),
                "gamma": tried.candidate.gamma,
                "score": tried.score,
                "rows": tried.rows,
                "chosen": tried.candidate == training.candidate,
            }
        )
    return records


def candidates_report(training: Training, candidates: list[dict[str, Any]]) -> Report:
    if not candidates:
        return []
    selection = training.selection
    names = [name for name in ("nu", "mu", "C", "gamma") if candidates[0][name] is not None]
    rows = [
        [
            str(rank),
            *(number(candidate[name]) for name in names),
            "collapsed" if candidate["score"] is None else number(candidate["score"]),
            f"{candidate['rows']:,}",
            "chosen" if candidate["chosen"] else "",
        ]
        for rank, candidate in enumerate(candidates, 1)
        if rank <= _SHOWN or candidate["chosen"]
    ]
    guess = "the largest class" if training.model.classes else "the median"
    rows.append(["", *[""] * len(names), number(selection.baseline), "", f"baseline: always {guess}"])
    table = Table(["rank", *names, str(selection.metric), "rows", ""], rows, ">" * (len(names) + 3) + "<")
    collapsed = sum(candidate["score"] is None for candidate in candidates)
    summary = (
        f"Candidates tried: {len(candidates):,}, with {selection.folds} folds{_on_which_classes(training)}; "
        f"{collapsed:,} collapsed." + (" --json lists them all." if len(candidates) > _SHOWN else "")
    )
    return [table, summary, ""]
