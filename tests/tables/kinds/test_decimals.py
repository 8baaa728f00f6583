"""Amounts keep their decimals, whatever storage and arithmetic did to their last digits."""

import numpy as np
import pandas as pd
import pytest
from schemas import kinds, learned

from duosynth import Synthesizer, evaluate

ROWS = 3000


def amounts(seed=0, size=4):
    return pd.Series(np.random.default_rng(seed).lognormal(size, 1, ROWS).round(2))


def widened(values):
    return values.astype("float32").astype("float64")


def fifteen_digits(values):
    return values.map(lambda value: float(f"{value:.15g}"))


def audited(made, real):
    return evaluate(made, real[:600], real[600:900], seed=0).to_dict()


def copies_in(report):
    return next(c for c in report["privacy"]["checks"] if c["name"] == "copies")["risk"]["value"]


def sampled(real, **options):
    return Synthesizer(seed=0).fit(real).sample(seed=0, **options)


@pytest.mark.parametrize("dtype", ["float64", "Float64", "double[pyarrow]"])
def test_singles_held_as_doubles_give_the_same_rows_as_singles(dtype):
    real = pd.DataFrame({"amount": amounts(), "fee": amounts(1, 1), "rate": amounts(2).round(1)})
    singles = real.assign(total=(real["amount"] + real["fee"]).round(2)).astype("float32")
    singles.loc[::7, "rate"] = np.nan
    doubles = singles.astype("float64").astype(dtype)
    assert kinds(learned(doubles))["amount"] == "money"
    pd.testing.assert_frame_equal(
        sampled(doubles), sampled(singles).astype("float64").astype(dtype), check_exact=True
    )


def test_widened_singles_are_known_by_fifteen_digits():
    made = sampled(pd.DataFrame({"x": fifteen_digits(widened(amounts()))}))["x"]
    assert made.equals(widened(made.round(2)))


@pytest.mark.parametrize("typed", ["12.54", "12.539999961853", "12.539999961853027"])
def test_a_widened_value_can_be_asked_for_in_any_spelling(typed):
    rows = sampled(pd.DataFrame({"amount": widened(amounts())}), rows=50, where=f"amount={typed}")
    assert rows["amount"].tolist() == [12.539999961853027] * 50


def test_a_list_of_widened_rates_comes_back_as_it_was_saved():
    real = pd.DataFrame({"rate": fifteen_digits(widened(pd.Series([0.05, 0.1, 0.15] * 100)))})
    assert set(sampled(real)["rate"]) == set(real["rate"])


@pytest.mark.parametrize("declared", [{"decimals": 2}, {"step": 0.05}, {"min": 20.3, "max": 99.9}])
def test_a_recipe_outranks_the_long_form(declared):
    model = Synthesizer(recipe={"columns": {"x": declared}}, seed=0)
    made = model.fit(pd.DataFrame({"x": widened(amounts())})).sample()["x"]
    assert made.equals(made.round(2))
    assert made.between(declared.get("min", 0), declared.get("max", np.inf)).all()


def test_quarters_are_not_taken_for_singles():
    real = pd.DataFrame({"x": (amounts() * 4).round() / 4})
    assert not learned(real).column("x").storage.widened


@pytest.mark.parametrize("decimals", [0, 2])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_unrounded_conversions_do_not_cost_the_other_rows_their_decimals(decimals, dtype):
    paid, foreign = amounts(size=5).round(decimals), np.arange(ROWS) % 8 == 0
    real = pd.DataFrame({"paid": paid.mask(foreign, paid / 0.9137).astype(dtype)})
    rows = sampled(real.assign(foreign=foreign))
    short = rows["paid"] == rows["paid"].astype(float).round(decimals).astype(dtype)
    assert short[~rows["foreign"]].mean() > 0.99
    assert short[rows["foreign"]].mean() < 0.1


@pytest.mark.parametrize(("most", "few"), [(0, 1), (0, 2), (1, 2)])
def test_a_few_finer_measurements_do_not_give_the_others_decimals(most, few):
    exact = amounts(size=6) / 1.0123
    real = pd.DataFrame({"x": exact.round(most).mask(exact.index % 10 == 0, exact.round(few))})
    made = sampled(real)["x"]
    assert (made == made.round(most)).mean() == pytest.approx(0.91, abs=0.03)


def test_round_sums_stay_round_beside_a_few_with_cents_under_any_name():
    exact, style = amounts(size=11), np.arange(ROWS) % 10
    real = np.select([style < 6, style < 9], [exact.round(-3), exact.round()], exact)
    made = sampled(pd.DataFrame({"annual_inc": real}))["annual_inc"]
    assert (made % 1000 == 0).mean() == pytest.approx(0.6, abs=0.05)
    assert (made % 1 == 0).mean() == pytest.approx(0.9, abs=0.03)


RESIDUES = {
    "running balance": lambda: (amounts() - amounts(1)).cumsum(),
    "change": lambda: amounts(size=7).diff(),
    "window of a running total": lambda: amounts(size=9).cumsum().diff(5),
    "often nothing": lambda: amounts() + 1000 - amounts().where(amounts(1) > 50, 0) - 1000,
}


@pytest.mark.parametrize("compute", RESIDUES.values(), ids=RESIDUES)
def test_sums_and_differences_of_cents_come_back_in_cents(compute):
    real = pd.DataFrame({"amount": compute()})
    made = sampled(real)["amount"]
    assert not real["amount"].equals(real["amount"].round(2))
    assert made.equals(made.round(2)) and made.nunique() > ROWS / 3
    assert not np.signbit(made[made == 0]).any()


def test_a_measurement_that_varies_very_little_is_no_residue():
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.normal(rng.integers(1, 4, (900, 2)), 1e-8), columns=["a", "b"])
    assert sampled(real)["a"].nunique() > 450
    assert copies_in(audited(real[:600], real)) > 0.99


@pytest.mark.parametrize("blur", [widened, lambda values: values + 1e6 - 1e6])
def test_a_copy_without_its_last_digits_is_a_copy_with_the_same_distribution(blur):
    real = pd.DataFrame({name: blur(amounts(seed)) for seed, name in enumerate("abc")})
    real["left"] = RESIDUES["often nothing"]()
    found = audited(real[:600].round(2), real)
    assert copies_in(found) > 0.99
    assert found["fidelity"]["resemblance"][0]["mean_ks"]["synthetic"] == 0
