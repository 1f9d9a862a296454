from typing import Annotated

from robust_svm_cli.cli.options import AnalysisSettings, CsvOutput, DataFile, Output, Plot, Scheduler, option
from robust_svm_cli.cli.paths import check_files, is_standard_output
from robust_svm_cli.errors import InputError
from robust_svm_cli.io.options import ReadOptions


def outliers(
    data: DataFile,
    everything: Annotated[bool, option("--all", None, "Rank every row, not only the doubted ones.")] = False,
    path: CsvOutput = None,
    clean: Annotated[
        str | None, option("--clean", "FILE", "Write DATA again here, without the doubted rows.")
    ] = None,
    plot: Plot = None,
    *,
    output: Output,
    reading: ReadOptions,
    settings: AnalysisSettings,
    scheduler: Scheduler = None,
) -> None:
    """List the rows that look wrong, most suspect first.

    Each row is judged by models that never saw it, and by its distance from the others.
    """
    if is_standard_output(clean) and (output.as_json or path is None or is_standard_output(path)):
        raise InputError("Standard output already carries the list. Give --clean a file name.")
    check_files([data], path, clean, plot=plot)
    from robust_svm_cli.cli import steps
    from robust_svm_cli.columns.reading import write_without_rows
    from robust_svm_cli.report.suspects import suspects_summary, write_suspects

    with steps.working(output, scheduler) as status:
        dataset = steps.read(data, reading, settings, status)
        from robust_svm_cli.diagnostics.audit.ranking import rank_suspects
        from robust_svm_cli.search.train import train

        training = train(dataset, settings, status)
        suspects = rank_suspects(dataset, training, settings, status)
        if plot:
            from robust_svm_cli.report.plots.margins import plot_margins

            plot_margins(training.model, dataset, plot, suspects.margins, suspects.doubted)
        if clean is not None:
            write_without_rows(dataset, dataset.row_numbers[suspects.doubted], clean)
    steps.warn_if_unconverged(training.model)
    status.note(suspects_summary(suspects, training.model, clean))
    write_suspects(dataset, training.model, suspects, everything, path, output)
