"""Standard output holds only results, and libraries' warnings stay with the developers."""

import subprocess
import sys

import numpy as np
import pytest
from planted import blobs

from robust_svm_cli import RobustSVC
from robust_svm_cli.api.shared import messages
from robust_svm_cli.search import train

NOISY_FIT = """
import sys, numpy
from robust_svm_cli.cli import app
from robust_svm_cli.search import train

def noisy(*given, prepare=train.prepare):
    print("Solver interrupted")
    numpy.zeros(0).mean()
    return prepare(*given)

train.prepare = noisy
app.main()
"""


def test_what_a_library_prints_or_warns_of_during_a_command_is_not_shown():
    command = [sys.executable, "-c", NOISY_FIT, "outliers", "moons.csv", "--quiet"]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ended.stdout.startswith("row,") and ended.stderr == ""


def test_numpy_warnings_are_errors_here_and_never_reach_a_caller(monkeypatch):
    def overflowing(*given, prepare=train.prepare):
        np.exp(1000.0)
        return prepare(*given)

    monkeypatch.setattr(train, "prepare", overflowing)
    model = RobustSVC(nu=0.3, mu=0.05, gamma=0.2)
    with pytest.raises(RuntimeWarning, match="overflow"):
        model.fit(*blobs())
    monkeypatch.setattr(messages, "FLOAT_ERRORS", {"all": "ignore"})
    with np.errstate(all="raise"):
        assert model.fit(*blobs()).score(*blobs()) > 0.9
