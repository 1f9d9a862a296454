"""Deciding which columns are the label, the id and the weight, and which are left out."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from robust_svm_cli.columns.profile import NUMBER, TEXT, Profile
from robust_svm_cli.columns.spellings import Vocabulary, folded_name
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import names
from robust_svm_cli.io.issues import listed, quoted, the_column
from robust_svm_cli.io.options import ReadOptions
from robust_svm_cli.io.table import Table

# Enough to tell whether the last column is one of a kind, without counting every column of a wide table.
_NEIGHBOURS_COMPARED = 8
_MAX_COLUMNS_SEARCHED = 200
# A column of two values stands out only beside columns with more values than this.
_MANY_VALUES = 8
_NUMBERED_NAME = re.compile(r"(\D+)\d+")


@dataclass
class Roles:
    """Positions of the columns that are not features."""

    label: int | None = None
    id: int | None = None
    weight: int | None = None
    ignored: set[int] = field(default_factory=set)

    @classmethod
    def given(cls, table: Table, options: ReadOptions) -> "Roles":
        """The roles that the user named."""
        if table.is_sparse:
            return cls(label=0)
        wanted = {"--target": options.target, "--id": options.id, "--weight": options.weight}
        found = {flag: _find(table, name, flag) for flag, name in wanted.items() if name is not None}
        ignored = {
            _find(table, name, "--ignore")
            for entry in options.ignore
            for name in ([entry] if entry in table.names else str(entry).split(","))
        }
        for flag, position in found.items():
            if position in ignored or list(found.values()).count(position) > 1:
                raise InputError(f"{the_column(table.names[position])} is given to {flag} and another option")
        return cls(found.get("--target"), found.get("--id"), found.get("--weight"), ignored)

    def free(self, table: Table) -> list[int]:
        taken = self.ignored | {self.label, self.id, self.weight}
        return [position for position in table.real_columns() if position not in taken]


def _find(table: Table, wanted: str, flag: str) -> int:
    name = str(wanted).strip()
    if name.isdecimal() and name not in table.names and 1 <= int(name) <= len(table.names):
        return int(name) - 1
    position = Vocabulary(table.names, folded_name).find(name)
    if position is None:
        import difflib

        close = difflib.get_close_matches(name, table.names, n=1)
        raise InputError(
            f"{flag} {quoted(name)}: {table.name} has no such column. "
            + (f"Did you mean {quoted(close[0])}? " if close else "")
            + (f"Its columns are {listed(table.names, 12)}; give a name or" if table.named else "Give")
            + f" a number from 1 to {len(table.names)}."
        )
    return position


def may_be_id(table: Table, position: int) -> bool:
    title = table.titles[position]
    untitled_index = table.named and position == 0 and not title
    return untitled_index or names.is_id_name(title) or names.is_likely_id_name(title)


def label_guesses(table: Table, roles: Roles) -> list[int]:
    """The columns named like a label, or else the last that is no id."""
    free = [at for at in roles.free(table) if not names.is_id_name(table.titles[at])]
    named = [at for at in free if names.is_label_name(table.titles[at])]
    # Beside a better name and an x, y is a coordinate.
    if len(named) > 1 and "x" in map(str.lower, table.titles):
        named = [at for at in named if table.titles[at].lower() != "y"] or named
    return named or free[-1:]


def choose_label(table: Table, roles: Roles, profiles: Sequence[Profile], target: str) -> int:
    """The label column when the user named none. Doubt is an error: a wrong guess trains a wrong model."""
    guesses = label_guesses(table, roles)
    if not guesses:
        raise InputError(f"{table.name} has no column left for the label; check --target and --ignore")

    def fits(position: int) -> bool:
        if target == "classes":
            return profiles[position].could_be_classes
        return profiles[position].kind == NUMBER and profiles[position].distinct > 1

    fitting = [position for position in guesses if fits(position)]
    guess = (fitting or guesses)[-1]
    name, profile = quoted(table.names[guess]), profiles[guess]
    others = [at for at in roles.free(table) if at != guess and not may_be_id(table, at)]
    by_name = names.is_label_name(table.titles[guess]) or names.is_likely_label_name(table.titles[guess])
    rivals = fitting[:-1]
    if fitting and not by_name:
        rivals = [at for at in _rivals(table, profiles, guess, others, target) if fits(at)]
    if rivals:
        doubt = f"{name} may be the label, but so may {listed([table.names[at] for at in rivals])}"
    elif fitting and target == "number" and _is_one_of_a_series(table, guess):
        doubt = f"the last column, {name}, is named like the features"
    elif fitting or (by_name and profile.distinct <= 1):
        return guess  # Reading the labels says what is wrong with a constant or empty one.
    else:
        doubt = f"{the_column(table.names[guess])} {_misfit(profile, target)}"
    candidates = (rivals or [at for at in others[:_MAX_COLUMNS_SEARCHED] if fits(at)]) + fitting[-1:]
    shown = [quoted(table.names[at]) if table.titles[at] else str(at + 1) for at in candidates]
    raise InputError(
        f"{table.name}: cannot tell which column is the label: {doubt}. Name the label with --target"
        + (f"; the candidates are {', '.join(shown[:20])}{', ...' * (len(shown) > 20)}." if shown else ".")
    )


def _misfit(profile: Profile, target: str) -> str:
    if profile.distinct <= 1:
        return "has only one value (for data without labels, use --task one-class)"
    if target == "number":
        return "holds text, not numbers (to predict it, use --task classify)"
    if profile.is_continuous:
        return (
            f"looks continuous, with {profile.distinct:,} different numbers "
            "(to predict it, use --task regress; for data without labels, --task one-class)"
        )
    return f"has {profile.distinct:,} different values, too many for classes"


def _rivals(
    table: Table, profiles: Sequence[Profile], last: int, others: list[int], target: str
) -> list[int]:
    """Columns with a better claim than the last: by name, or by standing out at the front."""
    rivals = [at for at in others if names.is_likely_label_name(table.titles[at])]
    if rivals or len(others) < 3:
        return rivals
    first, between = others[0], others[1:][-_NEIGHBOURS_COMPARED:]
    if target == "number":
        # Files without a header often come from LIBSVM's layout, which has the label first.
        return [first] if not table.named and _is_lone_binary(profiles, first, between) else []
    usual, count = Counter(profiles[at].character for at in between).most_common(1)[0]
    blends_in = 2 * count > len(between) and profiles[last].character == usual
    return [first] if blends_in and profiles[first].character not in (usual, "many values") else []


def _is_lone_binary(profiles: Sequence[Profile], position: int, neighbours: Sequence[int]) -> bool:
    varied = sum(profiles[at].distinct > _MANY_VALUES for at in neighbours)
    return profiles[position].distinct == 2 and 2 * varied > len(neighbours)


def _is_one_of_a_series(table: Table, position: int) -> bool:
    stems = [match and match[1] for match in map(_NUMBERED_NAME.fullmatch, table.titles)]
    return stems[position] is not None and stems.count(stems[position]) > 2


def evident_label(table: Table, roles: Roles, profiles: Sequence[Profile], target: str) -> int | None:
    """For one-class data, which needs no label: the column that clearly is one."""
    free = [at for at in roles.free(table) if not may_be_id(table, at)]
    if len(free) < 2:
        return None
    for position in reversed(free):
        title, profile = table.titles[position], profiles[position]
        named = names.is_likely_label_name(title) or (names.is_label_name(title) and profile.distinct <= 2)
        if named and not profile.is_continuous:
            return position
    for edge, rest in ((free[-1], free[:-1]), (free[0], free[1:])):
        profile, inner = profiles[edge], rest[:_NEIGHBOURS_COMPARED]
        is_text = profile.kind == TEXT and profile.could_be_classes and edge == free[-1]
        # A named 0/1 column is as likely a switch on the machine as a verdict.
        is_binary = not table.named and _is_lone_binary(profiles, edge, inner)
        if (is_text or is_binary) and all(profiles[at].kind == NUMBER for at in inner):
            return edge
    return None


def set_aside_non_features(table: Table, roles: Roles, profiles: Sequence[Profile]) -> list[str]:
    """Take ids, dates and empty columns out of the features. Returns notes saying so."""
    reasons: dict[int, str] = {}
    ids: list[int] = []
    for position in roles.free(table):
        profile = profiles[position]
        if profile.is_empty:
            reasons[position] = "no values"
        elif names.is_id_name(table.titles[position]):
            ids.insert(0, position)
        elif profile.is_dates and not may_be_id(table, position):
            reasons[position] = "dates; convert them to numbers to use them"
        elif (may_be_id(table, position) or profile.kind == TEXT) and profile.is_distinct_by_row:
            ids.append(position)
    notes = []
    if ids and roles.id is None:
        roles.id = ids.pop(0)
        notes.append(f"{the_column(table.names[roles.id])} is the id, not a feature")
    reasons.update(dict.fromkeys(ids, "a different value in each row"))
    roles.ignored.update(reasons)
    for reason in dict.fromkeys(reasons.values()):
        columns = [table.names[at] for at in reasons if reasons[at] == reason]
        notes.append(f"ignored {listed(columns)}: {reason}")
    return notes
