"""Dates and times as people write them, as seconds since 1970. A time zone is turned into UTC."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np

from robust_svm_cli.arrays import Floats

DAY = 86_400.0
# This many distinct dates show a column's order of day and month, and its cycles.
SAMPLE = 5_000
# Patterns are compiled on first use, since every prediction imports this module.
_PLAIN_ISO_LINES = r"(?a)(?:(?:\d{4}-\d\d-\d\d(?:[ T]\d\d:[\d:.]++)?+)?+\n)*+"
_EPOCH = datetime(1970, 1, 1)
_CLOCK = (
    r"(?i)(?:^|[ T,]+)(2[0-4]|[01]?\d|^\d{2,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)? ?"
    r"(?:Z|UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?$"
)
_DECORATION = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b"
_PART = r"\d+|[^\W\d]+|[^-/., ]"
_WITH_MONTH_NAMES = ["%b %d %Y", "%d %b %Y", "%Y %b %d", "%d %b %y", "%b %d %y", "%b %Y", "%Y %b"]
_WITH_MONTH_NAMES += [layout.replace("%b", "%B") for layout in _WITH_MONTH_NAMES]
_YEAR_AND_MONTH = r"(19|20)\d\d-\d\d"
_DAY_AND_MONTH = r"(?<![\d:./-])\d\d?[-/.]\d\d?[-/.]\d+"
_QUARTER = r"(\d{4})[ -]?Q([1-4])"
_LONGEST = 64
_ZONE = r"(?i)\d:\d\d[\d:.]* ?(?:[ap]\.?m\.?)? ?((?:Z|UTC|GMT)?(?:[-+](\d\d):?(\d\d)?)?)$"
# More dates than this show their order by being evenly spaced, within this factor.
_FEW_DATES, _EVEN = 5, 2.5
# A spreadsheet's time past 24 hours, as .ods files write it.
_ISO_DURATION = r"PT(\d+)H(\d+)M(\d+(?:\.\d+)?)S"


def all_seconds(texts: list[str], day_first: bool) -> Floats:
    """NaN for a text that is no date."""
    lines = ("\n".join(texts) + "\n").replace("+00:00\n", "\n").replace("Z\n", "\n")
    if re.fullmatch(_PLAIN_ISO_LINES, lines) and len(plain := lines.splitlines()) == len(texts):
        with suppress(ValueError):
            return (np.array(plain, "datetime64[us]") - np.datetime64(_EPOCH)) / np.timedelta64(1, "s")
    return np.array([seconds(text, day_first) for text in texts], float)


def seconds(text: str, day_first: bool) -> float | None:
    """None if `text` is no date. A time alone, which may pass 24:00, counts from the start of 1970."""
    if text[4:5] == "-":
        try:
            moment = datetime.fromisoformat(text)
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        except ValueError:
            pass
    if len(text) > _LONGEST:
        return None
    if text[:2] == "PT" and (span := re.fullmatch(_ISO_DURATION, text)):
        return 60 * (60 * int(span[1]) + int(span[2])) + float(span[3])
    if (clock := re.search(_CLOCK, text)) is None:
        return _midnight(text, day_first)
    start = _midnight(text[: clock.start()], day_first) if clock.start() else 0.0
    hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups("0")
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half in "pP")
    zone = (60 * int(zone_hours) + int(zone_minutes)) * (-1 if sign == "-" else 1)
    return None if start is None else start + 60 * (60 * hours + int(minute) - zone) + float(second)


def is_date(text: str) -> bool:
    return seconds(text, False) is not None or seconds(text, True) is not None


def is_ambiguous(text: str) -> bool:
    readings = {seconds(text, False), seconds(text, True)}
    return len(readings) > 1 and None not in readings


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """In a column with dates such as 03/04/2020. None if nothing shows it."""
    days = {match[0] for match in map(re.compile(_DAY_AND_MONTH).search, texts) if match}
    month_first, day_first = (
        np.array([seconds(day, first) for day in days], float) for first in (False, True)
    )
    votes, unclear = np.isnan(month_first).sum() - np.isnan(day_first).sum(), abs(month_first - day_first) > 0
    if abs(votes) > (unclear.sum() > _FEW_DATES):  # one date does not decide for many
        return bool(votes > 0)
    if any("." in day for day in days):
        return True
    if unclear.sum() <= _FEW_DATES:
        return None
    # The first of each month would be twelve days in January, and then nothing for a year.
    steps = [np.diff(np.unique(each[~np.isnan(each)])) for each in (month_first, day_first)]
    by_month, by_day = (bool(each.max() < _EVEN * each.min()) for each in steps)
    return None if by_month == by_day else by_day


def zone_of(texts: Iterable[str]) -> str:
    """Whether times of day have an "offset" from UTC, are in "UTC" (or are none), or say "none" of that."""
    clocks = [clock for clock in map(re.compile(_ZONE).search, texts) if clock]
    if any(int(clock[2] or 0) or int(clock[3] or 0) for clock in clocks):
        return "offset"
    return "UTC" if all(clock[1] for clock in clocks) else "none"


def written(moment: float) -> str:
    with suppress(OverflowError):
        text = str(_EPOCH + timedelta(seconds=round(moment)))
        return text.removesuffix(" 00:00:00").removeprefix("1970-01-01 ")
    return f"{moment:g} s"


@lru_cache(2**16)
def _midnight(text: str, day_first: bool) -> float | None:
    if quarter := re.fullmatch(_QUARTER, text):
        text = f"{quarter[1]}-{3 * int(quarter[2]) - 2:02}"
    parts = re.findall(_PART, re.sub(_DECORATION, "", text))
    if not 2 <= len(parts) <= 3:
        return None
    if re.fullmatch(_YEAR_AND_MONTH, text):
        layouts = ["%Y %m"]
    elif all(map(str.isdecimal, parts)):
        order = "%d %m" if day_first else "%m %d"
        layouts = [] if " " in text.strip() else ["%Y %m %d", f"{order} %Y", f"{order} %y"]
    else:
        layouts = _WITH_MONTH_NAMES
    for layout in layouts:
        with suppress(ValueError):
            return (datetime.strptime(" ".join(parts), layout) - _EPOCH).total_seconds()
    return None
