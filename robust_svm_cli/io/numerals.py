"""Numbers as people write them: decimal commas, thousands separators, units and missing cells."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

# Compared in lower case.
MISSING = frozenset(("", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "?", "null", "\\n", "none"))
FLAGS = {"true": 1.0, "false": 0.0}


def _plain(mark: str) -> str:
    return rf"[-+]?(?:[0-9]++(?:[{mark}][0-9]*+)?|[{mark}][0-9]++)(?:[eE][-+]?[0-9]++)?"


def _grouped(mark: str, other: str) -> str:
    return rf"[-+]?[1-9][0-9]{{0,2}}([{other} '])[0-9]{{3}}(?:\1[0-9]{{3}})*+(?:[{mark}][0-9]*+)?"


_PLAIN = {mark: re.compile(_plain(mark)) for mark in ".,"}
_GROUPED = {".": re.compile(_grouped(".", ",")), ",": re.compile(_grouped(",", "."))}
_ACCOUNTANTS_NEGATIVE = re.compile(r"\( ?([\d.,][\d., ']*+)\)|([\d.,][\d., ']*+)-")
_WITH_UNIT = re.compile(
    r"[-+(]?([$€£¥]) ?[-+(]?[\d.,]++[-)]?"
    r"|\([\d.,][\d., ]*+([^\d\s.,+)-][^\d\s)]{0,11})\)"
    r"|[-+]?[\d.,][\d., ]*+([^\d\s.,+-][^\d\s]{0,11})"
)


def is_missing(text: str) -> bool:
    return text.lower() in MISSING


def missing_among(texts: Iterable[str]) -> list[str]:
    longest = max(map(len, MISSING))
    return [text for text in texts if len(text) <= longest and is_missing(text)]


def is_plain(text: str, mark: str) -> bool:
    """Whether the compiled parser reads `text` as it stands."""
    return _PLAIN[mark].fullmatch(text) is not None


def parse(text: str, mark: str = ".") -> float | None:
    """The number that `text` is with this decimal mark, or None."""
    if not text.isascii():
        # Folding a superscript would turn ten squared into 102.
        if any(unicodedata.category(character) == "No" for character in text):
            return None
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    if not _PLAIN[mark].fullmatch(text):
        grouped = _GROUPED[mark].fullmatch(text)
        if grouped is None:
            negative = _ACCOUNTANTS_NEGATIVE.fullmatch(text)
            size = parse((negative[1] or negative[2]).strip(), mark) if negative else None
            return None if size is None else -size
        text = text.replace(grouped[1], "")
    return float(text.replace(mark, "."))


def parse_either(text: str) -> float | None:
    """For questions that do not depend on the decimal mark, such as whether this is a number at all."""
    number = parse(text)
    return parse(text, ",") if number is None else number


def parse_list(text: str) -> list[float] | None:
    """The numbers in `[1, 2]`, or in `[1. 2.]` as NumPy prints it."""
    if text[:1] + text[-1:] != "[]":
        return None
    try:
        return list(map(float, text[1:-1].replace(",", " ").replace("null", "nan").split()))
    except ValueError:
        return None


def is_ambiguous(text: str) -> bool:
    point, comma = parse(text), parse(text, ",")
    return point is not None and comma is not None and point != comma


def evident_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark of most texts that are numbers under only one. One text does not decide for many."""
    votes = unclear = 0
    for text in texts:
        if "." in text or "," in text:
            point, comma = parse(text) is not None, parse(text, ",") is not None
            votes, unclear = votes + point - comma, unclear + (point and comma)
    return None if abs(votes) <= (unclear > 1) else "." if votes > 0 else ","


def shared_unit(counts: Counter[str]) -> str:
    """The unit or currency sign that most cells carry, if there is one."""
    units: Counter[str] = Counter()
    for text, count in counts.items():
        if match := _WITH_UNIT.fullmatch(text.replace("\xa0", " ")):
            units[match[1] or match[2] or match[3]] += count
    return next((unit for unit, count in units.items() if 2 * count > counts.total()), "")


def without_unit(text: str, unit: str) -> str:
    return text.replace(unit, "", 1).strip() or text if unit else text


def spelled(number: float) -> str:
    """A number as a label or a category: whole numbers have no point, and NaN is empty."""
    return "" if math.isnan(number) else repr(number).removesuffix(".0")
