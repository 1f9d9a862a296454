from robust_svm_cli.api.shared.inputs import read
from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import DataFile, ModelOutput, Output, Plot, Scheduler, ValidationFile
from robust_svm_cli.cli.paths import check_files, model_path
from robust_svm_cli.cli.status import working
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.output_kinds import MODEL
from robust_svm_cli.settings import Settings


def fit(
    data: DataFile,
    path: ModelOutput = None,
    plot: Plot = None,
    *,
    output: Output,
    reading: ReadOptions,
    settings: Settings,
    validation: ValidationFile = None,
    scheduler: Scheduler = None,
) -> None:
    """Train a model and save it.

    Any of nu, mu, gamma and C that you leave out is chosen by validation; one that you give is held fixed.
    """
    path = model_path(path, data)
    check_files([data, validation], {path: MODEL}, plot=plot)
    from robust_svm_cli.api import fit as api
    from robust_svm_cli.api.shared.validation import read_validation
    from robust_svm_cli.model.file import save
    from robust_svm_cli.report.model import model_facts, model_json

    with working(output, scheduler) as status:
        dataset = read(data, reading, settings, status)
        held_out = read_validation(validation, reading, dataset, settings, status)
        training = api.fit(dataset, settings, status, validation=held_out)
        save(model := training.model, path)
        if plot:
            from robust_svm_cli.report.plots.margins import plot_margins

            plot_margins(model, dataset, plot)
    if output.as_json:
        terminal.json_object(model_json(model) | {"model": path})
    elif not output.quiet:
        terminal.show([model_facts(model) | {"Saved": path}])
