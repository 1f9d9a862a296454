"""A second opinion: extremely randomised trees (Geurts, Ernst and Wehenkel), reduced to who meets whom.

Each tree is grown on half of the rows, while the other half falls through it. A row's *mate* is a row of the
first half that ends in the same leaf. The mates' labels are a held-out vote, and their residuals a local
noise level. No tree is kept, which makes this some twenty times faster than validating a stored forest.
"""

import numpy as np

from robust_svm_cli.arrays import Floats, Indices, Numbers
from robust_svm_cli.jit import jit
from robust_svm_cli.parallel import share

# Leaves of this many rows average out wrong labels; 5 and 25 both ranked them a little worse.
_LEAF = 12
# Random cuts are weak, so a node tries this many times the usual square root of the columns.
_TRIES = 2.5
# Each row gets as many mates as fit in this many, within these limits.
_ALL_MATES, _MATES = 2_000_000, (40, 200)


def leaf_mates(
    features: Floats, targets: list[Numbers], units: Indices, known: Indices, seed: int
) -> Indices:
    """Rows by mates, which are among `known` and never of the row's own unit.

    Trees take turns among `targets`. Integer ones are classes.
    """
    columns = np.ascontiguousarray(features.T, np.float32)
    mates = np.empty((int(np.clip(_ALL_MATES // len(units), *_MATES)), len(units)), np.int32)
    tries, count = round(_TRIES * len(columns) ** 0.5), int(units.max()) + 1
    values, are_classes = [each.astype(np.float32) for each in targets], targets[0].dtype.kind != "f"
    leaf = min(_LEAF, 1 + len(known) // 20)

    def grow_both_halves(turn: int) -> None:
        rng = np.random.default_rng([seed, turn])
        side, target = (rng.permutation(count) % 2)[units], values[turn % len(values)]
        for half in (0, 1):
            own, asked = known[side[known] == half], np.flatnonzero(side != half)
            own = own if len(own) else known.copy()  # there is nothing to hold out
            _grow(columns, target, are_classes, own, asked, tries, leaf, rng.integers(2**31), mates[turn])

    share(grow_both_halves, range(len(mates)))
    return mates.T


@jit
def _grow(
    columns: Floats,
    targets: Floats,
    are_classes: bool,
    known: Indices,
    asked: Indices,
    tries: int,
    leaf: int,
    seed: int,
    mates: Indices,
) -> None:
    np.random.seed(seed)
    values = np.empty(len(known), np.float32)
    nodes = [(0, len(known), 0, len(asked))]
    while nodes:
        start, end, first, last = nodes.pop()
        rows, guests = known[start:end], asked[first:last]
        anyone = rows[int(np.random.random() * len(rows))]
        mixed = False
        for at in range(len(rows)):
            # One class against the rest makes any number of classes a problem of variance.
            alike = targets[rows[at]] == targets[anyone]
            values[at] = alike if are_classes else targets[rows[at]]
            mixed |= not alike
        column, cut = -1, np.float32(0)
        if mixed and len(rows) > leaf and len(guests):
            column, cut = _best_cut(columns, rows, values[: len(rows)], tries)
        if column < 0:
            for guest in guests:
                mates[guest] = anyone
            continue
        middle = start + _partition(rows, columns[column], cut)
        between = first + _partition(guests, columns[column], cut)
        nodes.append((start, middle, first, between))
        nodes.append((middle, end, between, last))


@jit
def _best_cut(columns: Floats, rows: Indices, values: Floats, tries: int) -> tuple[int, np.float32]:
    """Of `tries` cuts, each between two random rows, the one that explains the most variance."""
    size, mean = len(rows), values.mean()
    best, best_column, best_cut = -1.0, -1, np.float32(0)
    for _ in range(4 * tries):  # columns that are constant here do not count
        column = int(np.random.random() * len(columns))
        cells = columns[column]
        one = other = cells[rows[int(np.random.random() * size)]]
        start = int(np.random.random() * size)
        for at in range(start - size, start):
            other = cells[rows[at]]
            if other != one:
                break
        if other == one:
            continue
        cut = np.float32(one + (other - one) * np.random.random())
        below, total = 0, np.float32(0)
        for at in range(size):
            is_below = cells[np.uint64(rows[at])] < cut
            below += is_below
            total += np.float32(is_below) * values[at]
        gain = (total - mean * below) ** 2 / max(1, below * (size - below))
        if 0 < below < size and gain > best:
            best, best_column, best_cut = gain, column, cut
        tries -= 1
        if not tries:
            break
    return best_column, best_cut


@jit
def _partition(rows: Indices, cells: Floats, cut: float) -> int:
    """Move the rows below the cut to the front, and count them."""
    below = 0
    for at in range(len(rows)):
        row = rows[at]
        rows[at], rows[below] = rows[below], row
        below += cells[row] < cut
    return below
