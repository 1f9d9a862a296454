"""What a suspicion leads to."""

import numpy as np

from robust_svm_cli.arrays import Floats

# A row is listed from here, which is near the best F1 on planted errors.
LISTED = 0.16
# It is removed above this. Of such rows, over 85% were planted errors.
REMOVED = 0.75
# The most for a row that others bear out, or that belongs to a group.
KEPT = 0.5


def capped(chances: Floats) -> Floats:
    """Too low for removal, but in the same order, and unchanged up to `KEPT`."""
    return np.minimum(chances, KEPT + (chances - KEPT) * (REMOVED - KEPT) / (1 - KEPT))


def of_excess(multiples: Floats) -> Floats:
    """The suspicion of what lies so many times as far out as a tail would go."""
    return chance(multiples**2) * (multiples > 1)


def chance(odds: Floats) -> Floats:
    return 1 - 1 / (1 + odds)
