"""Cut a column into cells, none of which gives away one row's value."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from duosynth.core.archive import State, ensure
from duosynth.core.executor import run_tasks
from duosynth.engines.trees.far_codes import FarCodes
from duosynth.engines.trees.rounding import (
    DECADES,
    are_round_shares,
    learn_round_shares,
    round_within,
    two_digit_shares,
)
from duosynth.engines.trees.shapes import PIECES, draw_within, even_shapes, learn_shapes
from duosynth.engines.trees.voids import Voids
from duosynth.tables.matrix import MAX_LEVELS, Codes, Field, Floats, Matrix
from duosynth.tables.protection import (
    CROWD,
    FREQUENT,
    FREQUENT_IN_A_LIST,
    crowd_around,
    is_closed_list,
    is_crowd,
)

Bytes = NDArray[np.uint8]

_MAX_ATOMS = 75
_VOIDS_BEFORE_ATOMS = 50
_CROWDS_IN_A_LONG_LIST = 2
_MAX_SPIKES = 2_000
_QUANTILES = 64
_CELL_ROWS = 12
_MOST_GAPS = 4
_TAIL_CUTS = 8


@dataclass(frozen=True)
class Shared:
    """What the whole table, every class together, makes safe to say of one column."""

    frequent: Floats
    average: float
    far: FarCodes = FarCodes()  # noqa: RUF009 - it is frozen

    @classmethod
    def learn(cls, values: Floats, owners: Codes) -> Self:
        values, _, _ = _one_per_person(values, np.ones(len(values)), owners)
        distinct, people = np.unique(values, return_counts=True)
        frequent = people >= (FREQUENT_IN_A_LIST if is_closed_list(people) else FREQUENT)
        average = float(np.sum(values / max(len(values), 1)))
        return cls(distinct[frequent], average, FarCodes.find(distinct, frequent))


@dataclass(frozen=True)
class Cells:
    """Ordered intervals, of which those with no width are atoms: values drawn exactly.

    The code after the last cell means missing.
    """

    low: Floats
    high: Floats
    score: Floats
    """Each cell's middle rank, as a standard normal deviate."""
    spikes: Floats
    """Frequent values that lie within intervals, in order."""
    spike_ends: Floats
    """A spike's cell number, plus the share of that cell which it and the earlier spikes hold."""
    shapes: Floats
    round_shares: Floats

    @classmethod
    def learn(
        cls, values: Floats, weights: Floats, owners: Codes, field: Field, shared: Shared
    ) -> Self:
        heaviest = weights.max(initial=0)
        values, weights, owners = _one_per_person(values, weights, owners)
        # A light, lent row is only part of a person, or a few would dress one's value as a crowd's.
        people = np.minimum(weights / heaviest, 1)
        votes = np.isin(values, shared.frequent) * people
        # Which of a long list's values just reach a crowd would tell who is in the class.
        votes /= _CROWDS_IN_A_LONG_LIST if len(shared.frequent) > _MAX_ATOMS else 1
        votes[np.isin(values, shared.far.codes)] = np.inf  # kept as a category is
        if field.levels is not None:
            low = high = np.arange(field.levels, dtype=float)
        elif is_crowd(owners):
            low, high = _intervals(values, weights, owners, field.step, votes)
        else:
            low = high = np.array([] if field.nullable else [shared.average])
        codes = _encode(values, low, high)
        mass = np.bincount(codes, weights, len(low))[: len(low)]
        rank = (mass.cumsum() - mass / 2 + 0.5) / (mass.sum() + 1)
        smooth = ~np.isin(values, low[low == high])
        spikes = _atoms(values[smooth], votes[smooth], _MAX_SPIKES)
        spiked = np.isin(values, spikes)
        held = np.bincount(np.searchsorted(spikes, values[spiked]), weights[spiked], len(spikes))
        homes = _encode(spikes, low, high)
        shares = (held / mass[homes]).cumsum()
        before = np.append(0, shares)[np.searchsorted(homes, homes)]
        ends = homes + (shares - before).clip(max=1 - 1e-9)
        plain = _one_per_cell(np.flatnonzero(smooth & ~spiked), codes, owners)
        shapes = learn_shapes(values[plain], people[plain], codes[plain].astype(np.intp), low, high)
        round_shares = learn_round_shares(values[plain], people[plain], field.step)
        return cls(low, high, ndtri(rank), spikes, ends, shapes, round_shares)

    def arrays(self) -> dict[str, Floats]:
        return vars(self).copy()

    @classmethod
    def checked(cls, state: State) -> Self:
        low, spikes = (state.array(name, np.float64, None) for name in ("low", "spikes"))
        ensure(len(low) <= MAX_LEVELS, "a column has too many cells")
        high, score = (state.array(name, np.float64, len(low)) for name in ("high", "score"))
        ends = state.array("spike_ends", np.float64, len(spikes))
        if "round_share" in state.arrays:  # format 1
            shapes = even_shapes(low, high)
            shares = two_digit_shares(state.array("round_share", np.float64, 1).item())
        else:
            shapes = state.array("shapes", np.float64, len(low), PIECES + 1)
            shares = state.array("round_shares", np.float64, DECADES, None)
        ensure(((low <= shapes.T) & (high >= shapes.T)).all(), "a cell's shape lies outside it")
        ensure(are_round_shares(shares), "a column's shares of round numbers are broken")
        return cls(low, high, score, spikes, ends, shapes, shares)

    @property
    def missing(self) -> int:
        return len(self.low)

    def islands(self) -> Codes:
        """For each cell, a number that rises wherever two intervals face each other over a void."""
        smooth = self.low < self.high
        parted = smooth[:-1] & smooth[1:] & (self.high[:-1] < self.low[1:])
        return np.append(0, parted.cumsum())[: len(smooth)]

    def encode(self, values: Floats) -> Bytes:
        return _encode(values, self.low, self.high)

    def draw(self, codes: Bytes, step: float | None, rng: np.random.Generator) -> Floats:
        """A value from each cell; NaN for any later code."""
        at = np.minimum(codes, self.missing)
        values = np.append(self.low, np.nan)[at]
        smooth = np.flatnonzero(np.append(self.high > self.low, False)[at])
        at = at[smooth].astype(np.intp)
        drawn = draw_within(self.shapes, at, rng)
        if step is not None:
            drawn = round_within(drawn, self.low[at], self.high[at], step, self.round_shares, rng)
        if len(self.spikes):
            nearest = np.searchsorted(self.spike_ends, at + rng.random(len(at)), "right")
            hit = np.append(self.spike_ends, np.inf)[nearest] < at + 1.0
            drawn[hit] = self.spikes[nearest[hit]]
        values[smooth] = drawn
        return values


