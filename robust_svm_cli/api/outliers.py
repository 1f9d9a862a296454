"""Which rows are probably wrong?"""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from robust_svm_cli.api.fit import warn_about
from robust_svm_cli.api.shared.inputs import ask
from robust_svm_cli.api.shared.result import Result
from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit.ranking import Cut, Suspects, rank_suspects
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.copying import write_copy
from robust_svm_cli.io.output import FilePath
from robust_svm_cli.progress import Progress
from robust_svm_cli.report import suspects as content
from robust_svm_cli.report.content import Report
from robust_svm_cli.report.rows import Columns, records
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
    suspects: list[dict[str, Any]]
    _columns: Columns
    _data: Dataset
    _found: Suspects

    @property
    def suspicion(self) -> Floats:
        """For every row, in the order given, the probability that it is wrong."""
        return self._found.suspicion

    @property
    def indices(self) -> Indices:
        """The positions, from 0, of the rows of `suspects`."""
        return self._found.ranking[: len(self.suspects)]

    @property
    def keep(self) -> Mask:
        """For every row, whether cleaning keeps it."""
        return ~self._found.removed

    def summary(self) -> list[str]:
        return content.summary(self._data, self._found)

    def listing(self) -> Report:
        return content.listing(self._columns)

    def report(self) -> Report:
        return [*self.summary(), *content.listing(self._columns, content.ROWS_IN_A_REPR)]

    def table(self) -> Columns:
        return self._columns

    def to_frame(self) -> Any:
        """Indexed by the rows' positions."""
        return super().to_frame().set_axis(self.indices)

    def plot(self, path: str | None = None) -> Any:
        from robust_svm_cli.report.plots.margins import plot_margins

        found = self._found
        return plot_margins(found.model, self._data, path, found.verdict.margins, found.doubted)

    def clean(self, path: FilePath) -> str:
        """Write the file again with only the rows of `keep`, and say what was removed."""
        table = self._data.origin
        write_copy(table, path, self._data.row_numbers[self._found.removed].tolist())
        return content.cleaning(self._data, self._found, str(path))


def audit(
    data: Dataset,
    settings: Settings,
    progress: Progress,
    everything: bool = False,
    top: int | None = None,
    min_suspicion: float | None = None,
) -> Outliers:
    check_top(top)
    if min_suspicion is not None and not (isinstance(min_suspicion, Real) and 0 <= min_suspicion <= 1):
        raise InputError(f"--min-suspicion must be a probability, from 0 to 1, not {min_suspicion!r}.")
    for name in ("metric", "positive", "class_weight"):
        if getattr(settings, name) is not None and not (name == "class_weight" and settings.nu):
            progress.warn(
                f"{flag(name)} has no effect here: rows are judged by the population's probabilities."
            )
    if data.times is not None:
        progress.warn("--time has no effect here: each row is judged by later rows as well as earlier ones.")
    found = rank_suspects(data, settings, progress, Cut(top, min_suspicion))
    model, wrong = found.model, found.verdict.wrong_rows
    warn_about(model, progress)
    for warning in content.warnings(data, found):
        progress.warn(warning)
    columns = content.suspect_columns(data, found, everything)
    return Outliers(
        settings.task,
        model.rows,
        model.nu,
        model.mu,
        model.C,
        model.gamma,
        judged=data.targets is None or wrong is not None,
        wrong_labels=wrong.expected if wrong else None,
        wrong_labels_interval=wrong.interval if wrong else None,
        doubted=int(found.doubted.sum()),
        removed=int(found.removed.sum()),
        classes=content.class_counts(data, found),
        left_out=found.leaks,
        suspects=records(columns),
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
    **options: Any,
) -> Outliers:
    """The rows that look wrong, most suspect first. `options` are the estimators' parameters and `task`.

    `all` lists every row. `top` and `min_suspicion` move the cut, of the list and of `keep`.
    """
    return ask(audit, X, y, options, everything=all, top=top, min_suspicion=min_suspicion)
