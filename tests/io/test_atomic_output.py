import errno
import os
import stat
import subprocess
import sys

import pytest

from robust_svm_cli.errors import InputError
from robust_svm_cli.io.output import atomic_output, check_outputs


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
