"""Which parameters are best, in a wide search or among these?"""

from dataclasses import replace
from typing import Any

from robust_svm_cli.api.fit import fit
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.errors import InputError
from robust_svm_cli.progress import Progress
from robust_svm_cli.region import Region
from robust_svm_cli.search.grid import Search
from robust_svm_cli.search.train import Training
from robust_svm_cli.settings import FOLDS, Settings, flag
from robust_svm_cli.training.feasibility import check_solvable, regions_of, row_weights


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
