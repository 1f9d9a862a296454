"""How long work tells its caller what it is doing. The library itself never prints."""


class Progress:
    """Ignores everything; a front overrides what it shows."""

    def step(self, label: str, done: int = 0, total: int | None = None) -> None:
        """Called often, so it must be cheap."""

    def note(self, text: str) -> None:
        """Something that the user should read now."""

    def warn(self, text: str) -> None:
        """A reason to distrust the result; shown even with --quiet."""

    def unconverged(self, text: str) -> None:
        """The warning for which scikit-learn has a category of its own."""
        self.warn(text)


SILENT = Progress()
