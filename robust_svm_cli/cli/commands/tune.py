from typing import Annotated

from robust_svm_cli.api.shared.inputs import read
from robust_svm_cli.cli import options, terminal
from robust_svm_cli.cli.options import DataFile, ModelOutput, Output, Plot, Scheduler, ValidationFile, option
from robust_svm_cli.cli.paths import check_files, model_path
from robust_svm_cli.cli.status import working
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.output_kinds import MODEL
from robust_svm_cli.settings import FOLDS, Settings


def tune(
    data: DataFile,
    path: ModelOutput = None,
    folds: Annotated[int | None, option("--folds", "N", f"Validation folds. By default {FOLDS}.")] = None,
    plot: Plot = None,
    *,
    output: Output,
    reading: ReadOptions,
    nu: options.NuList = (),
    mu: options.MuList = (),
    gamma: options.GammaList = (),
    C: options.CostList = (),
    settings: Settings,
    validation: ValidationFile = None,
    scheduler: Scheduler = None,
) -> None:
    """Search widely, rank the candidates and save the best.

    Give nu, mu, gamma or C one value to hold it fixed, or several to choose among them.
    """
    path = model_path(path, data)
    check_files([data, validation], {path: MODEL}, plot=plot)
    from robust_svm_cli.api import tune as api
    from robust_svm_cli.api.shared.validation import read_validation
    from robust_svm_cli.model.file import save
    from robust_svm_cli.report.model import model_facts, model_json

    settings, search = api.plan(settings, folds, nu=nu, mu=mu, gamma=gamma, C=C)
    with working(output, scheduler) as status:
        dataset = read(data, reading, settings, status)
        held_out = read_validation(validation, reading, dataset, settings, status)
        training, regions = api.tune(dataset, settings, status, search, held_out)
        candidates = api.candidate_records(training)
        save(model := training.model, path)
        if plot:
            from robust_svm_cli.report.plots.region import plot_candidates

            plot_candidates(model, regions, candidates, getattr(model.validation, "metric", None), plot)
    if output.as_json:
        found = {key: getattr(model.validation, key, None) for key in ("metric", "baseline")}
        found["folds"] = len(validator.pool.folds) if (validator := training.selection.validator) else 0
        terminal.json_object(model_json(model) | found | {"candidates": candidates, "model": path})
    elif not output.quiet:
        terminal.show([*api.candidates_report(training, candidates), model_facts(model) | {"Saved": path}])
