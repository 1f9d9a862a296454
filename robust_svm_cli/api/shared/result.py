"""What every answer can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any

from robust_svm_cli.report.content import Report, as_text, plain


@dataclass(frozen=True, repr=False, eq=False)
class Result(ABC):
    """Subclasses are decorated alike. Their fields are the command's JSON keys, unless they begin with _."""

    @abstractmethod
    def report(self) -> Report:
        """What the command prints."""

    @abstractmethod
    def table(self) -> Any:
        """The main table: columns by title, or a list of records."""

    @abstractmethod
    def plot(self, path: str | None = None) -> Any:
        """The Matplotlib figure, which is also saved if `path` is given."""

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with --json."""
        return {each.name: plain(getattr(self, each.name)) for each in fields(self) if each.name[0] != "_"}

    def to_frame(self) -> Any:
        """The main table as a pandas frame."""
        import pandas as pd

        return pd.DataFrame(self.table())

    def __repr__(self) -> str:
        return as_text(self.report())
