"""The report on a grid of admissible pairs."""

from robust_svm_cli.report.content import Report, TextTable
from robust_svm_cli.report.wording import number, percent
from robust_svm_cli.search.admissible import PairGrid
from robust_svm_cli.settings import Settings


def grid_report(grid: PairGrid, settings: Settings) -> Report:
    region, rows = grid.subject.tightest, grid.subject.rows
    header = ["nu", "mu", *(["certified rows", "share"] if rows else [])]
    lines = [
        [f"{nu:g}", f"{mu:g}", *([f"{count:,}", percent(count / rows)] if rows and count is not None else [])]
        for nu, mu, count in grid.pairs
    ]
    facts = {"Region": f"{region.condition}, for the {settings.first_kernel} kernel"}
    if settings.kind.target == "classes":
        among = " in the most uneven pair of classes" if len(grid.subject.regions) > 1 else ""
        facts["Ratio"] = f"{number(region.ratio)}, the share of the smaller class{among}"
    steps = f" with step {grid.step:g}" if grid.step else ""
    facts["Admissible"] = (
        f"{len(grid.pairs):,} of the {grid.naive_size:,} pairs on the naive grid{steps}; "
        f"{percent(grid.ruled_out)} are ruled out"
    )
    if not grid.pairs:
        facts["Try"] = "nu {:g} with mu {:g}".format(*region.working_pair(None))
    facts["Meaning"] = "An admissible pair has a breakdown point of at least mu. " + (
        "For a fixed scaling and gamma, its model stays bounded whatever replaces the certified rows."
        if rows
        else "Give --rows or the data for the exact number of bad rows that each survives."
    )
    if settings.kind.target == "none" and settings.bounded:
        facts["Meaning"] = "With a bounded kernel a one-class model is always bounded, so this says nothing."
    return [TextTable(header, lines, ">" * len(header)), "", facts] if lines else [facts]
