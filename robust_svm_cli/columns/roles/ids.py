"""Finding the columns that say which row or subject this is.

Files are often sorted by their label or collected class by class, so such a column predicts the label in
validation and nothing afterwards.
"""

import re
from collections.abc import Sequence

import numpy as np

from robust_svm_cli.arrays import Floats, Indices
from robust_svm_cli.columns.profile import Profile
from robust_svm_cli.columns.roles.given import Roles, is_called_id, is_index, may_be_id
from robust_svm_cli.io import names, numerals
from robust_svm_cli.io.issues import counted, listed, the_column
from robust_svm_cli.io.table import (
    CATEGORY,
    DATE,
    DURATION,
    ID,
    NUMBER,
    OTHER,
    WORDS,
    Table,
    Texts,
    as_strings,
)

# With fewer subjects there is not one for each fold to spare, and the column is a category, such as a shop.
MIN_GROUPS = 10
# A count that starts again, as in joined files, runs further than the hours of a day or a patient's visits.
_MIN_RUN = 50
_FEWEST_ROWS, _LONG_NUMBER = 20, 1e5
_YEARS, _MOST = range(1700, 2100), 0.9
_ROWS_GLANCED_AT = 64
_PADDED = re.compile(r"0\d{3,}")


def are_padded(cells: Sequence[str]) -> bool:
    """Numbers such as 02134 are names, not amounts."""
    return any(map(_PADDED.fullmatch, cells)) and all(c.isdecimal() or numerals.is_missing(c) for c in cells)


def is_numbering(profile: Profile) -> bool:
    """Whether whole numbers count the rows, or differ in every row under a name that says no more."""
    if profile.kind != NUMBER or profile.unit or names.is_measure_name(profile.name):
        return False
    head = profile.parts[0][:_ROWS_GLANCED_AT]
    if not isinstance(head, Texts) and 2 * len(np.unique(head)) < len(head):
        return False
    if not profile.is_whole:
        return False
    values = profile.tally[0]
    if (
        len(values) < _FEWEST_ROWS
        or values[0] < 0
        or (int(values[0]) in _YEARS and int(values[-1]) in _YEARS)
    ):
        return False
    steps, title = np.diff(_in_file_order(profile)), profile.table.titles[profile.position]
    if not profile.is_distinct_by_row:
        return bool(len(values) >= _MIN_RUN and np.mean(steps == 1) > _MOST)
    is_dense, is_even = np.median(np.diff(values)) == 1, len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}")
    if names.is_number_name(title) and (is_dense or is_even):
        return True
    is_leading = not title and (is_dense or (profile.position == 0 and np.median(values) >= _LONG_NUMBER))
    # 10, 20, 30 may number the rows at the front of a table. Elsewhere it is a grid of doses or times.
    is_grid = profile.position > 0 and np.gcd.reduce(np.diff(values).clip(max=2**62).astype(np.int64)) > 1
    is_in_order = _run_evenly(steps * np.sign(steps.sum())) and (np.median(abs(steps)) <= 10 or is_even)
    return bool(is_leading or np.mean(steps == 1) > _MOST or (is_in_order and not is_grid))


def is_clock(profile: Profile) -> bool:
    """Whether the numbers only ever rise, as a timestamp or a meter does."""
    return profile.kind == NUMBER and _run_evenly(np.diff(_in_file_order(profile)))


def _run_evenly(steps: Floats) -> bool:
    """Rows that were sorted by a measurement crowd in its middle, where a count or a clock does not."""
    quarters = [part.sum() for part in np.array_split(steps, 4)]
    return bool(
        (steps >= 0).all() and np.count_nonzero(steps) >= _MIN_RUN and max(quarters) < 2 * min(quarters)
    )


