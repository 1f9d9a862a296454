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
_LIKELY_ID = r"(.* )?(id|uuid|guid|key|no|nr|#)|id .*|index|idx|row"
_SUBJECTS = "subject|patient|participant|respondent|person|customer|client|user|student|speaker|household"
_SUBJECT = rf"(.* )?({_SUBJECTS}) ?(id|no|nr|num|number|code|key|name|#)?"
_CODE = r"(.* )?(id|uuid|guid|code|zip|zipcode|postcode)|id .*"
_NUMBER = r"(.* )?(x|obs|observation|num|number|code|serial|ref|reference|seq|record|case|sample|account)"
# Whole numbers under these names are what they say, even if they run 1, 2, 3.
_MEASURES = (
    "x|y|z|t|time|timestamp|date|year|yr|quarter|month|week|day|hour|minute|second|period|step|cycle|age|"
    "angle|dose|temp|temperature|price|cost|income|salary|revenue|sales|amount|balance|population|pop|size|length|"
    "width|height|depth|weight|mass|area|volume|distance|dist|speed|count|score|rank|ranking|level|northing|easting|ms|bytes"
)
_MEASURE = rf"\b({_MEASURES})s?\b"
_WHERE_OR_WHEN = r"(.* )?(latitude|longitude|lat|lon|lng|year|month|day|weekday|hour|date|time|timestamp|zip)"
_AMOUNT = r"\b(price|sales|revenue|profit|cost|charges|salary|wage|value|rating|demand|yield)\b"
_NEW_WORD = r"[\s._-]+|(?<=[a-z])(?=[A-Z])"


def is_label_name(name: str) -> bool:
    return name.lower() in _LABEL


def is_likely_label_name(name: str) -> bool:
    return re.split(r"[ ._-]", name.lower())[-1] in _LIKELY_LABEL - {"y"}


def is_id_name(name: str) -> bool:
    return _ID.fullmatch(name) is not None


def is_likely_id_name(name: str) -> bool:
    """Such a column is an id only if its values are distinct too: `store_id` may be a feature."""
    return bool(re.fullmatch(_LIKELY_ID, _words(name))) or is_subject_name(name)


def is_subject_name(name: str) -> bool:
    """If such a column's values repeat, its rows belong together. New rows will be of known shops, though."""
    return bool(re.fullmatch(_SUBJECT, _words(name)))


def is_personal_name(name: str) -> bool:
    """Such a column's words must not end up in a model."""
    return bool(re.fullmatch(rf"((full|{_SUBJECTS}) )?name|{_SUBJECTS}", _words(name)))


def is_code_name(name: str) -> bool:
    return bool(re.fullmatch(_CODE, _words(name)))


def is_number_name(name: str) -> bool:
    """An order number is an id, and a Reynolds number is not: the values must decide."""
    return bool(re.fullmatch(_NUMBER, _words(name)))


def is_measure_name(name: str) -> bool:
    # R calls a column of row numbers X.
    return name != "X" and bool(re.search(_MEASURE, _words(name)))


def is_amount_name(name: str) -> bool:
    """What a regression often predicts."""
    return bool(re.search(_AMOUNT, _words(name)))


def is_place_or_time_name(name: str) -> bool:
    return bool(re.fullmatch(_WHERE_OR_WHEN, _words(name)))


def _words(name: str) -> str:
    return re.sub(_NEW_WORD, " ", name).lower().strip()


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
