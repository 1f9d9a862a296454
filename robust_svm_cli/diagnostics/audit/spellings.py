"""Texts that may be spellings of one value."""

import re
from collections import Counter

from robust_svm_cli.columns.spellings import folded

_RARE = 0.1  # a slip of the keyboard has at most this share of the right spelling's rows
_WORD = re.compile(r"[^\W\d]{4,}")  # in shorter ones, another letter is another value
_MANY = 20  # among fewer categories, "good" and "good enough" are meant to differ


def slips(counts: Counter[str]) -> dict[str, str]:
    """From each rare text to a common one that differs by one letter, or by two that changed places."""
    common: dict[str, str] = {}
    for text, _ in counts.most_common():
        for variant in _with_a_letter_less(folded(text)):
            common.setdefault(variant, text)
    found = {}
    for text, count in counts.items():
        right = max(map(common.__getitem__, _with_a_letter_less(folded(text))), key=counts.__getitem__)
        if count <= _RARE * counts[right] and _may_be_a_slip(folded(text), folded(right)):
            found[text] = right
    return found


def longer_forms(counts: Counter[str]) -> dict[str, str]:
    """From each text to one that it merely goes on from, as a maker's name may with "Corporation"."""
    known, found = {folded(text): text for text in counts}, {}
    for form, text in known.items() if len(known) >= _MANY else ():
        words = form.split()
        starts = (" ".join(words[:length]) for length in range(1, len(words)))
        if start := next((each for each in starts if each in known and _WORD.search(each)), None):
            found[text] = known[start]
    return found


def _may_be_a_slip(text: str, right: str) -> bool:
    """Names and codes differ in their first or last letter on purpose: Dolly and Holly, FuseA and FuseP."""
    is_replaced = len(text) == len(right) and sorted(text) != sorted(right)
    return text != right and text[0] == right[0] and not (is_replaced and text[-1] != right[-1])


def _with_a_letter_less(text: str) -> list[str]:
    return [text] + [
        text[:at] + text[at + 1 :] for word in _WORD.finditer(text) for at in range(*word.span())
    ]