def set_aside_non_features(table: Table, roles: Roles, profiles: Sequence[Profile]) -> list[str]:
    """Take ids and empty columns out of the features, and choose the id and the group. Returns notes."""
    empty = [at for at in roles.free(table) if profiles[at].is_empty]
    unreadable = [at for at in empty if table.declared.get(at) == OTHER]
    notes = leave_out(table, roles, [at for at in empty if at not in unreadable], "no values")
    notes += leave_out(table, roles, unreadable, "a type that holds neither numbers nor text")
    # In a matrix of numbers, every column is meant as a feature.
    open_ = [] if table.is_matrix else [at for at in roles.free(table) if at not in roles.kept]
    open_ = [at for at in open_ if table.declared.get(at) != DURATION]
    ids = sorted((at for at in open_ if _is_id(profiles[at])), key=lambda at: not is_called_id(table, at))
    numberings = [at for at in open_ if at not in ids and is_numbering(profiles[at])]
    if len(ids) + len(numberings) < len(roles.free(table)):  # With nothing else, 1, 2, 3 is the x of a curve.
        ids += numberings
    codes = [at for at in open_ if at not in ids and _is_code(profiles[at])]
    subjects = [at for at in open_ if at not in ids and names.is_subject_name(table.titles[at])]
    subjects = [at for at in subjects if profiles[at].is_whole or _are_names(profiles[at])]
    if roles.group is None and subjects and len(ids) + 1 < len(roles.free(table)):
        finest = max(subjects, key=lambda at: profiles[at].distinct)
        if profiles[finest].distinct >= MIN_GROUPS:
            roles.group = finest
            ids.append(finest)
    table.declared |= dict.fromkeys(set(codes) - set(ids), CATEGORY)
    if ids and roles.id is None:
        roles.id = ids.pop(0)
        notes.append(f"{the_column(table.names[roles.id])} is the id, not a feature{_ADVICE}")
    return notes + leave_out(table, roles, ids, f"ids, which say nothing about new rows{_ADVICE}")


_ADVICE = "; to use such a column, name it with --keep"


def leave_out(table: Table, roles: Roles, positions: Sequence[int], reason: str) -> list[str]:
    roles.ignored.update(positions)
    roles.kept.difference_update(positions)
    return [f"ignored {listed([table.names[at] for at in positions])}: {reason}"] if positions else []


def find_groups(
    roles: Roles, profiles: Sequence[Profile], ids: list[str] | None, notes: list[str]
) -> Indices | None:
    """The rows' subjects: by the group column, or else by an id that repeats."""
    if roles.group is not None:
        position, cells = roles.group, as_strings(profiles[roles.group].parts)
    elif roles.id is not None and ids is not None and MIN_GROUPS <= len(set(ids)) < len(ids):
        position, cells = roles.id, ids
    else:
        return None
    groups = group_codes(Texts.of(cells))
    name, count = the_column(profiles[position].name), counted(int(groups.max()) + 1, "group")
    notes.append(f"rows with the same value in {name} stay together in validation: {count}")
    return groups


def group_codes(cells: Texts) -> Indices:
    """Numbered from 0. A row whose cell is missing is a group of its own."""
    alone = cells.spread(
        [word in ("", "NA") or word.lower() in ("nan", "null", "?") for word in cells.words], bool
    )
    return np.unique(np.where(alone, -1 - np.arange(len(cells)), cells.codes), return_inverse=True)[1]


def _is_id(profile: Profile) -> bool:
    table, position = profile.table, profile.position
    if table.declared.get(position) == ID:
        return True
    if profile.kind in (DATE, WORDS):
        return False
    if is_called_id(table, position):
        return profile.kind != NUMBER or profile.is_whole
    if is_index(table, position) and profile.is_whole:
        return True
    # Text that most rows lack, such as a cabin, says something by being there.
    is_text = profile.kind == CATEGORY and 2 * profile.words.total() > sum(map(len, profile.parts))
    return (
        is_text or may_be_id(table, position) or are_padded(profile.examined)
    ) and profile.is_distinct_by_row


def _are_names(profile: Profile) -> bool:
    """Of people, and not of subjects such as History."""
    is_topic = profile.name.lower() == "subject" and not any(map(str.isdigit, "".join(profile.examined)))
    return profile.kind == CATEGORY and not is_topic


def _is_code(profile: Profile) -> bool:
    """A name for something, such as a shop or a postcode. If it seldom recurs, it does better as a number."""
    title, is_padded = profile.table.titles[profile.position], are_padded(profile.examined)
    if not (names.is_subject_name(title) or names.is_code_name(title) or is_padded):
        return False
    counts = profile.tally[1]
    return profile.kind == CATEGORY or (
        profile.is_whole
        and (len(counts) > 2 or is_padded)
        and (len(counts) < MIN_GROUPS or 2 * counts @ (counts > 2) > counts.sum())
    )


def _in_file_order(profile: Profile) -> Floats:
    return np.concatenate(
        [
            part.spread(list(map(numerals.parse_either, part.words)), float)
            if isinstance(part, Texts)
            else part
            for part in profile.parts
        ]
    )
