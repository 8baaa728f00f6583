"""Compiled code that grows one boosted tree, best leaf first, from histograms of byte codes.

It is one file because Numba's cache would miss a change to a function in another. It uses plain
loops because array expressions take far longer to compile.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from duosynth.engines.trees.cells import Bytes
from duosynth.engines.trees.ensemble import Indices, Singles, Words
from duosynth.tables.matrix import Floats

Tallies = NDArray[np.int64]
"""Gradient, curvature and row count as the fields of one integer, so one sum adds all three."""
Pairs = NDArray[np.int64]

UNUSED, ORDERED, FEW_LEVELS, MANY_LEVELS = range(4)
"""The kinds of feature. Of few levels, a split parts one from the rest; of many, any set."""
MOST_ROWS = 2**19

_BITS = 21
_FIELD = 2**_BITS - 1
_ROOM = _FIELD - MOST_ROWS  # each row may be rounded up by one
_LONGEST_STEP = 4.0
_FORCED_SHARE = 1 / 8
_RANKS = 32
_RANKED_ROWS = 10
_CHANCE_GAIN = 0.6  # for each level: sorting pure noise into two sets gains about 2 / pi

_inner = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


class Limits(NamedTuple):
    leaves: int
    leaf_rows: float
    """A row lighter than 1 counts as its weight."""
    l2: float
    least_gain: float
    """Of a split, as a chi-square."""
    rate: float
    root: int = -1
    """A feature that the first split must use, whatever it gains."""


class Pupils(NamedTuple):
    """The `fitted` rows that trees learn from, then the held-out ones."""

    codes: Bytes
    """A line for each row."""
    signs: Floats
    """1 for yes and -1 for no."""
    weights: Floats
    doubts: Floats
    """The odds against each row's answer, which every tree updates."""
    fitted: int


class Tree(NamedTuple):
    """Laid out as in an `Ensemble`."""

    feature: NDArray[np.uint16]
    threshold: Indices
    left_leaves: Words
    goes_right: Bytes
    """For each split, a flag for each code."""
    leaves: Singles


class _Scale(NamedTuple):
    """In the units of tallies."""

    gradient: float
    row: float
    l2: float
    leaf_rows: float


@numba.njit(nogil=True, cache=True, error_model="numpy")
def grow(pupils: Pupils, kinds: Bytes, bounds: Words, limits: Limits) -> Tree:
    """The next tree, which is also added to the pupils' odds. It may have no split.

    Feature `f` has the bins from `bounds[f]` up to `bounds[f + 1]`. Each leaf's rows are a span of
    `order`, and so are those on the left of each split.
    """
    (tallies, scale), most = _tally(pupils, limits), limits.leaves
    order = np.empty(len(tallies), np.uint32)
    for row in range(len(order)):
        order[row] = row
    histograms, gains = np.empty((most, np.int64(bounds[-1])), np.int64), np.empty(most)
    spans, lefts = np.empty((most, 2), np.int64), np.empty((most, 2), np.int64)
    cuts, tree = np.empty((most, 2), np.int64), _room_for(most)
    spans[0, 0], spans[0, 1] = 0, len(order)
    _fill(histograms[0], order, pupils.codes, tallies, bounds)
    if limits.root < 0:
        gains[0] = _best_split(histograms[0], kinds, bounds, scale, cuts[0])
    else:
        gains[0] = _forced_split(histograms[0], limits.root, kinds, bounds, scale, cuts[0])
    splits = 0
    for new in range(1, most):
        leaf = _highest(gains[:new])
        if gains[leaf] <= limits.least_gain * scale.gradient:
            break
        feature, cut, right = cuts[leaf, 0], cuts[leaf, 1], tree.goes_right[splits]
        bins = histograms[leaf][bounds[feature] : bounds[feature + 1]]
        _mark(right, bins, kinds[feature], cut, scale)
        start, end = spans[leaf, 0], spans[leaf, 1]
        middle = start + _partition(order[start:end], pupils.codes, feature, right)
        tree.feature[splits], tree.threshold[splits] = feature, cut
        lefts[splits, 0], lefts[splits, 1], splits = start, middle, new
        # The smaller side becomes the new leaf. Only it is counted; the other is what remains.
        edge = np.int64(middle - start > end - middle)
        spans[new, edge], spans[new, 1 - edge] = spans[leaf, edge], middle
        spans[leaf, edge] = middle
        _fill(histograms[new], order[spans[new, 0] : spans[new, 1]], pupils.codes, tallies, bounds)
        _subtract(histograms[leaf], histograms[new])
        for side in (leaf, new):
            gains[side] = _best_split(histograms[side], kinds, bounds, scale, cuts[side])
    for leaf in range(splits + 1 if splits else 0):
        step = limits.rate * _step(histograms[leaf][: bounds[1]], scale)
        _place(tree, step, spans[leaf, 0], spans[: splits + 1], lefts[:splits])
        _advance(pupils, order[spans[leaf, 0] : spans[leaf, 1]], step)
    return _trimmed(tree, splits)


