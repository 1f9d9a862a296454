"""Output that is either written whole or not at all, and never over an input or a file of another kind."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from robust_svm_cli.errors import InputError
from robust_svm_cli.io.output_kinds import Kind

type FilePath = str | os.PathLike[str]

_unfinished: set[str] = set()


@contextmanager
def atomic_output(path: FilePath, *, text: bool = False) -> Iterator[IO[Any]]:
    """Open `path` for bytes, or UTF-8 text. Any earlier file stays until the block ends without error.

    `-` is standard output. It, devices and pipes cannot be replaced, so they are written directly.
    """
    name = os.fspath(path)
    how: dict[str, Any] = {"mode": "w", "encoding": "utf-8", "newline": ""} if text else {"mode": "wb"}
    stream = _stream(name)
    try:
        with _replacing(name, how) if stream is None else open(stream, closefd=stream == name, **how) as file:
            yield file
    except BrokenPipeError:
        raise  # The reader has seen enough; that is no failure to report.
    except OSError as error:
        raise InputError(f"cannot write {name}: {error.strerror or error}") from error


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None]) -> None:
    """Refuse an output that is an input or another output, or that cannot be written. None is skipped."""
    given = [os.fspath(path) for path in inputs if path is not None]
    taken = {_identity(name): "on standard input" if name == "-" else name for name in given}
    taken = {identity: f"the input {name}" for identity, name in taken.items()}
    for name in (os.fspath(path) for path in outputs if path is not None):
        if name == "-" or _is_special(name):
            continue
        identity = _identity(name)
        if identity in taken:
            raise InputError(f"the output {name} would overwrite {taken[identity]}; choose another name")
        taken[identity] = f"the other output {name}"
        if _stream(name) is None and (obstacle := _obstacle(name)):
            raise InputError(f"cannot write {name}: {obstacle}")


def check_kind(path: FilePath, kind: Kind) -> None:
    """Refuse to replace a file of another kind. An empty file holds nothing to lose."""
    if not has_content(path):
        return
    try:
        with open(path, "rb") as file:
            objection = kind.objection(file)
    except OSError as error:
        objection = f"cannot be read ({error.strerror})"
    if objection:
        raise InputError(
            f"{os.fspath(path)} exists and {objection}, so it is not replaced; "
            "choose another name, or delete it"
        )


def has_content(path: FilePath) -> bool:
    """Whether writing to `path` would replace something."""
    return _stream(os.fspath(path)) is None and os.path.isfile(path) and os.path.getsize(path) > 0


@contextmanager
def _replacing(name: str, how: dict[str, Any]) -> Iterator[IO[Any]]:
    target = os.path.realpath(name)
    # Renaming would replace even a read-only file.
    if obstacle := _obstacle(target):
        raise OSError(obstacle)
    temporary = os.path.join(os.path.dirname(target), f".robust-svm-{os.urandom(6).hex()}.tmp")
    _unfinished.add(temporary)
    try:
        with open(temporary, **how) as file:
            if os.path.exists(target):
                os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
        _unfinished.discard(temporary)


def remove_unfinished() -> None:
    """For a process that must end before its writers can clean up."""
    for temporary in list(_unfinished):
        with suppress(OSError):
            os.unlink(temporary)


def _stream(name: str) -> int | str | None:
    """What to open when `name` cannot be replaced. Descriptors are reused so that `>>` still appends."""
    descriptors = {"-": 1, "/dev/stdout": 1, "/dev/stderr": 2}
    if name in descriptors:
        return descriptors[name]
    folder, base = os.path.split(name)
    if folder in ("/dev/fd", "/proc/self/fd") and base.isdecimal():
        return int(base)
    return name if _is_special(name) else None


def _is_special(name: str) -> bool:
    return os.path.exists(name) and not os.path.isfile(name) and not os.path.isdir(name)


def _obstacle(name: str) -> str | None:
    target = os.path.realpath(name)
    folder = os.path.dirname(target)
    if os.path.isdir(target) or name.endswith(os.sep):
        return "it is a folder; give a file name"
    if not os.path.isdir(folder):
        return f"the folder {folder} does not exist"
    if not os.access(folder, os.W_OK | os.X_OK):
        return f"the folder {folder} is read-only"
    if os.path.exists(target) and not os.access(target, os.W_OK):
        return "the file is read-only"
    return None


def _identity(name: str) -> object:
    """Equal for all names of one file, whether or not it exists yet."""
    try:
        status = os.stat(0 if name == "-" else name)
    except OSError:
        return os.path.realpath(name)
    return status.st_dev, status.st_ino
