"""Neither the copies that fill gaps nor one person's many rows may pass for a crowd."""

import numpy as np
import pytest

from duosynth.engines.base import FitContext
from duosynth.engines.kde.engine import KdeShiftEngine, KdeShiftSettings
from duosynth.tables.matrix import Field, Matrix

# How `a` is drawn: alone, or on either side of a pair.
WAYS = pytest.mark.parametrize("pairs", [{"b": "c"}, {"a": "b"}, {"b": "a"}])


def drawn(a, pairs, owners=None):
    """With narrow kernels and no shift, so that a kernel on one value would show."""
    fields = (Field(name="a", nullable=bool(np.isnan(a).any())), Field(name="b"), Field(name="c"))
    others = np.random.default_rng(1).normal(size=(len(a), 2))
    table = Matrix(fields, np.column_stack([a, others]), owners)
    engine = KdeShiftEngine(fields, KdeShiftSettings(shift=0, bandwidth=0.1, pairs=pairs))
    made = engine.fit(table, FitContext(0)).sample(50_000, 0)[:, 0]
    return made[~np.isnan(made)]


def share_near(made, values):
    return (np.abs(made[:, None] - values).min(axis=1) < 15).mean()


@WAYS
def test_a_sparse_column_does_not_peak_on_its_few_values(pairs):
    known = np.array([100, 160, 220, 280, 820, 880, 940, 1000.0])
    made = drawn(np.append(known, [np.nan] * 2_000), pairs)
    assert share_near(made, known) < 0.1
    assert made.mean() == pytest.approx(known.mean(), rel=0.1)


@WAYS
def test_a_column_does_not_peak_on_what_each_customer_repeats(pairs):
    theirs = np.array([100, 160, 220, 280, 820, 880, 940, 1000.0])
    owners = np.repeat(np.arange(8), 200)
    assert share_near(drawn(theirs[owners], pairs, owners), theirs) < 0.1
