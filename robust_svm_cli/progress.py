"""How long work tells its caller what it is doing. The library itself never prints."""


class Progress:
    """Ignores everything; a front overrides what it shows."""

    def step(self, label: str, done: int = 0, total: int | None = None) -> None:
        """Called often, so it must be cheap."""

    def note(self, text: str) -> None:
        """Something that the user should read now."""


SILENT = Progress()
