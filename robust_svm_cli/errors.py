"""The failures that users are told about. Each message says what, where and what to try."""


class RobustSVMError(ValueError):
    """A failure with a message for the user; a ValueError, as scikit-learn's callers expect."""

    exit_status = 2


class InputError(RobustSVMError):
    """An option, a data file or a model file cannot be used."""


class UnsolvableError(InputError):
    """The problem has no solution for the requested nu and mu."""


class NoUsableFitError(RobustSVMError):
    """The input was valid, but training gave no model worth keeping."""

    exit_status = 3
