"""Turning label cells into classes: which are missing, which are the same, and which are suspect."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask
from robust_svm_cli.columns import spellings
from robust_svm_cli.columns.cells import Piece
from robust_svm_cli.columns.dataset import EMPTY_LABEL, UNSEEN_LABEL
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits, numerals
from robust_svm_cli.io.issues import MAX_SHOWN, Problems, counted, listed, quoted, the_column
from robust_svm_cli.io.table import CATEGORY, NUMBER, Cells, Table, Texts, as_texts, count_words

if TYPE_CHECKING:
    from robust_svm_cli.columns.profile import Profile

# `None` is an everyday class name, as in None, Mild, Severe. `NA` must be about as common as the others.
_MIN_SHARE_OF_MEAN_CLASS = {"none": 0.0, "na": 0.75}
# A class of one row stands out only among this many rows per class.
_MIN_ROWS_PER_CLASS_TO_WARN = 3


def targets(profile: Profile, target: str, notes: list[str]) -> tuple[Indices | Floats, list[str]]:
    """Class codes with their classes, or numbers with no classes."""
    where = f"{profile.table.name}: {the_column(profile.name)}"
    if target == "classes":
        classes = _find_classes(where, profile, notes)
        return _class_codes(profile.parts, classes), classes
    if profile.kind != NUMBER:
        raise InputError(
            f"{where} holds text such as {quoted(profile.words.most_common(1)[0][0])}, and "
            "regression needs numbers; use --task classify, or check --target"
        )
    return np.concatenate([piece.numbers(profile.unit) for piece in profile.pieces()]), []


def known_targets(piece: Piece, target: str, classes: list[str]) -> tuple[Indices | Floats, list[str]]:
    """The labels of rows that are predicted. A model without labels has no classes, so they are collected."""
    if target == "number":
        unit = numerals.shared_unit(count_words([piece.cells])) if isinstance(piece.cells, Texts) else ""
        return piece.numbers(unit), classes
    if target == "none":
        known = spellings.Vocabulary(classes, spellings.folded_label)
        words = count_words([piece.cells])
        new = Counter({word: count for word, count in words.items() if known.code(word, 0, -1) < 0})
        classes = classes + spellings.in_order(set(spellings.usual_spellings(new, True).values()))
        if len(classes) > limits.MAX_CLASSES:
            name = the_column(piece.table.names[piece.position])
            raise InputError(f"{piece.table.name}: {name} has too many different labels; check --target")
    return _class_codes([piece.cells], classes), classes


def has_label(table: Table, targets: Indices | Floats, notes: list[str]) -> Mask:
    labelled = ~np.isnan(targets) if targets.dtype.kind == "f" else targets >= 0
    if not labelled.any():
        table.problems.raise_if_any()
        raise InputError(f"{table.name}: no row has a label; check --target, or use --task one-class")
    if skipped := int((~labelled).sum()):
        notes.append(f"skipped {counted(skipped, 'row')} without a label")
    return labelled


def _find_classes(where: str, profile: Profile, notes: list[str]) -> list[str]:
    if profile.is_continuous:
        raise InputError(
            f"{where} looks continuous, with {profile.distinct:,} different numbers. "
            "To predict a number, use --task regress; otherwise check --target."
        )
    if profile.distinct > limits.MAX_CLASSES:
        raise InputError(
            f"{where} has {profile.distinct:,} different labels, over the limit of "
            f"{limits.MAX_CLASSES:,} classes; check --target, or merge rare classes"
        )
    counts = count_words(profile.parts)
    ordinary = Counter({word: count for word, count in counts.items() if not numerals.is_missing(word)})
    labels = ordinary.copy()
    for word in sorted(counts.keys() - ordinary.keys() - {""}):
        if _is_class(word, counts[word], ordinary):
            labels[word] = counts[word]
        meaning = "a class of its own" if word in labels else "a missing label"
        notes.append(f"{quoted(word)} ({counted(counts[word], 'row')}) is read as {meaning}")
    usual = (
        {w: w for w in labels} if profile.declared == CATEGORY else spellings.usual_spellings(labels, True)
    )
    notes += [
        f"the label {quoted(word)} ({counted(counts[word], 'row')}) is read as {quoted(spelling)}"
        for word, spelling in usual.items()
        if word != spelling
    ][:MAX_SHOWN]
    classes = spellings.in_order(set(usual.values()))
    if alike := [name for name, count in Counter(map(spellings.folded, classes)).items() if count > 1]:
        same = listed([name for name in classes if spellings.folded(name) == alike[0]])
        notes.append(f"the labels {same} are different classes; if they are one, spell them alike")
    if len(classes) < 2:
        found = f"only one class, {quoted(classes[0])}" if classes else "no labels"
        raise InputError(
            f"{where} has {found}. To learn what normal rows look like, use --task one-class; "
            "otherwise check --target."
        )
    return classes


def _is_class(word: str, count: int, ordinary: Counter[str]) -> bool:
    share = _MIN_SHARE_OF_MEAN_CLASS.get(word.lower())
    if share is None or all(numerals.parse_either(label) is not None for label in ordinary):
        return False
    if len(ordinary) == 1 or (word == "NA" and spellings.are_codes(ordinary)):
        return True
    return count > 1 and count >= share * ordinary.total() / len(ordinary)


def _class_codes(parts: Sequence[Cells], classes: Sequence[str]) -> Indices:
    code = partial(
        spellings.Vocabulary(classes, spellings.folded_label).code, missing=EMPTY_LABEL, unseen=UNSEEN_LABEL
    )
    return np.concatenate([t.spread(list(map(code, t.words)), np.intp) for t in map(as_texts, parts)])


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
