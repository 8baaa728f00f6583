"""`where` with an exact number that draws would hardly ever hit."""

import numpy as np
import pandas as pd
import pytest

from duosynth import Synthesizer
from duosynth.synthesizer.nearby import neighbourhood

ROWS = 3000


def cents(rng, size=6.0):
    return rng.lognormal(size, 0.7, ROWS).round(2)


def asked(real, *where):
    rows = Synthesizer(seed=0).fit(real).sample(300, where=where, seed=0)
    for name, number in (text.split("=") for text in where):
        assert (rows[name] == float(number)).all()
    return rows


def test_an_exact_number_borrows_nothing_from_a_common_one():
    rng = np.random.default_rng(0)
    x = np.r_[np.full(500, 0.5), rng.random(1000)].round(7)
    model = Synthesizer(seed=0).fit(pd.DataFrame({"x": x, "flat": x == 0.5}))
    assert model.sample(300, where="x=0.5", seed=0)["flat"].mean() > 0.95
    assert model.sample(300, where="x=0.5000001", seed=0)["flat"].mean() < 0.2


@pytest.mark.parametrize("dtype", ["float64", "Float64", "str"])
@pytest.mark.parametrize("name", ["price", "refund"])
def test_rules_hold_round_an_exact_number(name, dtype):
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.lognormal(12, 0.6, (1500, 2)), columns=["price", "postage"]).round(2)
    real["total"] = (real["price"] + real["postage"]).round(2)
    real["refund"] = (real["total"] * rng.random(1500)).round(2)
    model = Synthesizer(seed=0).fit(real.astype({name: dtype}))
    rows = model.sample(100, where=f"{name}=150031.37", seed=0)
    assert rows[name].dtype == dtype
    rows = rows.astype(float).round(2)
    assert (rows[name] == 150031.37).all() and (rows["refund"] <= rows["total"]).all()
    assert rows["total"].equals((rows["price"] + rows["postage"]).round(2))


def test_a_number_in_a_gap_has_no_neighbours():
    drawn = np.r_[np.linspace(0, 1, 5000), np.linspace(9, 10, 5000)]
    assert neighbourhood(drawn, 5) is None
    assert neighbourhood(drawn, 9.5)[:2] == pytest.approx((9.49, 9.51), abs=1e-3)


@pytest.mark.parametrize("name", ["bill", "paid"])
def test_a_copy_follows_an_exact_number(name):
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"bill": cents(rng)})
    real["paid"] = real["bill"].where(rng.random(ROWS) < 0.6, cents(rng))
    rows = asked(real, f"{name}=412.37")
    assert (rows["bill"] == rows["paid"]).mean() == pytest.approx(0.6, abs=0.12)


def test_a_gap_is_kept_under_an_exact_number():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"start": rng.uniform(1e3, 9e4, ROWS).round(1)})
    real["end"] = (real["start"] + rng.uniform(100, 120, ROWS)).round(1)
    rows = asked(real, "end=45123.4")
    assert (rows["end"] - rows["start"]).between(100, 120).all()


def test_an_exact_total_leaves_zeros_and_round_terms_as_they_are():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"loan": rng.integers(50, 400, ROWS) * 100.0, "interest": cents(rng, 8)})
    real["fee"] = cents(rng, 3) * (rng.random(ROWS) < 0.5)
    real["total"] = real.sum(axis=1).round(2)
    rows = asked(real, "total=25123.47")
    assert np.allclose(rows["loan"] + rows["interest"] + rows["fee"], 25123.47, rtol=1e-12)
    assert (rows["loan"] % 100 == 0).all()
    assert (rows["fee"] == 0).mean() == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("order", [1, -1])
def test_an_exact_total_and_an_exact_term_both_hold(order):
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"goods": cents(rng), "freight": cents(rng, 4)})
    real["total"] = real.sum(axis=1).round(2)
    rows = asked(real, *["total=462.18", "goods=412.37"][::order])
    assert (rows["freight"] == 49.81).all()


def test_a_formula_holds_as_often_under_an_exact_result():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"old": cents(rng, 8), "amount": cents(rng, 5)})
    real["new"] = (real["old"] + real["amount"]).round(2)
    real["new"] = real["new"].where(rng.random(ROWS) < 0.8, cents(rng, 8))
    rows = asked(real, "new=3123.47")
    balanced = (rows["old"] + rows["amount"]).round(2) == rows["new"]
    assert balanced.mean() == pytest.approx(0.8, abs=0.12)


def test_an_exact_fee_is_the_fee_of_its_amount():
    real = pd.DataFrame({"amount": cents(np.random.default_rng(0), 10)})
    real["fee"] = (real["amount"] * 0.029 + 0.3).round(2)
    rows = asked(real, "fee=641.37")
    assert (rows["amount"] * 0.029 + 0.3 - 641.37).abs().max() < 0.011


def test_an_exact_total_of_unrounded_terms_moves_the_largest():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"a": rng.uniform(100, 900, ROWS), "b": rng.uniform(10, 11, ROWS)})
    rows = asked(real.assign(total=real["a"] + real["b"]), "total=500.3")
    assert np.allclose(rows["a"] + rows["b"], 500.3)
    assert rows["b"].std() == pytest.approx(real["b"].std(), rel=0.2)


def fraud_shares(real, name, number):
    """Under the exact number, and in the real rows around it."""
    model = Synthesizer(target="fraud", seed=0).fit(real)
    rows = model.sample(400, where=f"{name}={number}", seed=0)
    assert (rows[name] == number).all()
    return rows["fraud"].mean(), real["fraud"][(real[name] / number).between(0.85, 1.15)].mean()


def test_rows_whose_gap_starts_from_zero_are_not_lost():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"fraud": rng.random(ROWS) < 0.04})
    real["before"] = rng.uniform(0, 20_000, ROWS).round(2) * ~real["fraud"]
    real["after"] = (real["before"] + rng.uniform(500, 2000, ROWS)).round(2)
    made, wanted = fraud_shares(real, "after", 1500.37)
    assert wanted > 0.25 and made == pytest.approx(wanted, abs=0.2)


def test_rows_of_small_whole_terms_are_not_lost():
    rng = np.random.default_rng(0)
    fraud = rng.random(ROWS) < 0.03
    honest = np.c_[rng.integers(100, 4000, ROWS), rng.integers(0, 9, (ROWS, 7))]
    real = pd.DataFrame(np.where(fraud[:, None], rng.integers(20, 50, (ROWS, 8)), honest))
    real = real.add_prefix("n").assign(total=real.sum(axis=1), fraud=fraud)
    made, wanted = fraud_shares(real, "total", 280)
    assert wanted > 0.4 and made == pytest.approx(wanted, abs=0.2)
