from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import AnalysisSettings, DataFile, Output, Plot, Scheduler
from robust_svm_cli.cli.paths import check_files
from robust_svm_cli.io.options import ReadOptions


def breakdown(
    data: DataFile,
    plot: Plot = None,
    *,
    output: Output,
    reading: ReadOptions,
    settings: AnalysisSettings,
    scheduler: Scheduler = None,
) -> None:
    """Measure how many bad rows the model survives.

    Rows of DATA are really replaced by bad ones and the model is refitted. The file is not changed.
    """
    check_files([data], plot=plot)
    from robust_svm_cli.cli import steps

    with steps.working(output, scheduler) as status:
        dataset = steps.read(data, reading, settings, status)
        from robust_svm_cli.diagnostics.breakdown.bounds import measure_breakdown
        from robust_svm_cli.report.breakdown import show_breakdown

        result = measure_breakdown(dataset, settings, status)
        if plot:
            from robust_svm_cli.report.plots.curves import plot_curves

            plot_curves(result, plot)
    steps.warn_if_unconverged(result.model)
    if output.as_json:
        terminal.json_object(result.summary())
    else:
        show_breakdown(result)
