import re
import sys
from pathlib import Path

import pytest

from robust_svm_cli import __version__
from robust_svm_cli.cli import terminal
from robust_svm_cli.cli.parser import build_program

MANUAL = "".join(page.read_text("utf-8") for page in Path(__file__).parents[2].glob("docs/*.md"))
FIXED = "--nu 0.2 --mu 0.05 --gamma 1"


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("fitt moons.csv", "fit"),
        ("fit", "DATA"),
        ("fit absent.csv", "absent.csv"),
        ("fit moons.csv --nu many", "--nu"),
        ("fit moons.csv --nu nan", "--nu"),
        ("fit moons.csv --seed 1.5", "whole number"),
        ("fit moons.csv --kernel sigmoid", "rbf"),
        ("fit moons.csv --kernel linear --gamma 1", "--gamma"),
        ("fit moons.csv --plot picture.jpg", ".png"),
        ("fit moons.csv -o absent/model", "does not exist"),
        ("fit moons.csv -o -", "standard output"),
        ("inspect moons.csv", "not a robust-svm model"),
        ("outliers moons.csv --proba", "--proba"),
        ("outliers moons.csv --clean -", "--clean"),
        ("tune moons.csv --nu 0.2,0.99 --mu 0,0.1", "no solution"),
        ("tune moons.csv --kernel linear --gamma 1,2", "--gamma"),
        ("tune moons.csv --folds 1", "--folds"),
        ("tune sensors.csv --task one-class --nu 0.1,0.2", "--nu"),
        ("tune sensors.csv --task one-class --folds 3", "--folds"),
        ("fit sensors.csv --task one-class --validation sensors.csv", "--validation"),
        ("tune line.csv --task regress --metric auc", "--metric"),
        ("grid", "--ratio"),
        ("grid --ratio 0.7", "smaller class"),
        ("grid --ratio 0.1 --rows 5", "--rows"),
        ("grid moons.csv --ratio 0.3", "either"),
        ("grid --ratio 0.3 --target y", "--target"),
        ("grid --ratio 0.3 --no-header", "--header"),
        ("grid --ratio 0.3 --task regress", "--ratio"),
        ("grid --ratio 0.3 --step 1e-6", "--step"),
        ("grid --ratio 0.3 --step 0.1 --nu 0.1 --mu 0", "--step"),
    ],
)
def test_bad_usage_is_refused_with_a_hint(cli, line, hint):
    result = cli(line, status=2)
    assert hint in result.err.split("error: ")[1] and not result.out
    assert not list(Path().glob("*.joblib"))


@pytest.mark.parametrize(
    "line",
    [
        "fit data.joblib",
        "tune data.joblib",
        "fit moons.csv -o ./moons.csv",
        "fit moons.csv -o a.png --plot a.png",
        "predict data.joblib moons.csv -o data.joblib",
        "predict data.joblib moons.csv -o moons.csv",
        "outliers moons.csv --clean moons.csv",
    ],
)
def test_no_output_overwrites_an_input(cli, line):
    original = Path("moons.csv").read_bytes()
    Path("data.joblib").write_bytes(original)
    assert "would overwrite" in cli(line, status=2).err
    assert Path("moons.csv").read_bytes() == Path("data.joblib").read_bytes() == original


def test_running_out_of_memory_is_explained(cli, monkeypatch):
    def exhaust(*_):
        raise MemoryError

    monkeypatch.setattr("robust_svm_cli.search.train.train", exhaust)
    assert "--memory" in cli("fit moons.csv", status=2).err


def test_a_scheduler_without_dask_names_the_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "robust-svm[cluster]" in cli("fit moons.csv --scheduler anywhere", status=2).err


def test_version_and_overview(cli):
    assert cli("--version").out == f"robust-svm {__version__}\n"
    assert "breakdown" in cli("").out


@pytest.mark.parametrize("command", build_program([]).commands)
def test_the_manual_mentions_every_option(cli, command):
    options = set(re.findall(r"--[\w-]+", cli(f"{command} --help").out))
    assert len(options) > 2 and options <= set(re.findall(r"--[\w-]+", MANUAL))


@pytest.mark.parametrize("on_terminal", [False, True])
def test_users_text_stays_text(cli, write, monkeypatch, on_terminal):
    rows = [(n % 10 + 30 * (n % 2), n % 7, ["=1+1", "[bold]x:smile:"][n % 2]) for n in range(60)]
    write("odd.csv", [("$x$", "\x1b[31mred", "label"), (0, 0, "[bold]x:smile:"), *rows])
    monkeypatch.setattr(terminal, "is_terminal", lambda stream: on_terminal and stream is sys.stdout)
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    report = cli("fit odd.csv --kernel linear --nu 0.2 --mu 0.05 --plot odd.svg").out
    for shown in (report, cli("inspect odd.joblib").out, Path("odd.svg").read_text(encoding="utf-8")):
        assert "\x1b" not in shown and all(
            text in shown for text in ("$x$", r"\x1b[31mred", "[bold]x:smile:")
        )
    assert "[bold]x:smile:" in cli(f"outliers odd.csv {FIXED}").out
    assert cli("predict odd.joblib odd.csv").rows[1]["prediction"] == "'=1+1"
    assert cli("predict odd.joblib odd.csv --json").json["predictions"][1]["prediction"] == "=1+1"
    assert "\x1b" not in cli("fit \x1b[2Jabsent.csv", status=2).err
