"""Compiled code that grows one boosted tree, best leaf first, from histograms of byte codes.

It is one file because Numba's cache would miss a change to a function in another. It uses plain
loops because array expressions take far longer to compile.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from duosynth.core.compiling import compiled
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


class _Search(NamedTuple):
    """What every leaf's search for a split needs."""

    kinds: Bytes
    bounds: Words
    scale: _Scale
    fits: Singles
    """Room for a number for each bin, or for each rank."""


@compiled(error_model="numpy")
def grow(pupils: Pupils, kinds: Bytes, bounds: Words, limits: Limits) -> Tree:
    """The next tree, which is also added to the pupils' odds. It may have no split.

    Feature `f` has the bins from `bounds[f]` up to `bounds[f + 1]`. Each leaf's rows are a span of
    `order`, and so are those on the left of each split.
    """
    (tallies, scale), most = _tally(pupils, limits), limits.leaves
    order, search = np.empty(len(tallies), np.uint32), _search_in(kinds, bounds, scale)
    for row in range(len(order)):
        order[row] = row
    histograms, gains = np.empty((most, np.int64(bounds[-1])), np.int64), np.empty(most)
    spans, lefts = np.empty((most, 2), np.int64), np.empty((most, 2), np.int64)
    cuts, totals, tree = np.empty((most, 2), np.int64), np.empty(most, np.int64), _room_for(most)
    spans[0, 0], spans[0, 1], totals[0] = 0, len(order), _total(tallies)
    _fill(histograms[0], order, pupils.codes, tallies, search)
    if limits.root < 0:
        gains[0] = _best_split(histograms[0], totals[0], search, cuts[0])
    else:
        gains[0] = _forced_split(histograms[0], totals[0], limits.root, search, cuts[0])
    splits = 0
    for new in range(1, most):
        leaf = _highest(gains[:new])
        if gains[leaf] <= limits.least_gain * scale.gradient:
            break
        feature, cut, right = cuts[leaf, 0], cuts[leaf, 1], tree.goes_right[splits]
        bins = histograms[leaf][bounds[feature] : bounds[feature + 1]]
        left = _mark(right, bins, kinds[feature], cut, scale)
        start, end = spans[leaf, 0], spans[leaf, 1]
        middle = start + _partition(order[start:end], pupils.codes, feature, right)
        tree.feature[splits], tree.threshold[splits] = feature, cut
        lefts[splits, 0], lefts[splits, 1], splits = start, middle, new
        # The smaller side becomes the new leaf. Only it is counted; the other is what remains.
        edge = np.int64(middle - start > end - middle)
        spans[new, edge], spans[new, 1 - edge] = spans[leaf, edge], middle
        totals[new] = totals[leaf] - left if edge else left
        spans[leaf, edge], totals[leaf] = middle, totals[leaf] - totals[new]
        if new < most - 1:
            rows = order[spans[new, 0] : spans[new, 1]]
            _fill(histograms[new], rows, pupils.codes, tallies, search)
            _subtract(histograms[leaf], histograms[new])
            for side in (leaf, new):
                gains[side] = _best_split(histograms[side], totals[side], search, cuts[side])
    for leaf in range(splits + 1 if splits else 0):
        step = limits.rate * _step(totals[leaf], scale)
        _place(tree, step, spans[leaf, 0], spans[: splits + 1], lefts[:splits])
        _advance(pupils, order[spans[leaf, 0] : spans[leaf, 1]], step)
    return _trimmed(tree, splits)


