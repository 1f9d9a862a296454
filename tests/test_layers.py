"""Imports point down only, and each command loads only the libraries that it needs."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from robust_svm_cli.cli.app import run

PACKAGE = Path(__file__).parents[1] / "robust_svm_cli"
MOONS = str(PACKAGE.parent / "sample_data" / "moons.csv")
FIXED = ["--nu", "0.2", "--mu", "0.05", "--gamma", "1"]

BASE = {"errors", "arrays", "settings", "tasks", "region", "progress", "parallel", "jit", "jit_cache"}
BELOW = {name: set() for name in [*BASE, "kernels", "io"]}
BELOW |= {"solver": {"kernels"}, "method": {"kernels", "solver"}, "columns": {"io"}}
BELOW["model"] = {"kernels", "io", "columns"}
BELOW["settings"] = {"kernels"}  # their names and parameters, which load no NumPy
for upper in ("training", "search", "diagnostics", "report", "api"):
    BELOW[upper] = set(BELOW)
BELOW["estimators"] = BELOW["cli"] = {"api", "report", "io", "columns", "model"}
BELOW |= {"__init__": {"estimators", "api"}, "__main__": {"cli"}}
# Libraries that one layer keeps to itself.
OWNERS = {"typer": "cli", "rich": "cli", "matplotlib": "report", "osqp": "solver", "click": None}

NEVER_IN_A_FIT = {"sklearn", "pandas", "matplotlib", "distributed", "pydantic"}
SOLVER = {"numba", "osqp", "scipy", "joblib"}


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_down():
    wrong = []
    for file in PACKAGE.rglob("*.py"):
        layer = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for top, *rest in imported_by(file):
            upward = top == PACKAGE.name and rest[0] not in BELOW[layer] | BASE | {layer, "__version__"}
            if upward or OWNERS.get(top, layer) != layer:
                wrong.append(f"{file.relative_to(PACKAGE)} imports {'.'.join([top, *rest])}")
    assert not wrong


@pytest.mark.parametrize(
    ("arguments", "status", "unwanted"),
    [
        (["--help"], 0, {"numpy", "rich"}),
        (["fit", "--help"], 0, {"numpy", "rich"}),
        (["grid", "--ratio", "0.3", "--rows", "100"], 0, {"numpy", "rich"}),
        (["grid", MOONS], 0, SOLVER),
        (["predict", "model", MOONS], 0, SOLVER),
        (["inspect", "model"], 0, SOLVER | {"pyarrow"}),
        (["fit", MOONS, "--nu", "0.99", "--mu", "0.1"], 2, SOLVER),
        (["fit", MOONS], 0, set()),
    ],
)
def test_commands_load_only_what_they_need(tmp_path, arguments, status, unwanted):
    if "model" in arguments:
        assert run(["fit", MOONS, *FIXED, "-o", str(tmp_path / "model")]) == 0
    command = [sys.executable, "-X", "importtime", "-m", "robust_svm_cli", *arguments]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    loaded = {line.rsplit("|", 1)[1].strip() for line in result.stderr.splitlines() if "import time:" in line}
    assert result.returncode == status and "typer" in loaded
    assert not loaded & (unwanted | NEVER_IN_A_FIT)
