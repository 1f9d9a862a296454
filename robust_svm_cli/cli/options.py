"""Every flag that commands share, declared once. Defaults and ranges belong to the dataclasses they fill."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import typer

from robust_svm_cli.io.options import FORMATS, ReadOptions
from robust_svm_cli.settings import (
    COEF0,
    DEGREE,
    KERNEL_NAMES,
    LOSSES,
    METRICS,
    OF_A_THRESHOLD,
    SOLVERS,
    TASK_NAMES,
    Settings,
)


@dataclass(frozen=True)
class Output:
    as_json: bool = False
    quiet: bool = False


def option(names: str, metavar: str | None, text: str, section: str | None = None) -> Any:
    return typer.Option(
        *names.split(), metavar=metavar, help=text, rich_help_panel=section, show_default=metavar is not None
    )


_data, _columns, _model, _validation, _decisions, _solver = (
    partial(option, section=title)
    for title in ("Data", "Columns", "Model", "Validation", "Decisions", "Solver")
)

DATA_HELP = "A CSV, Excel, Parquet, JSON Lines, ARFF or LIBSVM file; - is standard input."
DataFile = Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A model saved by fit or tune.")]
ModelOutput = Annotated[
    str | None, option("-o --output", "MODEL", "Where to save. By default DATA's stem + .joblib, here.")
]
CsvOutput = Annotated[
    str | None, option("-o --output", "FILE", "Write the CSV here, not to standard output.")
]
Plot = Annotated[str | None, option("--plot", "FILE", "Draw the result as .png, .svg or .pdf.")]
Scheduler = Annotated[str | None, _solver("--scheduler", "ADDRESS", "Share the work over this Dask cluster.")]
Jobs = Annotated[int | None, _solver("--jobs", "N", "Cores to use. By default all.")]
ValidationFile = Annotated[
    str | None, _validation("--validation", "FILE", "Choose the parameters on these rows, not by folds.")
]
Positive = Annotated[
    str | None, _decisions("--positive", "LABEL", "The class to be found. By default the rarer.")
]
Threshold = Annotated[
    float | None, _decisions("--threshold", "P", "Predict the positive class above this probability.")
]

NuList = Annotated[tuple[float, ...], _model("--nu", "X,Y,...", "The values of nu to try.")]
MuList = Annotated[tuple[float, ...], _model("--mu", "X,Y,...", "The values of mu to try.")]
GammaList = Annotated[tuple[float, ...], _model("--gamma", "X,Y,...", "The values of gamma to try.")]
CostList = Annotated[tuple[float, ...], _model("--C", "X,Y,...", "The values of C to try.")]

_Names = tuple[str, ...]
_READING = {
    "target": Annotated[str | None, _data("--target", "COLUMN", "The label, by name or by number from 1.")],
    "id": Annotated[str | None, _data("--id", "COLUMN", "Names each row in the output; not a feature.")],
    "weight": Annotated[str | None, _data("--weight", "COLUMN", "How many times each row counts.")],
    "format": Annotated[str | None, _data("--format", "NAME", f"If it is misjudged: {', '.join(FORMATS)}.")],
    "sheet": Annotated[str | None, _data("--sheet", "NAME", "For Excel, by name or by number from 1.")],
    "header": Annotated[bool | None, _data("--header/--no-header", None, "Whether the columns have titles.")],
    "delimiter": Annotated[str | None, _data("--delimiter", "CHAR", "A character, or tab or space.")],
    "decimal": Annotated[str | None, _data("--decimal", ".|,", "The decimal mark.")],
    "date_order": Annotated[str | None, _data("--date-order", "dmy|mdy", "How to read 03/04/2020.")],
    "encoding": Annotated[str | None, _data("--encoding", "NAME", "Such as utf-8 or cp1252.")],
    "ignore": Annotated[_Names, _columns("--ignore", "COLUMN,...", "Leave these out.")],
    "missing": Annotated[_Names, _columns("--missing", "[COLUMN=]VALUE", "Means unknown. Repeat for more.")],
}
# A saved model remembers these.
_TRAINING_ONLY = {
    "keep": Annotated[_Names, _columns("--keep", "COLUMN,...", "Use these, though they look like ids.")],
    "categorical": Annotated[_Names, _columns("--categorical", "COLUMN,...", "These hold categories.")],
    "text": Annotated[_Names, _columns("--text", "COLUMN,...", "These hold free text.")],
    "group": Annotated[str | None, _validation("--group", "COLUMN", "Rows alike in it stay in one fold.")],
    "time": Annotated[str | None, _validation("--time", "COLUMN", "Validate on rows that are later by it.")],
}
_SETTINGS = {
    "task": Annotated[str, _model("--task", "|".join(TASK_NAMES), "What to learn.")],
    "loss": Annotated[
        str, _model("--loss", "|".join(LOSSES), "The robust nu-SVM, the ramp-loss C-SVM or the plain C-SVM.")
    ],
    "kernel": Annotated[
        str,
        _model("--kernel", "|".join(KERNEL_NAMES), "The shape of the boundary; auto lets validation choose."),
    ],
    "nu": Annotated[
        float | None, _model("--nu", "SHARE", "About this share of the rows may lie inside the margin.")
    ],
    "mu": Annotated[
        float | None, _model("--mu", "SHARE", "This share of the rows may be dropped; 0 is the plain nu-SVM.")
    ],
    "C": Annotated[float | None, _model("--C", "X", "The cost of errors, for ramp, hinge and regression.")],
    "gamma": Annotated[
        float | None,
        _model("--gamma", "X|scale|auto", "On the scaled features. Without --kernel, it is rbf's."),
    ],
    "degree": Annotated[int | None, _model("--degree", "N", f"For poly. By default {DEGREE}.")],
    "coef0": Annotated[float | None, _model("--coef0", "X", f"For poly. By default {COEF0:g}.")],
    "class_weight": Annotated[
        str | None, _model("--class-weight", "balanced", "Give every class the same total weight.")
    ],
    "scale": Annotated[
        bool, _model("--scale/--no-scale", None, "Scale the features robustly. On by default.")
    ],
    "proba": Annotated[
        bool, _model("--proba", None, "Calibrate probabilities, even if nothing is searched.")
    ],
    "landmarks": Annotated[
        int | None, _model("--landmarks", "N", "Approximate the kernel from N rows, for very large data.")
    ],
    "exact": Annotated[
        bool, _model("--exact", None, "Fit many rows as one problem and to --tol, however long it takes.")
    ],
    "metric": Annotated[
        str | None,
        _validation("--metric", "NAME", f"Choose the classifier and its threshold by: {', '.join(METRICS)}."),
    ],
    "positive": Positive,
    "threshold": Threshold,
    "min_recall": Annotated[
        float | None,
        _decisions("--min-recall", "SHARE", "Choose a threshold that finds this much of --positive."),
    ],
    "min_precision": Annotated[
        float | None,
        _decisions("--min-precision", "SHARE", "Choose one at which this much of what it finds is right."),
    ],
    "contamination": Annotated[
        float | None, _decisions("--contamination", "SHARE", "For one-class, the share of DATA to flag.")
    ],
    "solver": Annotated[
        str, _solver("--solver", "|".join(SOLVERS), "What solves the blocks; auto uses both.")
    ],
    "tol": Annotated[float, _solver("--tol", "X", "The accuracy of the scores.")],
    "max_iter": Annotated[int, _solver("--max-iter", "N", "The most rounds of dropping and refitting.")],
    "seed": Annotated[int, _solver("--seed", "N", "Decides folds and subsamples.")],
    "jobs": Jobs,
    "memory": Annotated[float, _solver("--memory", "MB", "Megabytes for kernel values.")],
}
_OUTPUT = {
    "as_json": Annotated[bool, option("--json", None, "Print one JSON object.")],
    "quiet": Annotated[bool, option("-q --quiet", None, "Print no notes, progress or training report.")],
}

# For commands that save no model, and so have no use for probabilities or a threshold.
AnalysisSettings = Annotated[Settings, "analysis"]
Reading = Annotated[ReadOptions, "for a saved model"]
RegionSettings = Annotated[Settings, "what shapes the admissible region"]

# For each annotation that stands for a group: the dataclass to build, and the flags of its fields.
GROUPS: dict[Any, tuple[Any, dict[str, Any]]] = {
    ReadOptions: (ReadOptions, _READING | _TRAINING_ONLY),
    Reading: (ReadOptions, _READING),
    Output: (Output, _OUTPUT),
    Settings: (Settings, _SETTINGS),
    AnalysisSettings: (
        Settings,
        {name: _SETTINGS[name] for name in _SETTINGS if name not in ("proba", *OF_A_THRESHOLD)},
    ),
    RegionSettings: (Settings, {name: _SETTINGS[name] for name in ("task", "kernel", "class_weight")}),
}
