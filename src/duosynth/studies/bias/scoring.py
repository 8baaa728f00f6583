"""Count and score a variant as it streams by."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from duosynth.core.records import Record
from duosynth.evaluation.encoding import encode_tables
from duosynth.evaluation.results import Estimate
from duosynth.evaluation.utility import measure_utility
from duosynth.recipe.model import load_recipe
from duosynth.studies.bias.design import Variant
from duosynth.studies.bias.tables import Source
from duosynth.tables.protection import CROWD

SCORED_ROWS = 200_000
_SCORED_CELLS = 10_000_000


class PeriodCounts(Record):
    period: str
    test: bool
    majority_rows: int
    majority_rare_rows: int
    minority_rows: int
    minority_rare_rows: int


class VariantReport(Record):
    name: str
    about: str
    rows: int
    scored_rows: int
    periods: tuple[PeriodCounts, ...]
    tpr_at_5pct: Estimate | None = None
    """Of LightGBM, trained on the training periods and tested on the others."""
    majority_fpr: Estimate | None = None
    minority_fpr: Estimate | None = None
    fpr_ratio: Estimate | None = None


class Witness:
    """Counts every row that passes, and keeps the first batches, which are a fair sample."""

    def __init__(self, source: Source) -> None:
        self._source, self._table = source, source.model.description
        self._counts = np.zeros((len(source.strata), 2), np.int64)
        self._kept: list[pd.DataFrame] = []

    def watch(self, batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for frame in batches:
            room = min(SCORED_ROWS, _SCORED_CELLS // frame.shape[1]) - self._counts.sum()
            if room > 0:
                self._kept.append(frame.head(room))
            places = self._source.strata.locate(frame, self._table.codec)
            np.add.at(self._counts, (places, self._table.classes.is_rare(frame).astype(int)), 1)
            yield frame

    def report(self, variant: Variant, seed: int) -> VariantReport:
        source, rows = self._source, pd.concat(self._kept, ignore_index=True)
        periods = [
            PeriodCounts(
                period=name,
                test=late,
                majority_rows=sum(majority),
                majority_rare_rows=majority[1],
                minority_rows=sum(minority),
                minority_rare_rows=minority[1],
            )
            for name, late, (majority, minority) in zip(
                source.periods.names,
                source.late.tolist(),
                self._counts.reshape(-1, 2, 2).tolist(),
                strict=True,
            )
        ]
        return VariantReport(
            name=variant.name,
            about=variant.about,
            rows=int(self._counts.sum()),
            scored_rows=len(rows),
            periods=tuple(periods),
            **self._scores(rows, seed),
        )

    def _scores(self, rows: pd.DataFrame, seed: int) -> dict[str, Estimate | None]:
        classes, strata = self._table.classes, self._source.strata
        late = self._source.late[strata.locate(rows, self._table.codec) // 2]
        rare = classes.is_rare(rows)
        if np.bincount(2 * late + rare, minlength=4).min() < CROWD:
            return {}
        rows = rows.drop(columns=list(self._table.codec.invented()))
        rows[classes.target] = rare
        recipe = load_recipe(
            target=classes.target, positive=True, audit={"groups": [str(strata.group)]}
        )
        early, later = (rows[side].reset_index(drop=True) for side in (~late, late))
        utility = measure_utility(
            encode_tables(early, early, later, recipe),
            seed,
            classifiers=["lightgbm"],
            pairings=["real-real"],
        )
        (score,), (rates,) = utility.scores, utility.fairness
        return {
            "tpr_at_5pct": score.tpr_at_5pct,
            "majority_fpr": rates.outside,
            "minority_fpr": rates.inside,
            "fpr_ratio": rates.ratio,
        }
