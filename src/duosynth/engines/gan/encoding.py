"""Rows as the vectors that the networks read and write.

A vector holds every number's offset, then every number's mode, then every category. Modes and
categories are *choices*. Choices of equal width lie together, so one softmax serves them all.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Self

import numpy as np
import torch
from torch import Tensor

from duosynth.core.archive import State, ensure
from duosynth.engines.gan.mixture import Method, Mixture
from duosynth.engines.gan.segments import Segments
from duosynth.tables.matrix import Field, Floats, Matrix

_LIMIT = 0.99
_NEVER = -15.0
_LEAST_SHARE = 0.002


@dataclass(frozen=True)
class Choices:
    """Consecutive choices of these widths."""

    widths: tuple[int, ...]

    @cached_property
    def _runs(self) -> list[tuple[int, int]]:
        return [(len(list(run)), width) for width, run in groupby(self.widths)]

    def apply(self, function: Callable[[Tensor], Tensor], entries: Tensor) -> Tensor:
        """Call `function` on a (choices, width, rows) block for each run of equal widths."""
        blocks = entries.split([count * width for count, width in self._runs])
        shaped = (block.unflatten(0, run) for block, run in zip(blocks, self._runs, strict=True))
        return torch.cat([function(block).flatten(0, 1) for block in shaped])

    def owners(self) -> Tensor:
        """The choice that each entry belongs to."""
        return torch.repeat_interleave(torch.tensor(self.widths, dtype=torch.int64))

    def levels(self) -> Tensor:
        """The code that each entry stands for."""
        return torch.tensor([code for width in self.widths for code in range(width)])


@dataclass(frozen=True)
class Encoding:
    fields: tuple[Field, ...]
    mixtures: dict[int, Mixture]
    """By field index."""
    counts: Floats
    """Training rows for each category entry."""
    spread: float
    """Standard deviations from a mode's mean to an offset of 1."""
    segments: Segments

    @classmethod
    def fit(
        cls, table: Matrix, modes: int, spread: float, method: Method, segments: Segments
    ) -> Self:
        mixtures = {
            index: Mixture.fit(column, modes, field.step, method, table.owners)
            for index, (field, column) in enumerate(zip(table.fields, table.values.T, strict=True))
            if field.levels is None
        }
        counts = [
            np.bincount(table.values[:, index].astype(int), minlength=levels)
            for levels, index in _categories(table.fields)
        ]
        return cls(table.fields, mixtures, np.concatenate([np.empty(0), *counts]), spread, segments)

    @cached_property
    def numbers(self) -> list[int]:
        """Field indices, in the vector's order."""
        return sorted(self.mixtures, key=lambda index: (len(self.mixtures[index]), index))

    @cached_property
    def categories(self) -> list[int]:
        return [index for _, index in _categories(self.fields)]

    @cached_property
    def category_choices(self) -> Choices:
        return Choices(tuple(levels for levels, _ in _categories(self.fields)))

    @cached_property
    def choices(self) -> Choices:
        modes = tuple(len(self.mixtures[index]) for index in self.numbers)
        return Choices(modes + self.category_choices.widths)

    @property
    def width(self) -> int:
        return len(self.numbers) + sum(self.choices.widths)

    def base_logits(self) -> Tensor:
        """Output biases with which a generator starts near each choice's real shares."""
        rows = max(self.counts.sum(), 1) / max(len(self.categories), 1)
        modes = (self.mixtures[index].weights for index in self.numbers)
        shares = np.concatenate([*modes, self.counts / rows])
        return self.logits_for(torch.from_numpy(np.pad(shares, (len(self.numbers), 0))))

    def logits_for(self, means: Tensor) -> Tensor:
        """Output biases that give vectors about these means."""
        offsets, shares = means.split([len(self.numbers), sum(self.choices.widths)])
        logits = torch.where(shares > 0, (shares + _LEAST_SHARE).log(), _NEVER)
        return torch.cat([offsets.atanh(), logits])

    def standard_modes(self) -> Tensor:
        """Two matrices that take a vector's modes to each number's centre and unit of offset.

        Both are in standard deviations of the whole column.
        """
        matrices, start = np.zeros((2, len(self.numbers), sum(self.choices.widths))), 0
        for place, index in enumerate(self.numbers):
            means, deviations = self.mixtures[index].standardised()
            matrices[:, place, start : start + len(means)] = means, deviations * self.spread
            start += len(means)
        return torch.from_numpy(matrices[..., :start]).float()

    def encode_numbers(self, values: Floats, rng: np.random.Generator, *, soft: bool) -> Tensor:
        """Offsets and modes, a row for each table row. A missing number is drawn at random.

        `soft` gives every mode's probability and the offset from the likeliest. Otherwise one
        mode is drawn and marked.
        """
        encoded = np.empty((len(values), self.width - len(self.counts)), np.float32)
        start, rows = len(self.numbers), len(values)
        for place, index in enumerate(self.numbers):
            mixture, column = self.mixtures[index], values[:, index]
            column = np.where(np.isnan(column), mixture.draw(rows, rng), column)
            chances = mixture.posterior(column)
            drawn = (chances.cumsum(axis=0)[:-1] <= rng.random(rows)).sum(axis=0)
            mode = chances.argmax(axis=0) if soft else drawn
            # Spread over their grid cell, whole numbers cannot be told from generated ones by
            # their spacing. For the same reason a point's offset, which is never read, is noise.
            gap = column - mixture.means[mode]
            gap += (self.fields[index].step or 0) * rng.uniform(-0.5, 0.5, rows)
            deviation = mixture.deviations[mode]
            offset = np.divide(gap, deviation, out=rng.normal(size=rows), where=deviation > 0)
            encoded[:, place] = (offset / self.spread).clip(-_LIMIT, _LIMIT)
            marks = chances.T if soft else np.eye(len(mixture))[mode]
            encoded[:, start : start + len(mixture)] = marks
            start += len(mixture)
        return torch.from_numpy(encoded)

    def decode(self, vectors: Tensor) -> Floats:
        offsets, entries = vectors.split([len(self.numbers), sum(self.choices.widths)])
        codes = self.choices.apply(lambda block: block.max(1, keepdim=True).indices, entries)
        values = np.empty((vectors.shape[1], len(self.fields)))
        values[:, self.numbers + self.categories] = codes.cpu().numpy().T
        for index, offset in zip(self.numbers, offsets.cpu().numpy(), strict=True):
            mixture, mode = self.mixtures[index], values[:, index].astype(int)
            values[:, index] = mixture.means[mode] + mixture.deviations[mode] * self.spread * offset
        return values

    def state(self) -> State:
        parts = {str(index): mixture.state() for index, mixture in self.mixtures.items()}
        if len(self.segments) > 1:
            parts["segments"] = self.segments.state()
        return State(arrays={"counts": self.counts}, parts=parts)

    @classmethod
    def restore(cls, state: State, fields: tuple[Field, ...], spread: float) -> Self:
        numbers = [index for index, field in enumerate(fields) if field.levels is None]
        mixtures = {index: Mixture.restore(state.parts[str(index)]) for index in numbers}
        counts = state.array("counts", np.float64, sum(field.levels or 0 for field in fields))
        possible = ((counts >= 0) & (counts < 2**53)).all() and (counts.any() or not counts.size)
        ensure(possible, "its category counts are impossible")
        saved = state.parts.get("segments")
        segments = Segments() if saved is None else Segments.restore(saved)
        return cls(fields, mixtures, counts, spread, segments)


def _categories(fields: tuple[Field, ...]) -> list[tuple[int, int]]:
    return sorted((field.levels, index) for index, field in enumerate(fields) if field.levels)
