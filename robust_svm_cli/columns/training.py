"""From a table to training data."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Mask, Matrix
from robust_svm_cli.columns import labels
from robust_svm_cli.columns.dataset import CLASSIFY, ONE_CLASS, Dataset
from robust_svm_cli.columns.features import Encoder, plan_columns
from robust_svm_cli.columns.profile import Profile
from robust_svm_cli.columns.roles import (
    Roles,
    choose_label,
    evident_label,
    label_guesses,
    may_be_id,
    set_aside_non_features,
)
from robust_svm_cli.columns.schema import NUMBER, Column, Schema
from robust_svm_cli.columns.values import read_numbers, read_weights, report
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import limits
from robust_svm_cli.io.issues import counted, quoted, the_column
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.table import Chunk, Table, Texts, as_strings, chunk_starts, count_words

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


def training_set(table: Table, options: ReadOptions, task: str) -> Dataset:
    roles = Roles.given(table, options)
    chunks = read_all(table, roles, task)
    profiles = profile_columns(table, chunks)
    notes = list(table.notes)
    classes: list[str] = []
    targets = None
    if task == ONE_CLASS:
        roles.label = evident_label(table, roles, profiles) if roles.label is None else roles.label
        if roles.label is not None:
            notes.append(f"{_describe(table, roles.label)} is a label, so it is left out of the features")
    else:
        try:
            roles.label = choose_label(table, roles, profiles, task) if roles.label is None else roles.label
            notes.append(f"the label is {_describe(table, roles.label)}")
            targets, classes = read_targets(table, chunks, roles.label, task, notes)
        except InputError:
            table.problems.raise_if_any()  # Ragged rows may be the real cause.
            raise
        labelled = has_label(table, targets, notes)
        if not labelled.all():
            chunks, targets = _keep_rows(chunks, labelled), targets[labelled]
            profiles = profile_columns(table, chunks)
    _report_summary_row(table, chunks)
    weights = None if roles.weight is None else _weights(table, chunks, roles.weight)
    features, schema = fit_features(table, chunks, roles, profiles, notes)
    if weights is not None and not weights.any():
        raise InputError(f"{table.name}: every weight is 0; check --weight")
    rows = np.concatenate([chunk.rows for chunk in chunks])
    if targets is not None and classes:
        notes += labels.lone_class_notes(targets, rows, classes, table.problems)
    ids = None if roles.id is None else as_strings(profiles[roles.id].parts)
    return Dataset(features, targets, rows, schema, classes, weights, ids, notes)


def read_all(table: Table, roles: Roles, task: str) -> list[Chunk]:
    as_text = {at for at in roles.free(table) if may_be_id(table, at)} | {roles.id} | roles.ignored
    if task == CLASSIFY:
        as_text.update(label_guesses(table, roles) if roles.label is None else [roles.label])
    limits.check_memory(table.name, table.estimated_values())
    chunks = list(table.chunks({position for position in as_text if position is not None}))
    if not chunks:
        raise no_rows(table)
    return chunks


def no_rows(table: Table) -> InputError:
    table.problems.raise_if_any()
    hint = "; if its only line is a row, use --no-header" if table.sample == [] and table.named else ""
    return InputError(f"{table.name} has no data rows{hint}")


def profile_columns(table: Table, chunks: Sequence[Chunk]) -> list[Profile]:
    return [Profile(chunks, position) for position in range(len(table.names))]


def fit_features(
    table: Table, chunks: Sequence[Chunk], roles: Roles, profiles: Sequence[Profile], notes: list[str]
) -> tuple[Matrix, Schema]:
    """Encode the columns that have no other role, adding to `notes`."""
    aside = set_aside_non_features(table, roles, profiles)
    positions = roles.free(table)
    if not positions:
        table.problems.raise_if_any()
        reason = "; ".join(aside) or "check --delimiter and --ignore"
        raise InputError(f"{table.name} has no column left to use as a feature: {reason}")
    columns, choices = plan_columns(table, positions, profiles)
    encoder = Encoder(table, columns, positions)
    features = encoder.fit(
        chunks, [profiles[at].mark if profiles[at].kind == NUMBER else None for at in positions]
    )
    notes += aside + choices + encoder.notes()
    label, row_id, weight = (
        None if at is None else table.names[at] for at in (roles.label, roles.id, roles.weight)
    )
    schema = Schema(features.shape[1], tuple(encoder.columns), label=label, id=row_id, weight=weight)
    return features, replace(
        schema, file_columns=tuple(table.names[at] for at in _kept(table, roles)), named=table.named
    )


def _kept(table: Table, roles: Roles) -> list[int]:
    return sorted(
        {*table.real_columns(), *(at for at in (roles.label, roles.id, roles.weight) if at is not None)}
    )


def read_targets(
    table: Table, chunks: Sequence[Chunk], position: int, task: str, notes: list[str]
) -> tuple[Indices | Floats, list[str]]:
    """Class codes with their classes, or numbers with no classes. Adds to `notes`."""
    profile, where = Profile(chunks, position), f"{the_column(table.names[position])}"
    if task == CLASSIFY:
        classes, found = labels.find_classes(table.name, where, profile)
        notes += found
        return labels.class_codes(profile.parts, classes), classes
    if profile.kind != NUMBER:
        raise InputError(
            f"{table.name}: {where} holds text such as {quoted(profile.words.most_common(1)[0][0])}, and "
            "regression needs numbers; use --task classify, or check --target"
        )
    column = Column(table.names[position], unit=profile.unit)
    return np.concatenate(
        [read_numbers(table, chunk, position, column, profile.mark) for chunk in chunks]
    ), []


def has_label(table: Table, targets: Indices | Floats, notes: list[str]) -> Mask:
    labelled = ~np.isnan(targets) if targets.dtype.kind == "f" else targets >= 0
    if not labelled.any():
        table.problems.raise_if_any()
        raise InputError(f"{table.name}: no row has a label; check --target, or use --task one-class")
    if skipped := int((~labelled).sum()):
        notes.append(f"skipped {counted(skipped, 'row')} without a label")
    return labelled


def _describe(table: Table, position: int) -> str:
    number = f"column {position + 1}"
    return f"{quoted(table.names[position])} ({number})" if table.titles[position] else number


def _keep_rows(chunks: Sequence[Chunk], kept: Mask) -> list[Chunk]:
    masks = np.split(kept, chunk_starts(chunks))
    return [
        chunk if mask.all() else chunk.take(mask)
        for chunk, mask in zip(chunks, masks, strict=True)
        if mask.any()
    ]


def _weights(table: Table, chunks: Sequence[Chunk], position: int) -> Floats:
    mark = Profile(chunks, position).mark
    return np.concatenate([read_weights(table, chunk, position, mark) for chunk in chunks])


def summary_column(chunks: Sequence[Chunk]) -> int | None:
    """The column in which the last row says that it is a spreadsheet's line of totals."""
    for position, cells in enumerate(chunks[-1].columns):
        word = cells.words[cells.codes[-1]] if isinstance(cells, Texts) else ""
        if _SUMMARY.fullmatch(word) and count_words(chunk.columns[position] for chunk in chunks)[word] == 1:
            return position
    return None


def _report_summary_row(table: Table, chunks: Sequence[Chunk]) -> None:
    """Totals would be trained on as a wild row, or as a class."""
    last, position = chunks[-1], summary_column(chunks)
    if position is not None:
        fault = "marks a summary, not a row of data"
        report(table, last, position, last.rows == last.rows[-1], fault, "Delete the summary line.")
