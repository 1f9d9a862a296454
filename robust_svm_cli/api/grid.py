"""Which (nu, mu) have a proven breakdown point?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from robust_svm_cli.api.shared.inputs import ask
from robust_svm_cli.api.shared.result import Result
from robust_svm_cli.errors import InputError
from robust_svm_cli.progress import Progress
from robust_svm_cli.report.content import Report, TextTable
from robust_svm_cli.report.wording import number, percent
from robust_svm_cli.search.admissible import Pair, PairGrid, Subject, lay_grid
from robust_svm_cli.settings import Settings

if TYPE_CHECKING:
    from robust_svm_cli.columns.dataset import Dataset


@dataclass(frozen=True, repr=False, eq=False)
class AdmissibleGrid(Result):
    task: str
    kernel: str
    ratio: float
    rows: int | None
    region: str
    step: float | None
    naive_pairs: int
    ruled_out: float
    pairs: list[dict[str, Any]]  # nu, mu and, if the rows are known, certified_rows
    _grid: PairGrid
    _settings: Settings

    def report(self) -> Report:
        return _report(self._grid, self._settings)

    def table(self) -> Any:
        return self.pairs

    def plot(self, path: str | None = None) -> Any:
        from robust_svm_cli.report.plots.region import plot_grid

        return plot_grid(self._grid, path)


def admissible_grid(
    X: Any = None,
    y: Any = None,
    *,
    ratio: float | None = None,
    rows: int | None = None,
    step: float | None = None,
    nu: Sequence[float] = (),
    mu: Sequence[float] = (),
    **options: Any,
) -> AdmissibleGrid:
    """The admissible pairs for X and y, or for `rows` rows whose smaller class has the share `ratio`."""
    return ask(grid, X, y, options, ratio=ratio, rows=rows, step=step, nu=nu, mu=mu)


def grid(
    data: Dataset | None,
    settings: Settings,
    _: Progress,
    ratio: float | None,
    rows: int | None,
    **axes: Any,
) -> AdmissibleGrid:
    if data is None:
        subject = Subject.described(ratio, rows, settings)
    elif ratio is None and rows is None:
        from robust_svm_cli.training.feasibility import regions_of, row_weights, rows_within

        weights = row_weights(data, settings)
        within = cache(partial(rows_within, weights=weights))
        subject = Subject(regions_of(data, weights, settings), len(weights), within)
    else:
        raise InputError("The data has its own ratio and rows; give either the data or --ratio and --rows.")
    laid, region = lay_grid(subject, **axes), subject.tightest
    keys = Pair._fields if subject.rows else ("nu", "mu")
    pairs = [dict(zip(keys, pair, strict=False)) for pair in laid.pairs]
    facts = region.ratio, subject.rows, region.condition, laid.step, laid.naive_size, laid.ruled_out
    return AdmissibleGrid(settings.task, settings.first_kernel, *facts, pairs, laid, settings)


def _report(grid: PairGrid, settings: Settings) -> Report:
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
