"""The report of `sweep`: what it found, then the grid of errors."""

from robust_svm_cli.diagnostics.sweep import COLLAPSED, UNSOLVABLE, Cell, SweptGrid
from robust_svm_cli.io.issues import counted
from robust_svm_cli.report.content import Report, TextTable
from robust_svm_cli.report.wording import number


def sweep_report(grid: SweptGrid) -> Report:
    header = ["mu \\ nu", *(f"{nu:g}  " for nu in grid.nus)]
    lines = [
        [f"{mu:g}", *(_entry(cell) for cell in grid.cells if cell.mu == mu)] for mu in reversed(grid.mus)
    ]
    fixed = [f"{name} {number(value)}" for name, value in (("gamma", grid.gamma), ("C", grid.C)) if value]
    rows = counted(grid.rows, "row")
    if grid.fitted_rows:
        rows = f"{grid.fitted_rows:,} of the {rows} (--exact fits all)"
    return [
        *_findings(grid),
        "",
        f"The {grid.metric} on {counted(grid.held_out_rows, 'held-out row')}; "
        + ", ".join([f"{grid.kernel} kernel", *fixed, rows])
        + ":",
        TextTable(header, lines, ">" * len(header)),
        "",
        "* outside the admissible region   ! broken   f=0 collapsed   - unsolvable",
    ]


def _findings(grid: SweptGrid) -> list[str]:
    solvable = [cell for cell in grid.cells if cell.status != UNSOLVABLE]
    inside, outside = ([cell for cell in solvable if cell.admissible == side] for side in (True, False))
    findings = [
        f"Replacing the share mu of the rows broke {sum(cell.broken for cell in inside)} of "
        f"{counted(len(inside), 'fit')} inside the admissible region, {grid._region.condition}, "
        f"and {sum(cell.broken for cell in outside)} of {len(outside)} outside it."
    ]
    best = [
        f"{cell.error:.3f} {side} (nu {cell.nu:g}, mu {cell.mu:g})"
        for side, cells in (("inside", inside), ("outside", outside))
        if (
            cell := min(
                (each for each in cells if each.error is not None),
                key=lambda each: each.error or 0,
                default=None,
            )
        )
    ]
    return [*findings, f"The lowest error is {' and '.join(best)}."] if best else findings


def _entry(cell: Cell) -> str:
    if cell.status == UNSOLVABLE:
        return "-  "
    text = "f=0" if cell.status == COLLAPSED else "?" if cell.error is None else f"{cell.error:.3f}"
    return text + ("*" * (not cell.admissible) + "!" * cell.broken).ljust(2)
