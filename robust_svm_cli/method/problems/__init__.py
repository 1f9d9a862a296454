"""One file for each task, and their table."""

from robust_svm_cli.method.problem import Problem
from robust_svm_cli.method.problems.binary import Binary
from robust_svm_cli.method.problems.one_class import OneClass
from robust_svm_cli.method.problems.ramp import Hinge, Ramp
from robust_svm_cli.method.problems.regression import Regression

PROBLEMS: dict[str, type[Problem]] = {
    "classify": Binary,
    "one-class": OneClass,
    "regress": Regression,
    "ramp": Ramp,
    "hinge": Hinge,
}
