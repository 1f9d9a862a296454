"""The report on a grid of admissible pairs."""

from typing import Any

from robust_svm_cli.cli import terminal
from robust_svm_cli.report.wording import number, percent
from robust_svm_cli.search.admissible import PairGrid
from robust_svm_cli.settings import Settings


def grid_json(grid: PairGrid, settings: Settings) -> dict[str, Any]:
    return {
        "task": settings.task,
        "kernel": settings.kernel,
        "ratio": grid.subject.tightest.ratio,
        "rows": grid.subject.rows,
        "region": grid.subject.tightest.condition,
        "step": grid.step,
        "naive_pairs": grid.naive_size,
        "ruled_out": grid.ruled_out,
        "pairs": [
            {name: value for name, value in pair._asdict().items() if value is not None}
            for pair in grid.pairs
        ],
    }


def show_grid(grid: PairGrid, settings: Settings) -> None:
    region, rows = grid.subject.tightest, grid.subject.rows
    if grid.pairs:
        header = ["nu", "mu", *(["certified rows", "share"] if rows else [])]
        lines = [
            [
                f"{nu:g}",
                f"{mu:g}",
                *([f"{count:,}", percent(count / rows)] if rows and count is not None else []),
            ]
            for nu, mu, count in grid.pairs
        ]
        terminal.table(header, lines, ">" * len(header))
        terminal.paragraph()
    facts = {"Region": f"{region.condition}, for the {settings.kernel} kernel"}
    if settings.task == "classify":
        among = " in the most uneven pair of classes" if len(grid.subject.regions) > 1 else ""
        facts["Ratio"] = f"{number(region.ratio)}, the share of the smaller class{among}"
    steps = f" with step {grid.step:g}" if grid.step else ""
    facts["Admissible"] = (
        f"{len(grid.pairs):,} of the {grid.naive_size:,} pairs on the naive grid{steps}; "
        f"{percent(grid.ruled_out)} are ruled out"
    )
    if not grid.pairs:
        facts["Try"] = "nu {:g} with mu {:g}".format(*region.working_pair(None))
    terminal.facts(facts | {"Meaning": _meaning(settings, counted=rows is not None)})


def _meaning(settings: Settings, counted: bool) -> str:
    if settings.task == "one-class" and settings.bounded:
        return "With the rbf kernel a one-class model is always bounded, so the breakdown point says nothing."
    return "An admissible pair has a breakdown point of at least mu. " + (
        "For a fixed scaling and gamma, its model stays bounded whatever replaces the certified rows."
        if counted
        else "Give --rows or a data file for the exact number of bad rows that each survives."
    )
