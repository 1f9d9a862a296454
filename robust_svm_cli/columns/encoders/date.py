"""A date is a trend, and a point on the circle of each cycle that the training rows cover."""

import math
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from robust_svm_cli.arrays import Floats
from robust_svm_cli.columns import dates
from robust_svm_cli.columns.cells import Piece
from robust_svm_cli.columns.dates import DAY
from robust_svm_cli.columns.encoders.base import Encoder
from robust_svm_cli.columns.encoders.findings import Findings
from robust_svm_cli.io.table import Texts

if TYPE_CHECKING:
    from robust_svm_cli.columns.profile import Profile

CYCLES = {365.2425 * DAY: "year", 7 * DAY: "week", DAY: "day"}
# A cycle counts if the rows cover this share of it, and sample it at least this many times a round.
_COVERED, _SAMPLES = 0.75, 2


@dataclass(frozen=True)
class Date(Encoder):
    day_first: bool | None  # how 03/04/2020 is read, if training showed that
    trend: bool  # whether the days since 1970 are a feature
    cycles: tuple[float, ...]  # periods in seconds; each gives a sine and a cosine
    zone: str = "UTC"  # as `dates.zone_of` says

    @classmethod
    def fit(cls, profile: Profile, notes: list[str]) -> Self:
        words = profile.some_words(dates.SAMPLE)
        day_first = profile.day_first
        written = dates.all_seconds(words, bool(day_first))
        moments = np.concatenate([written, *(part for part in profile.parts if not isinstance(part, Texts))])
        moments = np.unique(moments[~np.isnan(moments)])
        span, step = np.ptp(moments), np.quantile(np.diff(moments), 0.1) if len(moments) > 1 else math.inf
        # Times are irregular where rows are few, so the time of day need only vary.
        cycles = tuple(
            period
            for period in CYCLES
            if span >= _COVERED * period
            and (len(np.unique(moments % DAY // 3600)) > 2 if period == DAY else _SAMPLES * step < period)
        )
        return cls(profile.name, day_first, True, cycles, profile.pieces()[0].zone)

    def transform(self, piece: Piece, findings: Findings) -> Floats:
        moments = piece.moments(self.day_first)
        if piece.table.is_predicted and {piece.zone, self.zone} == {"offset", "none"}:
            fault = f"has {'a' if piece.zone == 'offset' else 'no'} time zone, unlike the times in training"
            piece.report(~np.isnan(moments), fault, "Write the times as they were in training.")
        angles = [2 * np.pi * (moments % period / period) for period in self.cycles]
        waves = [wave(angle) for angle in angles for wave in (np.sin, np.cos)]
        return np.array([moments / DAY] * self.trend + waves).T

    def describe(self, features: dict[int, float]) -> str:
        if self.trend:
            return dates.written(features.get(0, 0) * DAY)
        waves = [features.get(index, 0) for index in range(2 * len(self.cycles))]
        turns = np.arctan2(waves[::2], waves[1::2]) / (2 * np.pi) % 1
        # The cycles are counted from the start of 1970, a Thursday.
        layouts = {"year": "%B", "week": "%A", "day": "%H:%M"}
        return " ".join(
            time.strftime(layouts[CYCLES[period]], time.gmtime(round(turn * period)))
            for period, turn in zip(self.cycles, turns, strict=True)
        )

    @property
    def feature_names(self) -> list[str]:
        waves = [f"{self.name}: {wave} of {CYCLES[p]}" for p in self.cycles for wave in ("sine", "cosine")]
        return [self.name] * self.trend + waves

    @property
    def unscaled(self) -> list[bool]:
        return [False] * self.trend + [True, True] * len(self.cycles)

    @property
    def is_consistent(self) -> bool:
        return CYCLES.keys() >= set(self.cycles) and bool(self.trend or self.cycles)
