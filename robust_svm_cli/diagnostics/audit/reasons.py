"""The evidence against a row, in the user's own columns, labels and row numbers."""

import re
from dataclasses import dataclass, field

import numpy as np

from robust_svm_cli.arrays import Indices, to_dense
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit.judges import Panel
from robust_svm_cli.diagnostics.audit.leaks import Leak
from robust_svm_cli.diagnostics.audit.verdict import Verdict

WRONG_LABEL = "label looks wrong"
WRONG_TARGET = "target looks wrong"
FAR_FEATURES = "features are far from all others"
GROUPED = "but similar rows bear it out"

_SHOWN = 3  # cells, or rows
# A cell is named if it is at least this share as far out as the row's wildest.
_COMPARABLE = 0.4
_LONG_FRACTION = re.compile(r"\d+\.\d{5,}")
_LONGEST = 40  # characters of the user's text


@dataclass
class Reasons:
    data: Dataset  # with the columns that copy the label
    panel: Panel
    verdict: Verdict
    leaks: list[Leak]
    _usual: dict[int, str] = field(default_factory=dict)

    def of_row(self, row: int, nearest: Indices, is_far: bool, is_grouped: bool) -> str:
        if is_far:
            reason = self._of_features(row)
        elif copies := [leak.column for leak in self.leaks if leak.differs[row]]:
            schema = self.data.schema
            name, cell = (
                schema.column_names[copies[0]],
                schema.describe(self.data.features[[row]], copies[0])[0],
            )
            reason = f"{WRONG_LABEL}: {_short(name)}, which elsewhere copies the label, is {_short(cell)}"
        else:
            reason = self._of_label(row, nearest)
        return f"{reason}; {GROUPED}" if is_grouped else reason

    def _of_label(self, row: int, nearest: Indices) -> str:
        data, verdict, hashes = self.data, self.verdict, self.panel.sample.row_hash
        origin, suggested = self.panel.sample.origin, np.asarray(verdict.suggested)[row]
        copies = nearest[hashes[origin[nearest]] == hashes[origin[row]]] if origin[row] >= 0 else nearest[:0]
        if verdict.deviation is None:
            opinion = f"{WRONG_LABEL}: the features suggest {_short(data.classes[suggested])}"
        else:
            usual_error = _number(verdict.deviation[row], 2)
            opinion = f"{WRONG_TARGET}: expected {_number(suggested, 4)} +/- {usual_error}"
        if len(copies):
            return f"{opinion}; the same features are in row {self._rows(copies[:1])}"
        return f"{opinion}; the nearest rows are {self._rows(nearest[:_SHOWN])}"

    def _of_features(self, row: int) -> str:
        schema, distances = self.data.schema, np.abs(to_dense(self.panel.near.rows[[row]])[0])
        wild = np.flatnonzero(distances >= _COMPARABLE * distances.max())
        wild = wild[np.argsort(-distances[wild], kind="stable")]
        columns = list(dict.fromkeys(schema.sources[wild].tolist()))
        cells = [
            f"{_short(schema.column_names[each])} is {self._cell(row, each)}" for each in columns[:_SHOWN]
        ]
        cells = [
            f"{cell} (usually {self._usually(each)})" for cell, each in zip(cells, columns, strict=False)
        ]
        more = f" and {len(columns) - _SHOWN:,} more" if len(columns) > _SHOWN else ""
        return f"{FAR_FEATURES}: {', '.join(cells)}{more}"

    def _rows(self, rows: Indices) -> str:
        data = self.data
        labels = np.asarray(data.targets)[rows].tolist()
        texts = [_short(data.classes[label]) if data.classes else _number(label, 6) for label in labels]
        return ", ".join(
            f"{number} ({text})" for number, text in zip(data.row_numbers[rows], texts, strict=True)
        )

    def _cell(self, row: int, column: int) -> str:
        return _short(self.data.schema.describe(self.panel.near.features[[row]], column)[0])

    def _usually(self, column: int) -> str:
        """The range of the ordinary rows, or for text their commonest value."""
        if column not in self._usual:
            schema, near = self.data.schema, self.panel.near
            rows, feature = near.bulk, int(np.argmax(schema.sources == column))
            texts = np.array(schema.describe(near.features[rows], column))
            if schema.unscaled[feature]:
                words, counts = np.unique(texts, return_counts=True)
                ends = [words[counts.argmax()]]
            else:
                known = texts[np.argsort(to_dense(near.features[rows][:, [feature]])[:, 0])]
                known = known[known != "missing"] if (known != "missing").any() else known
                ends = known[[len(known) // 50, -1 - len(known) // 50]].tolist()
                ends = [_LONG_FRACTION.sub(lambda match: _number(float(match[0]), 4), end) for end in ends]
            self._usual[column] = " to ".join(map(_short, dict.fromkeys(map(str, ends))))
        return self._usual[column]


def _number(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):.10g}"


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."