def learn_cells(table: Matrix, weights: Floats, shared: list[Shared]) -> list[Cells]:
    """For each column, from the first rows: as many as there are `weights`."""
    values, owners = table.values[: len(weights)], table.people()[: len(weights)]

    def learn(column: int) -> Cells:
        line = np.ascontiguousarray(values[:, column])
        return Cells.learn(line, weights, owners, table.fields[column], shared[column])

    return list(run_tasks(learn, range(len(shared)), local=True))


def encode_rows(cells: list[Cells], values: Floats) -> Bytes:
    """`values` has a column for each of `cells`, and the result a line."""
    columns = zip(cells, values.T, strict=True)
    return np.array(list(run_tasks(lambda column: Cells.encode(*column), columns, local=True)))


def _one_per_person(values: Floats, weights: Floats, owners: Codes) -> tuple[Floats, Floats, Codes]:
    """The known values in order, with one person's repeats of a value merged into one entry."""
    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        return values[known], weights[known], owners[known]
    order = known[np.argsort(values[known])]
    # One key of the value's rank and the owner sorts several times faster than `lexsort`.
    ranks = np.append(0, values[order[1:]] != values[order[:-1]]).cumsum()
    order = order[np.argsort(ranks * (owners.max() + 1) + owners[order], kind="stable")]
    values, owners = values[order], owners[order]
    starts = np.flatnonzero(np.r_[True, (values[1:] != values[:-1]) | (owners[1:] != owners[:-1])])
    return values[starts], np.add.reduceat(weights[order], starts), owners[starts]


