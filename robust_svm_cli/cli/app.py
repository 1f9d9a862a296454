"""The entry point, and the one place where a failure becomes a message and an exit status."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from robust_svm_cli.cli import signals
from robust_svm_cli.errors import InputError, RobustSVMError
from robust_svm_cli.parallel import start_blas_on_one_thread

_OUT_OF_MEMORY = "There is not enough memory. Try a smaller --memory, --landmarks 500, or fewer rows."


def main() -> NoReturn:
    signals.watch()
    # We share out the work ourselves, so BLAS's own threads would only spin.
    start_blas_on_one_thread()
    # At the usual threshold the collector walks the freshly imported modules over and over.
    gc.set_threshold(200_000)
    if not sys.warnoptions:  # libraries' warnings are for developers, who ask for them with -W
        warnings.simplefilter("ignore")
    # A closed stream is None, and printing to None means standard output.
    sys.stdout, sys.stderr = (stream or open(os.devnull, "w") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    except Exception:
        # Extension modules turn an interrupt into errors of their own, such as ImportError.
        if not signals.exit_status():
            raise
    _leave(signals.exit_status() or status)


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    import typer

    from robust_svm_cli.cli import terminal
    from robust_svm_cli.cli.parser import PROGRAM, build_program

    program = build_program(arguments)
    try:
        with program.make_context(PROGRAM, list(arguments) or ["--help"]) as context:
            program.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    except BrokenPipeError:  # The reader has seen enough. Files are written before standard output is.
        return 0
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", PROGRAM)
        failure: RobustSVMError = InputError(f"{error.format_message()}\nSee `{command} --help`.")
    except RobustSVMError as error:
        failure = error
    except MemoryError:
        failure = InputError(_OUT_OF_MEMORY)
    except OSError as error:
        failure = InputError(f"{error.filename or 'input or output failed'}: {error.strerror or error}")
    else:
        return 0
    terminal.message("error", str(failure))
    return failure.exit_status


def _leave(status: int) -> NoReturn:
    """Exit without taking the interpreter apart, which is slow after Numba and waits for busy threads."""
    with suppress(KeyboardInterrupt, OSError):
        sys.stdout.flush()
    if not status and "matplotlib" in sys.modules:
        sys.exit()  # It may have a temporary cache folder to remove.
    os._exit(status)
