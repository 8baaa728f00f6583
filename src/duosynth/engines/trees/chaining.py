"""Plan a chain for one lesson, and fit its links."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from duosynth.core.executor import run_tasks
from duosynth.core.progress import collected
from duosynth.core.seeds import derive, stream
from duosynth.engines.base import FitContext
from duosynth.engines.trees.balance import groups_of
from duosynth.engines.trees.bans import states_of
from duosynth.engines.trees.cells import Bytes, Shared, encode_rows, learn_cells
from duosynth.engines.trees.chain import Chain, features_of
from duosynth.engines.trees.details import People, Roll
from duosynth.engines.trees.echoes import Echoes, find_echoes
from duosynth.engines.trees.far_codes import with_kindred_codes_merged
from duosynth.engines.trees.growing import Effort
from duosynth.engines.trees.guide import basis
from duosynth.engines.trees.lessons import Lesson
from duosynth.engines.trees.link import LinkTask, fit_link
from duosynth.engines.trees.planning import SCANT_ROWS, choose_order, choose_parents
from duosynth.engines.trees.segments import find_segments
from duosynth.engines.trees.settings import TreesSettings
from duosynth.tables.matrix import Field, Floats, Matrix, unordered_fields

_TRUING_ROWS = 4_096
_BANDS = 8
_REFIT_FROM_ROWS = 1_000
_REFIT_UP_TO_CELLS = 600_000


class ChainFitter:
    def __init__(self, lesson: Lesson, shared: list[Shared], seed: int) -> None:
        table = with_kindred_codes_merged(lesson.table, [each.far for each in shared])
        own = len(lesson.weights)
        self._table, self._own, self._seed = table, own, seed
        self._members, self._least_gain = lesson.members, lesson.least_gain
        self._weights = np.pad(lesson.weights, (0, len(table) - own), constant_values=1)
        self._values = np.asfortranarray(table.values)
        self._owners = np.unique(table.people(), return_inverse=True)[1]
        self._head_count = len(np.unique(self._owners[:own]))
        self._cells = learn_cells(replace(table, owners=self._owners), lesson.weights, shared)
        self._codes = encode_rows(self._cells, self._values)
        self._unordered = np.isin(range(len(table.fields)), unordered_fields(table.fields))
        self._whole = Roll(slice(None), self._weights, self._owners, own)
        self._member = np.pad(lesson.member, (0, len(table) - own))
        self._people = People(self._whole, table, stream(seed, "people"))
        details = self._people.details(self._codes)
        self._order = choose_order(self._values[:own], lesson.members, details)
        self._parents = choose_parents(
            self._order, self._codes[:, :own], self._cells, self._unordered, stream(seed, "parents")
        )
        self._echoes: dict[int, Echoes] = {}
        self._echoed: dict[int, Bytes] = {}
        self._find_echoes()
        self._add_segments()
        self._rolls = self._choose_rolls()

    def fit(self, settings: TreesSettings, context: FitContext) -> Chain:
        fitted = run_tasks(fit_link, self._tasks_last_first(self._effort(settings)))
        links = collected(f"Fitting {context.name}", fitted, len(self._order))[::-1]
        chain = Chain(self._table.fields, self._order, self._parents, links)
        # A larger class drifts too little for a trial batch to measure.
        return self._trued(chain) if self._members < SCANT_ROWS else chain

    def _trued(self, chain: Chain) -> Chain:
        masses = [self._masses(column) for column in range(len(self._order))]
        return chain.trued(masses, _TRUING_ROWS, stream(self._seed, "shares"))

    def _masses(self, column: int) -> Floats:
        roll = self._rolls[column]
        outcomes = self._outcomes(column)[roll.rows]
        return np.bincount(outcomes[: roll.own], roll.weights[: roll.own]).astype(float)

    def _choose_rolls(self) -> list[Roll]:
        """For each column: a detail learns from people, and any other from every row."""
        rolls = [self._whole] * len(self._order)
        if details := self._people.details(self._codes):  # a segment may be one too
            seen = self._order[: max(map(self._order.index, details)) + 1]
            cells = features_of(self._codes, self._echoed, seen)
            bands = [groups_of(self._cells[at], self._codes[at], _BANDS) for at in seen]
            # Members must keep their share beside lent rows, or their marks would fade.
            people = self._people.roll(np.vstack([cells, *bands, self._member]))
            for column in details:
                rolls[column] = people
        return rolls

    def _outcomes(self, column: int) -> Bytes:
        if (echoed := self._echoed.get(column)) is None:
            return self._codes[column]
        return np.where(echoed, self._cells[column].missing + echoed, self._codes[column])

    def _find_echoes(self) -> None:
        numbers = {i for i, field in enumerate(self._table.fields) if field.levels is None}
        values, owners = self._values[: self._own], self._owners[: self._own]
        for column, parents in zip(self._order, self._parents, strict=True):
            if column in numbers and (cells := self._cells[column]).missing:
                candidates = [parent for parent in parents if parent in numbers]
                if echoes := find_echoes(values, owners, column, candidates, cells):
                    self._echoes[column] = echoes
                    self._echoed[column] = echoes.encode(self._values, column, cells)

    def _add_segments(self) -> None:
        # A multiple of an earlier column is held in place already.
        scaled = {column for column, echoes in self._echoes.items() if echoes.scaled is not None}
        loose = [column for column in range(len(self._cells)) if column not in scaled]
        cells = [self._cells[column] for column in loose]
        seed = derive(self._seed, "segments")
        segments = find_segments(self._codes[loose], cells, self._own, self._head_count, seed)
        if segments is None:
            return
        column, field = len(self._order), Field(name="segment", levels=int(segments.max()) + 1)
        hidden = Matrix((field,), segments[:, None].astype(float), self._owners)
        self._cells += learn_cells(hidden, self._weights[: self._own], [Shared(np.empty(0), 0)])
        self._codes = np.vstack([self._codes, segments.astype(np.uint8)])
        self._unordered = np.append(self._unordered, True)
        self._order = [column, *self._order]
        self._parents = [[], *([column, *parents] for parents in self._parents)]

    def _effort(self, settings: TreesSettings) -> Effort:
        # Segments are small groups of people, which a split must do more to earn.
        segmented = len(self._order) > len(self._table.fields)
        # Refitted, a small class would leak more, and a large table take long for little.
        rows, cells = self._weights[: self._own].sum(), self._own * len(self._codes)
        refit = rows >= _REFIT_FROM_ROWS and cells <= _REFIT_UP_TO_CELLS
        least_gain = max(self._least_gain, 4 if segmented else 1)
        tight = min(self._members, self._head_count) >= SCANT_ROWS
        return Effort(settings, least_gain, refit=bool(refit), tight=tight)

    def _tasks_last_first(self, effort: Effort) -> Iterator[LinkTask]:
        """The last columns take longest; starting with them keeps every core busy to the end."""
        columns = zip(self._cells, self._codes[:, : self._own], self._unordered, strict=True)
        bases = [basis(cells, codes, unordered=unordered) for cells, codes, unordered in columns]
        states = list(map(states_of, self._cells))
        for column, parents in reversed(list(zip(self._order, self._parents, strict=True))):
            roll = self._rolls[column]
            yield LinkTask(
                cells=self._cells[column],
                echoes=self._echoes.get(column, Echoes()),
                outcomes=self._outcomes(column)[roll.rows],
                features=features_of(self._codes, self._echoed, parents)[:, roll.rows],
                unordered=np.flatnonzero(self._unordered[parents]).tolist(),
                bases=[bases[parent] for parent in parents],
                states=[states[parent] for parent in parents],
                ordered=not self._unordered[column],
                weights=roll.weights,
                owners=roll.owners,
                own=roll.own,
                effort=effort,
                seed=derive(self._seed, "column", column),
            )
