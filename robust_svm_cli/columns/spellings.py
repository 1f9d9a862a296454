"""Telling which texts are the same label, category or column name."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property

from robust_svm_cli.io import numerals

# Longer numbers may differ and still round to the same float.
_MAX_EXACT_DIGITS = 15
_RARE = 0.1  # a slip has at most this share of the right spelling's rows
_TRUTH = {"true": "1.0", "yes": "1.0", "false": "0.0", "no": "0.0"}
_CODE = re.compile(r"[A-Z]{2,5}")


def folded(text: str) -> str:
    """The same for equal numbers, and despite case, spacing, Unicode form or a final full stop."""
    text = " ".join(unicodedata.normalize("NFKC", text).replace("\0", "").casefold().split())
    number = numerals.parse_either(text)
    # NumPy's savetxt writes 1 as 1.000000000000000000e+00.
    if number is not None and ("e" in text or sum(map(str.isdigit, text.rstrip("0"))) <= _MAX_EXACT_DIGITS):
        return repr(number + 0.0)
    return text.removesuffix(".") or text


def folded_label(text: str) -> str:
    """One program writes True and False where another writes 1 and 0."""
    return _TRUTH.get(folded(text)) or folded(text)


def folded_name(name: str) -> str:
    """Programs rewrite the column name `Mean radius` as `mean_radius`, `Mean.radius` or `meanRadius`."""
    return re.sub(r"(?<=[^\W\d])[ _.-]+(?=\w)", "", folded(name))


def usual_spellings(counts: Counter[str], are_labels: bool = False) -> dict[str, str]:
    """Map each rare spelling to the common one, if there is just one. AA and Aa may be two genotypes."""
    groups = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], len(text), text)):
        groups[folded(text)].append(text)
    usual: dict[str, str] = {}
    for first, *others in groups.values():
        is_one = are_labels and numerals.parse_either(first) is not None  # as +1 and 1.0 are
        is_one = is_one or all(
            counts[text] <= max(min(2, counts[first] / 2), _RARE * counts[first]) for text in others
        )
        usual |= {text: first if is_one else text for text in (first, *others)}
    return usual


def in_order(texts: Iterable[str]) -> list[str]:
    """Sorted; by value when all are numbers."""
    numbers = {text: numerals.parse_either(text) for text in texts}
    if None in numbers.values():
        return sorted(numbers)
    return sorted(numbers, key=lambda text: (numbers[text], text))


def are_codes(texts: Collection[str]) -> bool:
    """Whether all are like EU and APAC, among which NA is North America."""
    return bool(texts) and all(_CODE.fullmatch(text) for text in texts) and not {"YES", "TRUE"} & set(texts)


class Vocabulary:
    """Finds known texts by their exact spelling, or else by any spelling that fits only one of them."""

    def __init__(self, known: Sequence[str], fold: Callable[[str], str] = folded) -> None:
        self._fold = fold
        self._exact = {text: index for index, text in enumerate(known)}

    def code(self, text: str, missing: float, unseen: float) -> float:
        found = self.find(text)
        return found if found is not None else missing if numerals.is_missing(text) else unseen

    def find(self, text: str) -> int | None:
        return self._exact[text] if text in self._exact else self._loose.get(self._fold(text))

    @cached_property
    def _loose(self) -> dict[str, int]:
        counts = Counter(keys := list(map(self._fold, self._exact)))
        return {key: index for key, index in zip(keys, self._exact.values(), strict=True) if counts[key] == 1}
