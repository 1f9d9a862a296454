"""Which rows are probably wrong?"""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from robust_svm_cli.api.shared.inputs import ask
from robust_svm_cli.api.shared.result import Result
from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.columns.probabilities import read_probabilities
from robust_svm_cli.diagnostics.audit.findings import Finding, findings
from robust_svm_cli.diagnostics.audit.ranking import Cut, Suspects, rank_suspects
from robust_svm_cli.diagnostics.audit.reasons import Reason, reasons
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.copying import Edits, write_copy
from robust_svm_cli.io.output import FilePath, atomic_output, check_kind
from robust_svm_cli.io.output_kinds import PAGE, WORKBOOK, suspects_kind
from robust_svm_cli.io.text import write_csv
from robust_svm_cli.progress import Progress
from robust_svm_cli.report import suspects as content
from robust_svm_cli.report.content import Report
from robust_svm_cli.report.review.page import page
from robust_svm_cli.report.review.sheet import Sheet, write_workbook
from robust_svm_cli.report.rows import Columns, records
from robust_svm_cli.search.train import train
from robust_svm_cli.settings import Settings, check_top, flag


@dataclass(frozen=True, repr=False, eq=False)
class Outliers(Result):
    task: str
    rows: int
    nu: float | None
    mu: float | None
    C: float | None
    gamma: float | None
    judged: bool  # whether the columns predict the labels well enough to judge them
    wrong_labels: int | None  # the expected number
    wrong_labels_interval: tuple[int, int] | None  # 90%
    doubted: int
    removed: int  # by cleaning
    classes: dict[str, dict[str, Any]]  # each one's rows, doubted, removed and judged
    left_out: list[str]  # columns that copy the label
    findings: list[dict[str, Any]]  # each one's kind, message, column and rows
    cells: list[dict[str, Any]]  # each one's row, column, value, expected and suspicion
    suspects: list[dict[str, Any]]
    _summary: list[str]
    _settings: Settings
    _reasons: dict[int, Reason]
    _findings: list[Finding]
    _columns: Columns
    _data: Dataset
    _found: Suspects
    _index: Any = None  # of the pandas frame that was given

    @property
    def suspicion(self) -> Floats:
        """For every row, in the order given, the probability that it is wrong."""
        return self._found.suspicion

    @property
    def label_suspicion(self) -> Floats:
        """The same for its label or target alone."""
        return self._found.wrong * (self._data.targets is not None)

    @property
    def cell_suspicion(self) -> Floats:
        """The same for its numbers alone."""
        return self._found.cells.suspicion

    @property
    def indices(self) -> Indices:
        """The positions, from 0, of the rows of `suspects`."""
        return self._found.ranking[: len(self.suspects)]

    @property
    def keep(self) -> Mask:
        """For every row, whether cleaning keeps it."""
        return ~self._found.removed

    def summary(self) -> list[str]:
        return list(self._summary)

    def listing(self) -> Report:
        return content.listing(self._columns)

    def report(self) -> Report:
        return [*self.summary(), *content.listing(self._columns, content.ROWS_IN_A_REPR)]

    def table(self) -> Columns:
        return self._columns

    def save(self, path: FilePath) -> None:
        """Write the list for review: as a workbook or a web page if the name ends so, or else as CSV."""
        check_kind(path, kind := suspects_kind(path))
        sheet = Sheet.of(self._data, self._columns, self.indices)
        with atomic_output(path, text=kind is not WORKBOOK) as file:
            if kind is WORKBOOK:
                write_workbook(sheet, self._summary, self._data.decimal_mark, file)
            elif kind is PAGE:
                file.write(page(self._data, self._found, sheet, self._reasons, self._findings, self._summary))
            else:
                write_csv(file, list(sheet.columns.values()), list(sheet.columns))

    def to_frame(self) -> Any:
        """With the index of the frame that was given, or else the rows' positions."""
        return super().to_frame().set_axis(self.indices if self._index is None else self._index[self.indices])

    def plot(self, path: str | None = None) -> Any:
        from robust_svm_cli.report.plots.margins import plot_margins

        found, model = self._found, train(self._data, self._settings).model
        return plot_margins(model, self._data, path, found.verdict.margins, found.doubted)

    def clean(self, path: FilePath) -> str:
        """Write the file again with only the rows of `keep`, and say what was removed."""
        table = self._data.origin
        write_copy(table, path, Edits(frozenset(self._data.row_numbers[self._found.removed].tolist())))
        return content.cleaning(self._data, self._found, str(path))


def audit(
    data: Dataset,
    settings: Settings,
    progress: Progress,
    everything: bool = False,
    top: int | None = None,
    min_suspicion: float | None = None,
    probabilities: Any = None,
) -> Outliers:
    check_top(top)
    if min_suspicion is not None and not (isinstance(min_suspicion, Real) and 0 <= min_suspicion <= 1):
        raise InputError(f"--min-suspicion must be a probability, from 0 to 1, not {min_suspicion!r}.")
    for name in ("metric", "positive", "class_weight"):
        if getattr(settings, name) is not None and not (name == "class_weight" and settings.nu):
            progress.warn(
                f"{flag(name)} has no effect here: rows are judged by the population's probabilities."
            )
            settings = replace(settings, **{name: None})  # type: ignore[arg-type]
    if data.times is not None:
        progress.warn("--time has no effect here: each row is judged by later rows as well as earlier ones.")
    chances = None if probabilities is None else read_probabilities(probabilities, data)
    found = rank_suspects(data, settings, progress, Cut(top, min_suspicion), chances)
    for warning in content.warnings(data, found):
        progress.warn(warning)
    causes = findings(data, found, why := reasons(data, found))
    columns = content.suspect_columns(data, found, why, everything)
    nu, mu, cost, gamma = found.scores.parameters
    return Outliers(
        settings.task,
        len(found.suspicion),
        nu,
        mu,
        cost,
        gamma,
        judged=data.targets is None or found.verdict.interval is not None,
        wrong_labels=content.wrong_labels(found),
        wrong_labels_interval=found.verdict.interval,
        doubted=int(found.doubted.sum()),
        removed=int(found.removed.sum()),
        classes=content.class_counts(data, found),
        left_out=content.left_out(data, found),
        findings=[
            {
                "kind": each.kind,
                "message": each.message,
                "column": each.column,
                "rows": data.row_numbers[each.rows].tolist(),
            }
            for each in causes
        ],
        cells=content.cell_records(data, found),
        suspects=records(columns),
        _summary=content.summary(data, found, causes),
        _settings=settings,
        _reasons=why,
        _findings=causes,
        _columns=columns,
        _data=data,
        _found=found,
    )


def find_outliers(
    X: Any,
    y: Any = None,
    *,
    all: bool = False,
    top: int | None = None,
    min_suspicion: float | None = None,
    probabilities: Any = None,
    **options: Any,
) -> Outliers:
    """The rows that look wrong, most suspect first. `options` are the estimators' parameters and `task`.

    `all` lists every row. `top` and `min_suspicion` move the cut, of the list and of `keep`.
    `probabilities` are another model's, held out: a file, a frame or an array, with a column for each class.
    """
    found = ask(
        audit,
        X,
        y,
        options,
        everything=all,
        top=top,
        min_suspicion=min_suspicion,
        probabilities=probabilities,
    )
    return replace(found, _index=X.index) if hasattr(X, "iloc") else found