def _one_per_cell(rows: Codes, codes: Bytes, owners: Codes) -> Codes:
    """Of these rows, only the middle one of those that a person has in the same cell."""
    keys = owners[rows] * 256 + codes[rows]
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return np.sort(rows[order[starts + np.diff(starts, append=len(rows)) // 2]])


def _encode(values: Floats, low: Floats, high: Floats) -> Bytes:
    atoms, spans = np.flatnonzero(low == high), np.flatnonzero(low < high)
    codes = np.zeros(len(values), np.intp)
    if len(spans):
        codes = _nearest(spans, values, low, high)
    if len(atoms):
        nearest = _nearest(atoms, values, low, high)
        codes = np.where(low[nearest] == values, nearest, codes) if len(spans) else nearest
    return np.where(np.isnan(values), len(low), codes).astype(np.uint8)


def _nearest(cells: Codes, values: Floats, low: Floats, high: Floats) -> Codes:
    return cells[np.searchsorted(high[cells[:-1]] / 2 + low[cells[1:]] / 2, values)]


def _intervals(
    values: Floats, weights: Floats, owners: Codes, step: float | None, votes: Floats
) -> tuple[Floats, Floats]:
    atoms = _atoms(values, votes, _MAX_ATOMS)
    # An atom takes up to two codes, and a void one. An atom that yields becomes a spike.
    cramped = len(atoms) > _MAX_ATOMS - _VOIDS_BEFORE_ATOMS // 2
    if cramped and (wanted := len(Voids.find(values, owners, _VOIDS_BEFORE_ATOMS))):
        atoms = _atoms(values, votes, _MAX_ATOMS - (wanted + 1) // 2)
    others = ~np.isin(values, atoms)
    if not is_crowd(owners[others]):
        return atoms, atoms
    knots = _knots(
        values[others], weights[others], owners[others], max(_QUANTILES * others.mean(), 8)
    )
    room = min(2 * (_MAX_ATOMS - len(atoms)), _MAX_ATOMS)
    voids = Voids.find(values[others], owners[others], room)
    knots, half = voids.among(knots), 0.0
    if step is not None and np.abs(knots).max() < step * 2**50:
        # Edges halfway between grid points give each point in a cell an equal share.
        half = step / 2
        first = np.round(knots[0] / step) * step - half
        knots = np.unique(np.append(np.round(knots[1:] / step) * step + half, first))
    if len(knots) == 1:
        return np.union1d(atoms, knots), np.union1d(atoms, knots)
    inner = atoms[(atoms >= knots[0]) & (atoms <= knots[-1])]
    edges = np.unique(np.concatenate([knots, inner - half, inner + half]))
    low, high = edges[:-1], edges[1:]
    around_atom = np.searchsorted(inner, low, "right") < np.searchsorted(inner, high)
    kept = ~around_atom & (high - low > half) & ~voids.hold(low / 2 + high / 2)
    low, high = np.append(atoms, low[kept]), np.append(atoms, high[kept])
    order = np.lexsort((high, low))
    return low[order], high[order]


def _atoms(values: Floats, votes: Floats, most: int) -> Floats:
    distinct, which = np.unique(values, return_inverse=True)
    counts = np.bincount(which, votes)
    commonest = np.argsort(-counts, kind="stable")[:most]
    return np.sort(distinct[commonest[counts[commonest] >= CROWD]])


def _knots(values: Floats, weights: Floats, owners: Codes, quantiles: float) -> Floats:
    """Averages of neighbouring people, at even steps of weight and closer in the tails."""
    groups = len(values) // CROWD
    starts = np.arange(groups) * len(values) // groups
    sizes = np.diff(starts, append=len(values))
    means = np.add.reduceat(values / np.repeat(sizes, sizes), starts)
    mass = np.add.reduceat(weights, starts).cumsum()
    cuts = int(np.clip(mass[-1] / _CELL_ROWS, 1, quantiles))
    even = np.searchsorted(mass, np.arange(1, cuts) / cuts * mass[-1])
    tail = np.geomspace(1, max(groups / cuts / 2, 1), _TAIL_CUTS).astype(int)
    picks = np.concatenate([[0, groups - 1], even, tail, groups - 1 - tail, _gap_ends(means)])
    picks = np.unique(picks.clip(0, groups - 1))
    for group in picks:
        if len(set(owners[starts[group] :][: sizes[group]].tolist())) < CROWD:
            crowd = values[crowd_around(starts[group] + sizes[group] // 2, owners)]
            means[group] = (crowd / len(crowd)).sum()
    return np.unique(means[picks])


def _gap_ends(means: Floats) -> Codes:
    """Both sides of the widest sparse stretches, which a cell would otherwise fill."""
    steps = np.diff(means)
    around = sum(np.roll(steps, shift) for shift in (-3, -2, 2, 3))
    gaps = np.flatnonzero(steps > 5 * around)
    widest = gaps[np.argsort(-steps[gaps], kind="stable")[:_MOST_GAPS]]
    return np.append(widest, widest + 1)
