import errno
import os
import pickle
import signal
import stat
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from robust_svm_cli.errors import InputError
from robust_svm_cli.io import output_kinds as kinds
from robust_svm_cli.io.output import atomic_output, check_kind, check_outputs


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"earlier")
    return path


def test_replacing_keeps_permissions_and_symlinks(earlier, tmp_path):
    earlier.chmod(0o640)
    link = tmp_path / "link"
    link.symlink_to(earlier)
    with atomic_output(link, text=True) as file:
        file.write("é\n")
        file.flush()
        assert earlier.read_bytes() == b"earlier"
    assert link.is_symlink() and earlier.read_bytes() == "é\n".encode()
    assert stat.S_IMODE(earlier.stat().st_mode) == 0o640


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), InputError)],
)
def test_a_failure_leaves_the_earlier_file_and_no_litter(earlier, tmp_path, failure, raised):
    with pytest.raises(raised), atomic_output(earlier) as file:
        file.write(b"half")
        raise failure
    assert earlier.read_bytes() == b"earlier" and list(tmp_path.iterdir()) == [earlier]


def test_a_named_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as read_end:
        check_outputs([pipe], [])
        with atomic_output(pipe) as file:
            file.write(b"rows")
        assert read_end.read() == b"rows" and pipe.is_fifo()


def test_standard_output_is_appended_to(capfd):
    os.write(1, b"first ")
    with atomic_output("/dev/stdout") as file:
        file.write(b"second")
    assert capfd.readouterr().out == "first second"


@pytest.mark.parametrize("alias", [os.link, os.symlink])
def test_an_input_is_recognised_under_another_name(earlier, tmp_path, alias):
    alias(earlier, tmp_path / "alias")
    with pytest.raises(InputError, match="would overwrite the input"):
        check_outputs([tmp_path / "alias"], [earlier])


def test_redirected_standard_input_is_an_input(earlier):
    program = f"from robust_svm_cli.io.output import *; check_outputs([{str(earlier)!r}], ['-'])"
    with earlier.open() as file:
        result = subprocess.run([sys.executable, "-c", program], stdin=file, capture_output=True, text=True)
    assert "would overwrite the input on standard input" in result.stderr


@pytest.mark.parametrize(
    ("outputs", "message"),
    [(["new", "./new"], "the other output"), (["absent/new"], "does not exist"), (["."], "is a folder")],
)
def test_outputs_that_cannot_work_are_refused(tmp_path, monkeypatch, outputs, message):
    monkeypatch.chdir(tmp_path)
    check_outputs(["new", None, "-", os.devnull], ["-"])
    with pytest.raises(InputError, match=message):
        check_outputs(outputs, [])


SUSPECTS_HEADER = "row,my id,label,suggested,suspicion,dropped,reason,corrected\n"


@pytest.mark.parametrize(
    ("kind", "content", "objection"),
    [
        (kinds.MODEL, (Path(__file__).parents[1] / "format_1" / "ramp.joblib").read_bytes()[:99], None),
        (kinds.MODEL, b"", None),
        (kinds.MODEL, "x,label\n1,robust-svm model\n", "is not a robust-svm model"),
        (kinds.MODEL, pickle.dumps({"someone's": "model"}), "is not a robust-svm model"),
        (kinds.PREDICTIONS, '"name, first",prediction,score_a,p_a\nAnn,a,1,1\n', None),
        (kinds.PREDICTIONS, "prediction,my notes\na,check\n", "is not a list of predictions"),
        (kinds.PREDICTIONS, "x,z,prediction\n1,2,a\n", "is not a list of predictions"),
        (kinds.PREDICTIONS, bytes(range(256)), "is not a list of predictions"),
        (kinds.SUSPECTS, SUSPECTS_HEADER + '3,a7,a,b,0.9,true,"far, and alone",\n', None),
        (
            kinds.SUSPECTS,
            SUSPECTS_HEADER + "3,a7,a,b,0.9,true,far,\n4,a8,a,b,0.8,true,far,drop\n",
            "corrections",
        ),
        (kinds.PICTURE, b"%PDF-1.7 a thesis", "is not a plot"),
    ],
    ids=range(11),
)
def test_only_a_file_of_the_same_kind_is_replaced(earlier, kind, content, objection):
    earlier.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=objection) if objection else nullcontext():
        check_kind(earlier, kind)


@pytest.mark.parametrize("name", ["a.png", "a.svg", "a.pdf"])
def test_a_plot_replaces_only_a_plot(tmp_path, name):
    from matplotlib.figure import Figure

    Figure((1, 1)).savefig(tmp_path / name)
    check_kind(tmp_path / name, kinds.PICTURE)
    with pytest.raises(InputError, match="not replaced"):
        check_kind(tmp_path / name, kinds.MODEL)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("work", ["time.sleep(30)", "with suppress(KeyboardInterrupt): time.sleep(30)"])
def test_a_closed_terminal_leaves_no_temporary_file(tmp_path, work):
    program = f"""
import signal, time
from contextlib import suppress
from robust_svm_cli.cli import signals
from robust_svm_cli.io.output import atomic_output
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signals.watch()
with atomic_output({str(tmp_path / "out")!r}):
    while True:
        print(flush=True)
        {work}
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert len(list(tmp_path.iterdir())) == 1
        process.send_signal(signal.SIGHUP)
        process.communicate()
    assert not list(tmp_path.iterdir())
