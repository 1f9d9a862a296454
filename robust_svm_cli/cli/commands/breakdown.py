from robust_svm_cli.api.shared.inputs import read
from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.options import AnalysisSettings, DataFile, Output, Plot, Scheduler
from robust_svm_cli.cli.paths import check_files
from robust_svm_cli.cli.status import working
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
    with working(output, scheduler) as status:
        dataset = read(data, reading, settings, status)
        from robust_svm_cli.api.breakdown import measure_breakdown

        result = measure_breakdown(dataset, settings, status)
        if plot:
            result.plot(plot)
    if output.as_json:
        terminal.json_object(result.to_dict())
    else:
        terminal.show(result.report())