@_inner
def _tally(pupils: Pupils, limits: Limits) -> tuple[Tallies, _Scale]:
    """Each row's, as fine as the fields' width allows. A held-out row's is 0."""
    tallies, misses = np.empty(len(pupils.signs), np.int64), np.empty(pupils.fitted)
    for row in range(pupils.fitted):
        misses[row] = 1 - 1 / (1 + pupils.doubts[row])
    total = 1.0
    for row in range(pupils.fitted):
        total += misses[row] * pupils.weights[row]
    unit, whole_row = _ROOM / total, float(_ROOM // pupils.fitted)
    for row in range(pupils.fitted):
        # Without a dither, rows of equal odds would all round the same way.
        dither = np.int32(row * 40_503 & 65_535) / 65_536
        size = misses[row] * pupils.weights[row] * unit
        gradient = _whole((size + dither) * pupils.signs[row])
        curvature = _whole(size * (1 - misses[row]) + dither)
        count = _whole(min(pupils.weights[row], 1.0) * whole_row)
        tallies[row] = (gradient << 2 * _BITS) + (curvature << _BITS) + count
    for row in range(pupils.fitted, len(tallies)):
        tallies[row] = 0
    return tallies, _Scale(unit, whole_row, limits.l2 * unit, limits.leaf_rows * whole_row)


@_inner
def _whole(number: float) -> np.int64:
    """Through 32 bits, as in `_unpack`: most processors convert no vectors of 64-bit integers."""
    return np.int64(np.int32(number))


@_inner
def _unpack(tally: int) -> tuple[np.float32, np.float32, np.float32]:
    gradient, curvature, count = tally >> 2 * _BITS, tally >> _BITS & _FIELD, tally & _FIELD
    return (
        np.float32(np.int32(gradient)),
        np.float32(np.int32(curvature)),
        np.float32(np.int32(count)),
    )


@_inner
def _total(bins: Tallies) -> int:
    total = 0
    for at in range(len(bins)):
        total += bins[at]
    return total


@_inner
def _fill(histogram: Tallies, rows: Words, codes: Bytes, tallies: Tallies, search: _Search) -> None:
    """Each bin gets what a cut there sends left: of an ordered feature, earlier bins' rows too."""
    bounds = search.bounds
    for at in range(len(histogram)):
        histogram[at] = 0
    for at in range(0, len(rows), 2):  # two rows share the work of finding a feature's bins
        one, other = rows[at], rows[min(at + 1, len(rows) - 1)]
        first, second = tallies[one], tallies[other] * (at + 1 < len(rows))
        if first | second:
            for feature in range(codes.shape[1]):
                start = np.uint64(bounds[feature])
                here, there = start + codes[one, feature], start + codes[other, feature]
                histogram[here] += first
                histogram[there] += second
    for feature in range(len(search.kinds)):
        if search.kinds[feature] == ORDERED:
            _accumulate(histogram[bounds[feature] : bounds[feature + 1]])


@_inner
def _accumulate(bins: Tallies) -> None:
    running = 0
    for at in range(len(bins)):
        running += bins[at]
        bins[at] = running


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
def _best_split(histogram: Tallies, total: int, search: _Search, found: Pairs) -> float:
    """Its gain. Its feature and cut go into `found`."""
    (kinds, bounds, scale, fits), (gradient, curvature, count) = search, _unpack(total)
    if count < 2 * scale.leaf_rows:
        return 0.0
    _fit_cuts(fits, histogram, total, scale.l2, scale.leaf_rows)
    for feature in range(len(kinds)):
        if kinds[feature] == UNUSED or kinds[feature] == MANY_LEVELS:
            for at in range(bounds[feature], bounds[feature + 1]):
                fits[at] = 0
    top = _top(fits[: len(histogram)])
    best = float(fits[top])
    for feature in range(len(kinds)):
        if bounds[feature] <= top:
            found[0], found[1] = feature, top - bounds[feature]
    for feature in range(len(kinds)):
        if kinds[feature] == MANY_LEVELS:
            _, bins, by_chance = _rank(histogram[bounds[feature] : bounds[feature + 1]], scale)
            _fit_cuts(fits, bins, total, scale.l2, scale.leaf_rows)
            cut = _top(fits[: len(bins)])
            if fits[cut] - by_chance > best:
                best, found[0], found[1] = fits[cut] - by_chance, feature, cut
    return best - gradient**2 / (curvature + scale.l2)


@_inner
def _forced_split(
    histogram: Tallies, total: int, feature: int, search: _Search, found: Pairs
) -> float:
    """As `_best_split`, but on this feature and far from its ends. It gains all, if it exists."""
    kinds, bounds, scale, fits = search
    bins = histogram[bounds[feature] : bounds[feature + 1]]
    if kinds[feature] == MANY_LEVELS:
        bins = _rank(bins, scale)[1]
    _fit_cuts(fits, bins, total, scale.l2, max(_unpack(total)[2] * _FORCED_SHARE, scale.leaf_rows))
    found[0], found[1] = feature, _top(fits[: len(bins)])
    return np.inf if fits[found[1]] > 0 else 0.0


@_inner
def _fit_cuts(fits: Singles, lefts: Tallies, total: int, l2: float, leaf_rows: float) -> None:
    """For each cut, gradient² / curvature summed over both sides; 0 if a side has too few rows.

    It has no branch, so that it becomes vector code.
    """
    penalty, least = np.float32(l2), np.float32(np.ceil(leaf_rows))
    gradient, curvature, count = _unpack(total)
    for at in range(len(lefts)):
        left_gradient, left_curvature, left_count = _unpack(lefts[at])
        right_gradient, right_curvature = gradient - left_gradient, curvature - left_curvature
        left_curvature, right_curvature = left_curvature + penalty, right_curvature + penalty
        above = left_gradient * left_gradient * right_curvature
        above += right_gradient * right_gradient * left_curvature
        fit = above / (left_curvature * right_curvature)
        fits[at] = fit if (left_count >= least) & (count - left_count >= least) else np.float32(0)


@_inner
def _top(fits: Singles) -> np.int64:
    """Where the first of the highest is. None is negative, so their bits rank as integers do."""
    bits, best, last = fits.view(np.int32), np.int32(0), np.int32(len(fits) - 1)
    for at in range(len(bits)):
        best = max(best, bits[at])
    first = last
    for at in range(len(bits)):
        first = min(first, np.int32(at) if bits[at] == best else last)
    return np.int64(first)


@_inner
def _rank(bins: Tallies, scale: _Scale) -> tuple[Bytes, Tallies, float]:
    """Each level's rank by how far it leans, the ranks' bins, and what ranking gains by chance.

    Rare levels take the middle rank. The bins are running sums, as an ordered feature's are.
    """
    ranks, ranked = np.empty(len(bins), np.uint8), np.empty(_RANKS, np.int64)
    for at in range(_RANKS):
        ranked[at] = 0
    usual, levels = _step(_total(bins), scale), 0
    for at in range(len(bins)):
        gradient, curvature, count = _unpack(bins[at])
        common = count >= _RANKED_ROWS * scale.row
        lean = common * (gradient - usual * curvature) / (curvature + scale.l2)
        ranks[at] = np.uint8(_RANKS / 2 * (1 + lean / (abs(lean) + 0.3)))
        ranked[ranks[at]] += bins[at]
        levels += common
    _accumulate(ranked)
    return ranks, ranked, levels * _CHANCE_GAIN * scale.gradient


@_inner
def _mark(right: Bytes, bins: Tallies, kind: int, cut: int, scale: _Scale) -> int:
    """Flag the codes that go right, and give the tally of the rest."""
    for code in range(256):
        right[code] = code != cut if kind == FEW_LEVELS else code > cut
    if kind == MANY_LEVELS:
        ranks, bins, _ = _rank(bins, scale)
        for code in range(256):
            right[code] = (ranks[code] if code < len(ranks) else _RANKS // 2) > cut
    return bins[cut]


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
def _step(total: int, scale: _Scale) -> float:
    """Newton's, in log-odds."""
    gradient, curvature, _ = _unpack(total)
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
def _search_in(kinds: Bytes, bounds: Words, scale: _Scale) -> _Search:
    return _Search(kinds, bounds, scale, np.empty(bounds[-1] + _RANKS, np.float32))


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
