"""A batch is drawn together: its groups match the model closely, and rows keep their chances."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from duosynth import Synthesizer
from duosynth.engines.trees.balance import choose, memberships


def answers(chances, groups, rng):
    rows = np.arange(len(chances))
    return choose(chances, rows, memberships(groups), rng.random(len(rows)))


@pytest.mark.parametrize("parent", ["shop", "amount"])
def test_samples_agree_on_a_groups_rate_far_better_than_independent_draws_would(parent):
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"shop": rng.choice(list("abcd"), 4000), "amount": rng.normal(size=4000)})
    real["online"] = rng.random(4000) < 0.5
    model = Synthesizer(seed=0).fit(real)
    samples = [model.sample(seed=seed) for seed in range(20)]
    group = {"shop": "shop == 'a'", "amount": "amount < -0.675"}[parent]
    rates = [rows.query(group)["online"].mean() for rows in samples]
    independent = np.sqrt(0.25 / 1000)
    assert np.std(rates) < independent / 3


@pytest.mark.parametrize(("rows", "typical"), [(20, 0.02), (200, 0.05), (200, 0.4)])
def test_likely_and_unlikely_rows_keep_their_chances(rows, typical):
    rng = np.random.default_rng(0)
    groups = rng.integers(4, size=(10, rows), dtype=np.uint8)
    chances = typical * np.where(groups[0] == 0, 0.3, 2)
    found = np.mean([answers(chances, groups, rng) for _ in range(400_000 // rows * 3)], axis=0)
    for chance in np.unique(chances):
        assert found[chances == chance].mean() == pytest.approx(chance, rel=0.08)


@given(st.integers(0, 999), st.integers(0, 33), st.integers(1, 256))
def test_a_certain_answer_is_never_traded_for_balance(seed, columns, levels):
    rng = np.random.default_rng(seed)
    chances = rng.choice([0, 0.5, 1], 300)
    found = answers(chances, rng.integers(levels, size=(columns, 300), dtype=np.uint8), rng)
    assert found[chances == 1].all()
    assert not found[chances == 0].any()