@_inner
def _tally(pupils: Pupils, limits: Limits) -> tuple[Tallies, _Scale]:
    """Each row's, as fine as the fields' width allows. A held-out row's is 0."""
    tallies, misses = np.empty(len(pupils.signs), np.int64), np.empty(pupils.fitted)
    total = 1.0
    for row in range(pupils.fitted):
        misses[row] = 1 - 1 / (1 + pupils.doubts[row])
        total += misses[row] * pupils.weights[row]
    unit, whole_row = _ROOM / total, float(_ROOM // pupils.fitted)
    for row in range(pupils.fitted):
        # Without a dither, rows of equal odds would all round the same way.
        dither = (row * 40_503 & 65_535) / 65_536
        size = misses[row] * pupils.weights[row] * unit
        gradient = np.int64(size + dither) * np.int64(pupils.signs[row])
        curvature = np.int64(size * (1 - misses[row]) + dither)
        count = np.int64(min(pupils.weights[row], 1.0) * whole_row)
        tallies[row] = (gradient << 2 * _BITS) + (curvature << _BITS) + count
    for row in range(pupils.fitted, len(tallies)):
        tallies[row] = 0
    return tallies, _Scale(unit, whole_row, limits.l2 * unit, limits.leaf_rows * whole_row)


@_inner
def _unpack(tally: int) -> tuple[float, float, float]:
    return float(tally >> 2 * _BITS), float(tally >> _BITS & _FIELD), float(tally & _FIELD)


@_inner
def _total(bins: Tallies) -> int:
    total = 0
    for at in range(len(bins)):
        total += bins[at]
    return total


@_inner
def _fill(histogram: Tallies, rows: Words, codes: Bytes, tallies: Tallies, bounds: Words) -> None:
    for at in range(len(histogram)):
        histogram[at] = 0
    for at in range(len(rows)):
        row = rows[at]
        tally = tallies[row]
        if tally != 0:
            for feature in range(codes.shape[1]):
                histogram[np.uint64(bounds[feature] + codes[row, feature])] += tally


@_inner
def _subtract(histogram: Tallies, part: Tallies) -> None:
    for at in range(len(histogram)):
        histogram[at] -= part[at]


@_inner
def _highest(gains: Floats) -> int:
    best = 0
    for at in range(len(gains)):
        best = at if gains[at] > gains[best] else best
    return best


@_inner
def _best_split(
    histogram: Tallies, kinds: Bytes, bounds: Words, scale: _Scale, found: Pairs
) -> float:
    """Its gain. Its feature and cut go into `found`."""
    total, best = _total(histogram[: bounds[1]]), 0.0
    gradient, curvature, count = _unpack(total)
    for feature in range(len(kinds) if count >= 2 * scale.leaf_rows else 0):
        bins, by_chance = histogram[bounds[feature] : bounds[feature + 1]], 0.0
        if kinds[feature] == MANY_LEVELS:
            _, bins, by_chance = _rank(bins, scale)
        if kinds[feature] != UNUSED:
            fit, cut = _best_cut(bins, total, kinds[feature] != FEW_LEVELS, scale)
            if fit - by_chance > best:
                best, found[0], found[1] = fit - by_chance, feature, cut
    return best - gradient**2 / (curvature + scale.l2)


@_inner
def _forced_split(
    histogram: Tallies, feature: int, kinds: Bytes, bounds: Words, scale: _Scale, found: Pairs
) -> float:
    """As `_best_split`, but on this feature and far from its ends. It gains all, if it exists."""
    bins = histogram[bounds[feature] : bounds[feature + 1]]
    if kinds[feature] == MANY_LEVELS:
        bins = _rank(bins, scale)[1]
    total = _total(bins)
    least = max(_unpack(total)[2] * _FORCED_SHARE, scale.leaf_rows)
    even = _Scale(scale.gradient, scale.row, scale.l2, least)
    fit, cut = _best_cut(bins, total, kinds[feature] != FEW_LEVELS, even)
    found[0], found[1] = feature, cut
    return np.inf if fit > 0 else 0.0


@_inner
def _best_cut(bins: Tallies, total: int, running: bool, scale: _Scale) -> tuple[float, int]:
    """The left side is the bins up to the cut if `running`, and otherwise the cut's bin alone."""
    best, cut, left = 0.0, 0, 0
    for at in range(len(bins)):
        left = left * running + bins[at]
        left_gradient, left_curvature, left_count = _unpack(left)
        right_gradient, right_curvature, right_count = _unpack(total - left)
        left_curvature, right_curvature = left_curvature + scale.l2, right_curvature + scale.l2
        # The sum of gradient² / curvature over both sides, as a fraction: dividing is slow.
        above = left_gradient**2 * right_curvature + right_gradient**2 * left_curvature
        below = left_curvature * right_curvature
        if above > best * below and min(left_count, right_count) >= scale.leaf_rows:
            best, cut = above / below, at
    return best, cut


@_inner
def _rank(bins: Tallies, scale: _Scale) -> tuple[Bytes, Tallies, float]:
    """Each level's rank by how far it leans, the ranks' bins, and what ranking gains by chance.

    Rare levels take the middle rank.
    """
    ranks, ranked = np.empty(len(bins), np.uint8), np.empty(_RANKS, np.int64)
    for at in range(_RANKS):
        ranked[at] = 0
    usual, levels = _step(bins, scale), 0
    for at in range(len(bins)):
        gradient, curvature, count = _unpack(bins[at])
        common = count >= _RANKED_ROWS * scale.row
        lean = common * (gradient - usual * curvature) / (curvature + scale.l2)
        ranks[at] = np.uint8(_RANKS / 2 * (1 + lean / (abs(lean) + 0.3)))
        ranked[ranks[at]] += bins[at]
        levels += common
    return ranks, ranked, levels * _CHANCE_GAIN * scale.gradient


@_inner
def _mark(right: Bytes, bins: Tallies, kind: int, cut: int, scale: _Scale) -> None:
    """Flag the codes that go right."""
    for code in range(256):
        right[code] = code != cut if kind == FEW_LEVELS else code > cut
    if kind == MANY_LEVELS:
        ranks = _rank(bins, scale)[0]
        for code in range(256):
            right[code] = (ranks[code] if code < len(ranks) else _RANKS // 2) > cut


@_inner
def _partition(rows: Words, codes: Bytes, feature: int, right: Bytes) -> int:
    """Put the rows that go left first, and count them. A branch here could not be predicted."""
    rights, lefts = np.empty(len(rows), np.uint32), 0
    for at in range(len(rows)):
        row = rows[at]
        rows[np.uint64(lefts)] = rights[np.uint64(at - lefts)] = row
        lefts += 1 - right[codes[row, np.uint64(feature)]]
    for at in range(len(rows) - lefts):
        rows[np.uint64(lefts + at)] = rights[at]
    return lefts


@_inner
def _step(bins: Tallies, scale: _Scale) -> float:
    """Newton's, in log-odds."""
    gradient, curvature, _ = _unpack(_total(bins))
    return min(max(gradient / (curvature + scale.l2), -_LONGEST_STEP), _LONGEST_STEP)


@_inner
def _place(tree: Tree, step: float, start: int, spans: Pairs, lefts: Pairs) -> None:
    """Record the leaf whose span begins at `start`. Spans run from left to right, as leaves do."""
    place = 0
    for leaf in range(len(spans)):
        place += spans[leaf, 0] < start
    tree.leaves[place] = step
    for split in range(len(lefts)):
        tree.left_leaves[split] |= (lefts[split, 0] <= start < lefts[split, 1]) << place


@_inner
def _advance(pupils: Pupils, rows: Words, step: float) -> None:
    if_yes, if_no = np.exp(-step), np.exp(step)
    for at in range(len(rows)):
        pupils.doubts[rows[at]] *= if_yes if pupils.signs[rows[at]] > 0 else if_no


@_inner
def _room_for(leaves: int) -> Tree:
    feature, threshold = np.empty(leaves, np.uint16), np.empty(leaves, np.int32)
    left_leaves, goes_right = np.zeros(leaves, np.uint32), np.empty((leaves, 256), np.uint8)
    return Tree(feature, threshold, left_leaves, goes_right, np.empty(leaves, np.float32))


@_inner
def _trimmed(tree: Tree, splits: int) -> Tree:
    return Tree(
        tree.feature[:splits],
        tree.threshold[:splits],
        tree.left_leaves[:splits],
        tree.goes_right[:splits],
        tree.leaves[: splits + 1],
    )
