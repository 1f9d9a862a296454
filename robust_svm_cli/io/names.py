"""What a column's name says about its role."""

import re
from collections.abc import Sequence

_LABEL = frozenset(("label", "target", "class", "y"))
# These never choose the label, but they confirm a guess or cast doubt on it.
_LIKELY_LABEL = _LABEL | {
    *("labels", "classes", "outcome", "diagnosis", "species", "response"),
    *("survived", "churn", "anomaly", "outlier", "fraud", "spam"),
}
_ID = re.compile(r"_?id|uuid|row[ ._]?(id|names?)|unnamed: 0|__index_level_\d+__", re.IGNORECASE)
_LIKELY_ID = re.compile(r"(?i:.*[ ._-]id|id[ ._-].*|index|idx|row|no\.?|nr\.?|#)|.*[a-z]I[dD]")


def is_label_name(name: str) -> bool:
    return name.lower() in _LABEL


def is_likely_label_name(name: str) -> bool:
    return re.split(r"[ ._-]", name.lower())[-1] in _LIKELY_LABEL - {"y"}


def is_id_name(name: str) -> bool:
    return _ID.fullmatch(name) is not None


def is_likely_id_name(name: str) -> bool:
    """Such a column is an id only if its values are distinct too: `store_id` may be a feature."""
    return _LIKELY_ID.fullmatch(name) is not None


def column_names(titles: Sequence[str]) -> list[str]:
    """A distinct name for each column: `column 3` for a blank title, `x (2)` for a repeated one."""
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for number, title in enumerate(titles, 1):
        name = title = title.strip() or f"column {number}"
        while name in names:
            repeats[title] = repeats.get(title, 1) + 1
            name = f"{title} ({repeats[title]})"
        names[name] = None
    return list(names)
