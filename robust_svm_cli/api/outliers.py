"""Which rows are probably wrong?"""

from dataclasses import dataclass
from typing import Any

from robust_svm_cli.api.fit import fit
from robust_svm_cli.api.inputs import ask
from robust_svm_cli.api.result import Result
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit.ranking import Suspects, rank_suspects
from robust_svm_cli.model.model import Model
from robust_svm_cli.progress import Progress
from robust_svm_cli.report import suspects as content
from robust_svm_cli.report.content import Report
from robust_svm_cli.report.rows import Columns, records
from robust_svm_cli.settings import Settings


@dataclass(frozen=True, repr=False, eq=False)
class Outliers(Result):
    task: str
    rows: int
    nu: float | None
    mu: float | None
    C: float | None
    gamma: float | None
    doubted: int
    suspects: list[dict[str, Any]]
    _columns: Columns
    _data: Dataset
    _model: Model
    _found: Suspects

    def report(self) -> Report:
        return [content.summary(self.doubted, self.rows), *content.listing(self._columns)]

    def table(self) -> Columns:
        return self._columns

    def plot(self, path: Any = None) -> Any:
        from robust_svm_cli.report.plots.margins import plot_margins

        return plot_margins(self._model, self._data, path, self._found.margins, self._found.doubted)

    def clean(self, path: str) -> None:
        """Write the file again without the doubted rows."""
        from robust_svm_cli.columns.reading import write_without_rows

        write_without_rows(self._data, self._data.row_numbers[self._found.doubted], path)


def audit(data: Dataset, settings: Settings, progress: Progress, everything: bool = False) -> Outliers:
    training = fit(data, settings, progress)
    found, model = rank_suspects(data, training, settings, progress), training.model
    columns = content.suspect_columns(data, model, found, everything)
    facts = (settings.task, model.rows, model.nu, model.mu, model.C, model.gamma, int(found.doubted.sum()))
    return Outliers(*facts, records(columns), columns, data, model, found)


def find_outliers(X: Any, y: Any = None, *, all: bool = False, **options: Any) -> Outliers:
    """The rows that look wrong, most suspect first. `options` are the estimators' parameters and `task`."""
    return ask(audit, X, y, options, everything=all)
