"""A review as one web page that needs nothing else. The template escapes, and its script sets only text."""

from importlib.resources import files
from typing import Any

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, to_dense
from robust_svm_cli.columns.dataset import Dataset
from robust_svm_cli.diagnostics.audit.findings import PLAIN, Finding
from robust_svm_cli.diagnostics.audit.ranking import Suspects
from robust_svm_cli.diagnostics.audit.reasons import Reason, written
from robust_svm_cli.report.content import plain
from robust_svm_cli.report.review.sheet import MAKER, Sheet
from robust_svm_cli.report.rows import records

_BINS, _MOST_CAUSES = 30, 30
_REACH = 1.5  # a plot goes this many times the width of the middle values beyond them
_FIT, _TARGET = -2, -1  # stand for features


class _Strip:
    """A histogram without the wild values, which are drawn beyond its ends."""

    def __init__(self, data: Dataset, found: Suspects, feature: int) -> None:
        values, self.title = found.verdict.margins, "how well the row fits"
        if feature == _TARGET:
            values, self.title = np.asarray(data.targets, float), data.schema.label or "the target"
        elif feature >= 0:
            values, self.title = to_dense(data.features[:, [feature]])[:, 0], data.schema.source_name(feature)
        low, high = np.quantile(values, [0.1, 0.9])
        usual = values[np.abs(values - np.clip(values, low, high)) <= (_REACH * (high - low) or np.inf)]
        self._ends: Floats = np.array([usual.min(), usual.max()])
        self.ends = ["worst", "best"]
        if feature != _FIT:
            self.ends = [written(data, feature, float(f"{end:.5g}")) for end in self._ends]
        self.counts = np.histogram(self.place(values), _BINS, (0, 1))[0].tolist()

    def place(self, values: Any) -> Any:
        low, high = self._ends
        with np.errstate(all="ignore"):
            return np.nan_to_num((values - low) / (high - low), nan=0.5).clip(-0.05, 1.05).round(3)


def page(
    data: Dataset,
    found: Suspects,
    sheet: Sheet,
    reasons: dict[int, Reason],
    findings: list[Finding],
    summary: list[str],
) -> str:
    import jinja2

    positions, strips = found.ranking[: len(sheet.columns["row"])], dict[int, _Strip]()
    causes, cause_of = _causes(findings, positions, len(found.ranking))
    suspects = records(sheet.columns)
    for at, (row, suspect) in enumerate(zip(positions.tolist(), suspects, strict=True)):
        feature, marks = _FIT, [found.verdict.margins[row]]
        if cell := row in reasons and reasons[row].cell:
            feature, marks = cell.feature, [cell.value, cell.expected]
        elif found.verdict.deviation is not None:
            feature, marks = _TARGET, [suspect["label"], suspect["suggested"]]
        strip = strips.get(feature) or strips.setdefault(feature, _Strip(data, found, feature))
        suspect |= {"cause": cause_of[row], "strip": feature, "marks": strip.place(np.array(marks))}
        suspect["cells"] = [cells[at] for cells in sheet.cells.values()]
        suspect |= {title: str(suspect[title]) for title in ("label", "suggested") if data.classes}
    content = {
        "suspects": suspects,
        "causes": causes,
        "names": list(sheet.cells),
        "label": data.schema.label,
        "id": data.schema.id if data.schema.id in sheet.columns else "id",
        "words": sheet.words,
        "strips": {
            key: {name: getattr(own, name) for name in ("title", "ends", "counts")}
            for key, own in strips.items()
        },
    }
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return (
        jinja2.Environment(autoescape=True)
        .from_string(template)
        .render(
            maker=MAKER,
            name=data.origin.name if data.origin and data.origin.is_file else "the data",
            headline=summary[0] if found.verdict.interval else summary[-1],
            count=summary[-1] if found.verdict.interval else None,
            findings=[each.message for each in findings if each.kind not in PLAIN],
            classes=sheet.classes,
            content=plain(content),
        )
    )


def _causes(findings: list[Finding], listed: Indices, size: int) -> tuple[list[str], Indices]:
    """Their titles, and each row's. Spellings, duplicates and the like are not why a row is listed."""
    titles, cause_of = list[str](), np.full(size, -1)
    for finding in findings:
        rows = np.intersect1d(finding.rows[cause_of[finding.rows] < 0], listed)
        if finding.lists and rows.size and len(titles) < _MOST_CAUSES:
            cause_of[rows] = len(titles)
            titles.append(finding.message)
    return [*titles, "other rows"], np.where(cause_of < 0, len(titles), cause_of)
