"""Choosing the label when the user named none."""

import re
from collections import Counter
from collections.abc import Sequence

from robust_svm_cli.columns.profile import Profile
from robust_svm_cli.columns.roles.given import Roles, may_be_id
from robust_svm_cli.columns.roles.ids import is_numbering
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import names
from robust_svm_cli.io.issues import listed, quoted, the_column
from robust_svm_cli.io.table import ID, NUMBER, Table

# Enough to tell whether the last column is one of a kind, without counting every column of a wide table.
_NEIGHBOURS_COMPARED = 8
_MAX_COLUMNS_SEARCHED = 200
# A column of two values stands out only beside columns with more values than this.
_MANY_VALUES = 8
_NUMBERED_NAME = re.compile(r"(\D+)\d+")


def label_guesses(table: Table, roles: Roles) -> list[int]:
    """The columns named like a label, or else the last that is no id."""
    free = [at for at in roles.free(table) if not names.is_id_name(table.titles[at]) and at != roles.time]
    free = [at for at in free if table.declared.get(at) != ID]
    named = [at for at in free if names.is_label_name(table.titles[at])]
    # Beside an x, y may be a coordinate.
    if named and "x" in map(str.lower, table.titles):
        return [at for at in named if table.titles[at].lower() != "y"] or sorted({*named, free[-1]})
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
        rivals += [
            at for at in _rivals(table, profiles, guess, others, target) if fits(at) and at not in rivals
        ]
    elif fitting and not rivals and table.titles[guess].lower() not in ("label", "target", "y"):
        # The class of a passenger is no label beside whether they survived.
        rivals = [at for at in others if names.is_likely_label_name(table.titles[at]) and fits(at)]
        if table.titles[guess].lower() == "class" and others and others[-1] > guess:
            *_, before, last = (profiles[at] for at in [guess, *others[-2:]])
            is_an_outcome = last.kind != NUMBER and last.distinct == 2 and last.character != before.character
            rivals = rivals or others[-1:] * is_an_outcome
    if rivals:
        doubt = f"{name} may be the label, but so may {listed([table.names[at] for at in rivals])}"
    elif fitting and target == "number" and _is_one_of_a_series(table, guess):
        doubt = f"the last column, {name}, is named like the features"
    elif fitting and not by_name and _is_a_circumstance(profile):
        doubt = f"the last column, {name}, seems to say which row this is, or where or when"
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
    if target == "number" and not names.is_amount_name(table.titles[last]):
        rivals += [at for at in others if "price" in table.titles[at].lower()]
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


def _is_a_circumstance(profile: Profile) -> bool:
    table, position = profile.table, profile.position
    is_id = (may_be_id(table, position) and profile.is_distinct_by_row) or is_numbering(profile)
    return is_id or names.is_place_or_time_name(profile.name)


def _is_one_of_a_series(table: Table, position: int) -> bool:
    stems = [match and match[1] for match in map(_NUMBERED_NAME.fullmatch, table.titles)]
    return stems[position] is not None and stems.count(stems[position]) > 2


def evident_label(table: Table, roles: Roles, profiles: Sequence[Profile]) -> int | None:
    """For one-class data, which needs no label: the column that clearly is one."""
    free = [at for at in roles.free(table) if not may_be_id(table, at) and at not in roles.kept]
    if len(free) < 2:
        return None
    for position in reversed(free):
        title, profile = table.titles[position].lower(), profiles[position]
        named = names.is_likely_label_name(title) or names.is_label_name(title)
        if named and (profile.distinct <= 2 or (title in ("label", "target") and not profile.is_continuous)):
            return position
    # A named 0/1 column is as likely a switch on the machine as a verdict.
    for edge, rest in () if table.named else ((free[-1], free[:-1]), (free[0], free[1:])):
        inner = rest[:_NEIGHBOURS_COMPARED]
        if all(profiles[at].kind == NUMBER for at in (edge, *inner)) and _is_lone_binary(
            profiles, edge, inner
        ):
            return edge
    return None
