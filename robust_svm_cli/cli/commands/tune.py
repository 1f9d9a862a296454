from dataclasses import replace
from typing import Annotated, Any

from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import (
    CostList,
    DataFile,
    GammaList,
    ModelOutput,
    MuList,
    NuList,
    Output,
    Plot,
    Scheduler,
    option,
)
from robust_svm_cli.cli.paths import check_files, model_path
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.settings import FOLDS, METRICS, Settings, flag


def tune(
    data: DataFile,
    path: ModelOutput = None,
    metric: Annotated[
        str | None, option("--metric", "NAME", f"For classifiers: {', '.join(METRICS)}. By default accuracy.")
    ] = None,
    folds: Annotated[int | None, option("--folds", "N", f"Validation folds. By default {FOLDS}.")] = None,
    plot: Plot = None,
    *,
    output: Output,
    reading: ReadOptions,
    nu: NuList = (),
    mu: MuList = (),
    gamma: GammaList = (),
    C: CostList = (),
    settings: Settings,
    scheduler: Scheduler = None,
) -> None:
    """Search widely, rank the candidates and save the best.

    Give nu, mu, gamma or C one value to hold it fixed, or several to choose among them.
    """
    given = {"nu": nu, "mu": mu, "gamma": gamma, "C": C}
    lists = {name: values for name, values in given.items() if len(values) > 1}
    fixed: dict[str, Any] = {name: values[0] for name, values in given.items() if len(values) == 1}
    settings = replace(settings, **fixed)
    if settings.task == "one-class" and (lists or folds is not None):
        wanted = f"give {flag(next(iter(lists)))} one value" if lists else "leave out --folds"
        raise InputError(f"One-class has no labels to validate on; {wanted}.")
    path = model_path(path, data)
    check_files([data], path, plot=plot)
    from robust_svm_cli.cli import steps
    from robust_svm_cli.model.file import save
    from robust_svm_cli.report.model import model_facts, model_json
    from robust_svm_cli.report.selection import candidate_records, selection_json, show_candidates
    from robust_svm_cli.search.grid import Search
    from robust_svm_cli.search.train import train
    from robust_svm_cli.training.feasibility import check_solvable, regions_of, row_weights

    search = Search(wide=True, metric=metric, folds=FOLDS if folds is None else folds, **lists)
    search.check(settings)
    with steps.working(output, scheduler) as status:
        dataset = steps.read(data, reading, settings, status)
        weights = row_weights(dataset, settings)
        hardest = replace(settings, nu=max(nu, default=None), mu=max(mu, default=None))
        check_solvable(dataset, weights, hardest)
        training = train(dataset, settings, status, search)
        model, regions = training.model, regions_of(dataset, weights, settings)
        candidates = candidate_records(training, regions)
        save(model, path)
        if plot:
            from robust_svm_cli.report.plots.region import plot_candidates

            plot_candidates(model, regions, candidates, training.selection.metric, plot)
    if not candidates:
        cause = "One-class has no labels" if settings.task == "one-class" else "There are too few rows"
        status.note(f"{cause} to validate on, so nothing was compared; the model has default parameters.")
    steps.warn_if_unconverged(model)
    if output.as_json:
        terminal.json_object(
            model_json(model) | selection_json(training.selection, candidates) | {"model": path}
        )
    elif not output.quiet:
        if candidates:
            show_candidates(training, candidates)
        terminal.facts(model_facts(model) | {"Saved": path})
