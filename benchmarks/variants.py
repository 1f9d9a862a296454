"""A copy of the package with a rule or constant changed, for a benchmark to import in its place."""

import ast
import shutil
from hashlib import sha256
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "robust_svm_cli"


def binds(statement, name):
    targets = statement.targets if isinstance(statement, ast.Assign) else [getattr(statement, "target", None)]
    names = [node.id for target in filter(None, targets) for node in ast.walk(target) if hasattr(node, "id")]
    return name in [*names, getattr(statement, "name", None)]


def changed(source, name, value):
    """`name` is set again just after its definition, so what is derived or imported from it follows."""
    ends = [each.end_lineno for each in ast.parse(source).body if binds(each, name.split(".")[0])]
    if not ends:
        raise SystemExit(f"That module defines no {name}.")
    lines = source.splitlines()
    return "\n".join([*lines[: ends[-1]], f"{name} = {value}", *lines[ends[-1] :], ""])


def variant(folder, change="", package=PACKAGE):
    """Copy the package into `folder`, and return a hash of its source.

    `change` is like `search/round:_TIE=1`, or for a rule `search/grid:Grid.probes=lambda _: []`.
    """
    copy = folder / package.name
    for stale in copy.rglob("*.py"):  # compiled loops stay, since they are checked against their source
        stale.unlink()
    shutil.copytree(package, copy, dirs_exist_ok=True)
    if change:
        module, _, assignment = change.partition(":")
        file = copy / f"{module}.py"
        file.write_text(changed(file.read_text(), *map(str.strip, assignment.split("=", 1))))
    return sha256(b"".join(map(Path.read_bytes, sorted(copy.rglob("*.py"))))).hexdigest()[:12]
