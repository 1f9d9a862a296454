"""How far out something lies, as a multiple of what is typical of its kind.

For a row that is the median distance from the centre, and for a value its column's spread or range.
"""

# Unusual, but it may well be true: it counts for less in the first start and in estimates of scale.
FAR = 3.0
# Such a value is no measurement of the same kind as the others, and is clipped.
ABSURD = 100.0
# No scaled cell or target lies further out, so scores stay bounded whatever bad rows do to a spread.
LARGEST = 1e4
