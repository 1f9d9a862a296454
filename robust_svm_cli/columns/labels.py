"""Turning label cells into classes: which are missing, which are the same, and which are suspect."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from robust_svm_cli.arrays import Indices
from robust_svm_cli.columns import spellings
from robust_svm_cli.columns.dataset import EMPTY_LABEL, UNSEEN_LABEL
from robust_svm_cli.columns.profile import Profile
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits, numerals
from robust_svm_cli.io.issues import MAX_SHOWN, Problems, counted, quoted
from robust_svm_cli.io.table import Cells, as_texts, count_words

# `None` is an everyday class name, as in None, Mild, Severe. `NA` must be about as common as the others.
_MIN_SHARE_OF_MEAN_CLASS = {"none": 0.2, "na": 0.75}
# A class of one row stands out only among this many rows per class.
_MIN_ROWS_PER_CLASS_TO_WARN = 3


def find_classes(name: str, column: str, profile: Profile) -> tuple[list[str], list[str]]:
    """The classes in order, and notes on how they were found. `column` says where the labels are."""
    if profile.is_continuous:
        raise InputError(
            f"{name}: {column} looks continuous, with {profile.distinct:,} different numbers. "
            "To predict a number, use --task regress; otherwise check --target."
        )
    if profile.distinct > limits.MAX_CLASSES:
        raise InputError(
            f"{name}: {column} has {profile.distinct:,} different labels, over the limit of "
            f"{limits.MAX_CLASSES:,} classes; check --target, or merge rare classes"
        )
    counts, notes = count_words(profile.parts), []
    ordinary = Counter({word: count for word, count in counts.items() if not numerals.is_missing(word)})
    labels = ordinary.copy()
    for word in sorted(counts.keys() - ordinary.keys() - {""}):
        if _is_class(word, counts[word], ordinary):
            labels[word] = counts[word]
        meaning = "a class of its own" if word in labels else "a missing label"
        notes.append(f"{quoted(word)} ({counted(counts[word], 'row')}) is read as {meaning}")
    usual = spellings.usual_spellings(labels)
    notes += [
        f"the label {quoted(word)} ({counted(counts[word], 'row')}) is read as {quoted(spelling)}"
        for word, spelling in usual.items()
        if word != spelling
    ][:MAX_SHOWN]
    classes = spellings.in_order(set(usual.values()))
    if len(classes) < 2:
        found = f"only one class, {quoted(classes[0])}" if classes else "no labels"
        raise InputError(
            f"{name}: {column} has {found}. To learn what normal rows look like, use --task one-class; "
            "otherwise check --target."
        )
    return classes, notes


def _is_class(word: str, count: int, ordinary: Counter[str]) -> bool:
    share = _MIN_SHARE_OF_MEAN_CLASS.get(word.lower())
    if share is None or all(numerals.parse_either(label) is not None for label in ordinary):
        return False
    if len(ordinary) == 1 or (word == "NA" and spellings.are_codes(ordinary)):
        return True
    return count > 1 and count >= share * ordinary.total() / len(ordinary)


def class_codes(parts: Sequence[Cells], classes: Sequence[str]) -> Indices:
    vocabulary = spellings.Vocabulary(classes)

    def code(word: str) -> int:
        found = vocabulary.find(word)
        return found if found is not None else EMPTY_LABEL if numerals.is_missing(word) else UNSEEN_LABEL

    return np.concatenate(
        [texts.spread(list(map(code, texts.words)), np.intp) for texts in map(as_texts, parts)]
    )


def lone_class_notes(
    codes: np.ndarray, rows: Indices, classes: Sequence[str], problems: Problems
) -> list[str]:
    """Point out classes of one row, which are often slips of the keyboard."""
    if len(codes) < _MIN_ROWS_PER_CLASS_TO_WARN * len(classes):
        return []
    lone = {int(rows[codes == code][0]): code for code in np.flatnonzero(np.bincount(codes) == 1)[:MAX_SHOWN]}
    places = problems.locate(set(lone))
    return [
        f"the class {quoted(classes[code])} has only one row ({places[row]}); check that it is meant"
        for row, code in lone.items()
    ]


def unseen_label_notes(count: int) -> list[str]:
    return [f"{counted(count, 'row')} had a label that the model was not trained on"] if count else []
