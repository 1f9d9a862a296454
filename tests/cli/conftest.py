import csv
import io
import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from robust_svm_cli.cli.app import run

SAMPLES = Path(__file__).parents[2] / "sample_data"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The current folder, holding a copy of the sample files."""
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.py", "*.md"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(capfd):
    """Runs a command line in this process, and checks its exit status."""

    def invoke(line, status=0):
        capfd.readouterr()
        result = Result(run(line.split()), *capfd.readouterr())
        assert result.status == status, result.err
        return result

    return invoke


@pytest.fixture
def write():
    def write_rows(name, rows):
        with open(name, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)

    return write_rows
