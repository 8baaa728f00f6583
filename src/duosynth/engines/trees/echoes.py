"""Numbers that echo an earlier column: a payment equals its bill, a balance stays near the last.

Cells are far too coarse to hold two numbers that close together, so such a number is drawn as a
copy of its source, with or without its sign turned, or as a multiple of it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Self

import numpy as np

from duosynth.core.archive import State, ensure
from duosynth.engines.trees.cells import Bytes, Cells
from duosynth.engines.trees.multiples import (
    Multiples,
    are_coincidence,
    densest,
    find_multiples,
    log_ratios,
)
from duosynth.tables.matrix import Codes, Field, Floats, Mask
from duosynth.tables.protection import FREQUENT

_MOST_COPIED = 3
_COMMON_SHARE = 0.05
_LEAST_COPIED = 0.001  # even so few honest rows that empty an account may outnumber the frauds
_SCREEN_ROWS = 4_000
_LEAST_CLOSE = 0.04
_LAST_OUTCOME = 255


@dataclass(frozen=True)
class Echoes:
    """Echo 0 is none. Next come a copy of each of `copied`, then multiples of `scaled`."""

    copied: list[int] = field(default_factory=list)
    signs: list[int] = field(default_factory=list)
    """For each of `copied`. A debit is -1 times its amount."""
    scaled: int | None = None
    multiples: list[Multiples] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.copied) + sum(map(len, self.multiples))

    def encode(self, values: Floats, column: int, cells: Cells) -> Bytes:
        """Each row's echo."""
        own, echoes = values[:, column], np.zeros(len(values), np.uint8)
        if self.scaled is not None:
            ratios = np.exp(log_ratios(own, values[:, self.scaled]))
            ratios[~_is_smooth(own, cells)] = np.nan
            for first, multiples in self._numbered():
                ranges = multiples.range_of(ratios)
                echoes[ranges >= 0] = first + ranges[ranges >= 0]
        if self.copied:
            copies = values[:, self.copied] * self.signs
            equal = (copies == own[:, None]) & _is_telling(own)[:, None]
            echoes = np.where(equal.any(axis=1), 1 + equal.argmax(axis=1), echoes).astype(np.uint8)
        return echoes

    def draw(
        self, echoes: Bytes, earlier: Floats, form: Field, cells: Cells, rng: np.random.Generator
    ) -> Floats:
        """The value of each row that echoes. `earlier` has a line for each column."""
        rows = np.flatnonzero(echoes)
        which, sources = echoes[rows].astype(np.intp) - 1, [*self.copied, self.scaled or 0]
        values = earlier[np.take(sources, which, mode="clip"), rows]
        values *= np.take([*self.signs, 1], which, mode="clip")
        for first, multiples in self._numbered():
            ranges = which + 1 - first
            at = np.flatnonzero((ranges >= 0) & (ranges < len(multiples)))
            values[at] = multiples.draw(values[at], ranges[at], form.step, cells, rng)
        # A source may be missing where its echo may not be.
        return values if form.nullable else np.nan_to_num(values, nan=np.median(cells.low))

    def _numbered(self) -> Iterator[tuple[int, Multiples]]:
        """Each with its first echo."""
        firsts = accumulate(map(len, self.multiples), initial=len(self.copied) + 1)
        return zip(firsts, self.multiples, strict=False)

    def state(self) -> State:
        edges = [each.ratios for each in self.multiples]
        data = {"copied": self.copied, "signs": self.signs, "scaled": self.scaled}
        breaks = list(accumulate(map(len, edges[:-1])))
        return State(data | {"breaks": breaks}, {"ratios": np.concatenate([[], *edges])})

    @classmethod
    def checked(cls, state: State, earlier: set[int], cells: Cells) -> Self:
        ratios = state.array("ratios", np.float64, None)
        scaled = int(state.data["scaled"]) if len(ratios) else None
        breaks = list(map(int, state.data.get("breaks", [])))  # none before format 11
        edges = np.split(ratios, breaks) if len(ratios) else []
        ensure(all(len(each) > 1 for each in edges), "a multiple has no range")
        copied = list(map(int, state.data["copied"]))
        signs = list(map(int, state.data.get("signs", [1] * len(copied))))  # none before format 13
        ensure(len(signs) == len(copied) and set(signs) <= {1, -1}, "a copy's sign is broken")
        echoes = cls(copied, signs, scaled, list(map(Multiples, edges)))
        ensure({*echoes.copied, scaled} <= {*earlier, None}, "an echo has no source")
        ensure(not echoes or 0 < cells.missing <= _LAST_OUTCOME - len(echoes), "echoes are broken")
        return echoes


def find_echoes(
    values: Floats, owners: Codes, column: int, candidates: list[int], cells: Cells
) -> Echoes:
    """What `column` echoes far more often than by chance."""
    own = values[:, column]
    copies = _find_copies(values, own, candidates)
    free = (copies.encode(values, column, cells) == 0) & _is_smooth(own, cells)
    scaled = _closest_source(values, own, free, candidates)
    if scaled is None:
        return copies
    logs = log_ratios(np.where(free, own, np.nan), values[:, scaled])
    multiples = find_multiples(logs, owners, room=_LAST_OUTCOME - cells.missing - len(copies))
    if not multiples or are_coincidence(multiples, own, logs, cells):
        return copies
    return replace(copies, scaled=scaled, multiples=multiples)


def _is_smooth(own: Floats, cells: Cells) -> Mask:
    return ~np.isin(own, [*cells.low[cells.low == cells.high], *cells.spikes])


def _is_telling(own: Floats) -> Mask:
    """A common value, such as 0, is often equal in two columns for other reasons."""
    _, which, counts = np.unique(own, return_inverse=True, return_counts=True)
    return counts[which] < _COMMON_SHARE * len(own)


def _find_copies(values: Floats, own: Floats, candidates: list[int]) -> Echoes:
    signed = [other for other in candidates if (own < 0).any() or (values[:, other] < 0).any()]
    ways = [(other, 1) for other in candidates] + [(other, -1) for other in signed]
    unexplained = _is_telling(own)
    shifted = np.roll(np.where(unexplained, own, np.nan), len(own) // 2)
    chance = [3 * np.count_nonzero(values[:, other] == sign * shifted) for other, sign in ways]
    equal = [values[:, other] == sign * own for other, sign in ways]
    taken: list[tuple[int, int]] = []
    while ways and len(taken) < _MOST_COPIED:
        excess = np.subtract([np.count_nonzero(same & unexplained) for same in equal], chance)
        if excess.max() < max(FREQUENT, _LEAST_COPIED * len(own)):
            break
        taken.append(ways[excess.argmax()])
        unexplained &= ~equal[excess.argmax()]
    return Echoes([other for other, _ in taken], [sign for _, sign in taken])


def _closest_source(values: Floats, own: Floats, free: Mask, candidates: list[int]) -> int | None:
    """The column of which this one is most often nearly the same multiple."""
    every = -(-len(own) // _SCREEN_ROWS)
    own = np.where(free, own, np.nan)[::every]
    best, most = None, max(FREQUENT, _LEAST_CLOSE * len(own))
    for other in candidates:
        source = values[::every, other]
        if (close := densest(log_ratios(own, source))[1]) > most:
            by_chance = densest(log_ratios(np.roll(own, len(own) // 2), source))[1]
            best, most = (other, close) if close > 3 * by_chance else (best, most)
    return best
