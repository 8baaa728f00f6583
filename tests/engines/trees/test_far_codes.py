"""Codes far from a column's amounts, such as a credit bureau's."""

import numpy as np
import pandas as pd
import pytest

from duosynth import Synthesizer


@pytest.mark.parametrize("sign", [1, -1])
def test_no_amount_is_drawn_between_the_real_ones_and_far_codes(sign):
    rng, rows = np.random.default_rng(0), 6000
    balance = rng.lognormal(8, 1.2, rows).round()
    balance[:600], balance[600:660], balance[660:672] = 999999998, 999999997, 999999994
    real = pd.DataFrame({"balance": sign * balance, "y": np.arange(rows) % 30 == 0})
    made = Synthesizer(target="y", seed=0).fit(real).sample(rate=0.5)
    sizes = made["balance"].abs()
    assert set(sizes[sizes > 1e6]) == {999999998, 999999997}
    assert (sizes > 1e6).groupby(made["y"]).mean().tolist() == pytest.approx([0.112] * 2, abs=0.02)


def test_large_frauds_do_not_become_the_limit_that_honest_rows_heap_on():
    amount, fraud = np.random.default_rng(0).uniform(1, 500, 6000).round(2), np.arange(6000) < 200
    amount[:9], amount[-60:] = np.linspace(8000, 15_000, 9), 25_000
    real = pd.DataFrame({"amount": amount, "y": fraud})
    made = Synthesizer(target="y", seed=0).fit(real).sample(rate=0.5)
    frauds = made["amount"][made["y"]]
    assert (frauds == 25_000).mean() < 0.015 < frauds.between(2000, 20_000).mean()


def test_a_narrow_column_stays_apart_from_its_default():
    longitude = np.random.default_rng(0).uniform(-122.335, -122.329, 2000).round(5)
    longitude[:60] = -122.4194
    made = Synthesizer(seed=0).fit(pd.DataFrame({"lon": longitude})).sample()["lon"]
    assert (made == -122.4194).mean() == pytest.approx(0.03, abs=0.01)
    assert made.nunique() > 400
