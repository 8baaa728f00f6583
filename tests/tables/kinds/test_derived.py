"""Columns that an analyst derived from others (bands, logarithms, one-hot flags) stay true."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from schemas import learned, round_trip, scrambled_trip

from duosynth import DuosynthError, DuosynthWarning, Synthesizer

DERIVED = {
    "large": lambda x: x >= 100,
    "over": lambda x: (x > 100).astype(int),
    "any": lambda x: x > 0,
    "just under": lambda x: x.between(80, 99.99),
    "size": lambda x: pd.cut(x, [-1, 10, 25, 150, np.inf], labels=list("SMLX")).astype(str),
    "log": np.log1p,
    "rounded log": lambda x: np.log10(1 + x).round(3),
    "fee": lambda x: (0.02917 * x + 0.3).round(4),
    "square": np.square,
    "inverse": lambda x: (365 / x.where(x > 0)).round(3),
    "root": lambda x: np.sqrt(x).astype(np.float32),
}


def payments(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    amount = rng.lognormal(3.8, 1, rows).round(2)
    amount = np.select([rng.random(rows) < 0.05, rng.random(rows) < 0.05], [0, 100], amount)
    return pd.DataFrame({"amount": amount, "age": rng.integers(18, 90, rows)})


def flags(levels=8, rows=3000, seed=0, prefix="shop", **options):
    shares = 1 / np.arange(1, levels + 1)
    drawn = np.random.default_rng(seed).choice(levels, rows, p=shares / shares.sum())
    return pd.get_dummies(drawn, prefix=prefix, **options)


def spelled(schema):
    return {str(rule) for rule in schema.rules}


@pytest.mark.parametrize("name", DERIVED)
def test_a_derived_column_agrees_with_its_source_whatever_the_engine_draws(name):
    real = payments().assign(derived=lambda rows: DERIVED[name](rows["amount"]))
    schema, made = scrambled_trip(real)
    assert made.dtypes.equals(real.dtypes)
    # No real row shows on which side of an edge the numbers beside it fall.
    made = made[~made["amount"].between(0, 0.99, "right")]
    wanted = DERIVED[name](made["amount"])
    exact = wanted.dtype.kind != "f"
    agree = (
        made["derived"] == wanted
        if exact
        else np.isclose(made["derived"], wanted, atol=1e-4, equal_nan=True)
    )
    assert agree.mean() > 0.998
    assert learned(real, rules={"discover": False, "add": ["amount -> derived"]}).rules == tuple(
        rule for rule in schema.rules if rule.target == "derived"
    )
    assert "amount -> derived" not in spelled(learned(real, rules={"drop": ["amount -> derived"]}))


@pytest.mark.parametrize("order", [["yearly", "monthly"], ["monthly", "yearly"]])
def test_a_twelfth_is_computed_from_the_round_number(order):
    yearly = np.random.default_rng(0).lognormal(10.6, 0.5, 3000).round(-2)
    real = pd.DataFrame({"yearly": yearly, "monthly": (yearly / 12).round(2)})
    made = scrambled_trip(real[order])[1]
    assert np.allclose(made["monthly"], made["yearly"] / 12, rtol=0, atol=0.005)
    assert (made["yearly"] % 100 == 0).all()


def test_cents_are_computed_from_a_whole_total_that_keeps_its_formula():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"count": rng.integers(1, 40, 3000), "price": rng.integers(5, 900, 3000)})
    real = real.eval("total = count * price").eval("cents = 100 * total")
    assert {"total -> cents", "total ~ count, price"} <= spelled(learned(real))


@pytest.mark.parametrize("top", [5, 10, 50, 1000, 10_000])
def test_no_curve_stores_the_maximum_that_a_score_was_scaled_by(top):
    spend = np.append(np.random.default_rng(0).integers(1, 1000, 3000), 8763)
    real = pd.DataFrame({"spend": spend, "score": spend / 8763 * top})
    assert "curve" not in {rule.rule for rule in learned(real).rules}


@pytest.mark.parametrize("factor", [8763, 20 * 137])
def test_no_inverse_stores_an_extreme(factor):
    spend = np.append(np.random.default_rng(0).integers(200, 1000, 3000), [137, 8763])
    real = pd.DataFrame({"spend": spend, "score": factor / spend})
    assert "curve" not in {rule.rule for rule in learned(real).rules}


@pytest.mark.parametrize(("top", "add"), [(5000, []), (1000, ["net -> gross"])])
def test_a_tax_is_kept_though_the_largest_amount_is_round(top, add):
    net = np.append(np.random.default_rng(0).uniform(1, 900, 3000).round(2), top)
    real = pd.DataFrame({"net": net, "gross": (net * 1.19).round(2)})
    assert [rule.rule for rule in learned(real, rules={"add": add}).rules] == ["curve"]


def test_a_missing_number_has_its_own_band_and_no_logarithm():
    real = payments().assign(amount=lambda rows: rows["amount"].mask(rows.index % 10 == 0))

    def derived(amount):
        size = np.select([amount.isna(), amount >= 100], ["unknown", "large"], "small")
        return pd.DataFrame({"size": size, "log": np.log1p(amount)})

    made = scrambled_trip(real.join(derived(real["amount"])))[1]
    pd.testing.assert_frame_equal(made[["size", "log"]], derived(made["amount"]))


def test_no_edge_is_one_persons_number():
    amount = payments()["amount"].where(lambda x: x < 300, lambda x: x * 3 + 0.37).round(2)
    amount[0] = 500
    (bands,) = learned(pd.DataFrame({"amount": amount, "large": amount > 500})).rules
    assert bands.edges[0] % 100 == 0 and bands.edges[0] > 500


@pytest.mark.parametrize(
    "derived", ["x - x.min()", "x.max() - x", "x / x.max()", "100 * x / x.max()"]
)
def test_no_curve_stores_one_persons_extreme(derived):
    real = pd.DataFrame({"x": np.append(payments()["amount"].round(), [-8437, 187_300])})
    real["y"] = real.eval(derived).round(6)
    assert "curve" not in {rule.rule for rule in learned(real).rules}


def test_no_curve_stores_one_customers_rate():
    customer = np.r_[np.zeros(200, int), np.arange(2800) % 400 + 1]
    real = pd.DataFrame({"customer_id": customer, "sent": payments()["amount"] * (customer == 0)})
    real["fee"] = 0.0137 * real["sent"]
    assert "0.0137" not in learned(real).model_dump_json()
    assert "0.0137" in learned(real.drop(columns="customer_id")).model_dump_json()


def test_a_missing_cent_is_not_computed_away():
    real = payments().assign(paid=lambda rows: (rows["amount"] - 0.01 * (rows.index < 60)).round(2))
    assert round_trip(real)[1].eval("paid != amount").sum() >= 55


def test_a_price_is_not_computed_from_its_rounded_half():
    price = payments()["amount"].round() + 0.99
    real = pd.DataFrame({"deposit": (price / 2).round(2), "price": price})
    assert "price -> deposit" in spelled(learned(real))


def test_one_exact_result_of_a_curve_can_be_asked_for():
    real = payments().assign(log=lambda rows: np.log1p(rows["amount"]))
    rows = Synthesizer(seed=0).fit(real).sample(100, where="log=4.5")
    assert (rows["log"] == 4.5).all() and np.allclose(rows["amount"], np.expm1(4.5), rtol=0.05)


@pytest.mark.parametrize("name", ["large", "log"])
def test_a_declared_rule_with_strays_gets_a_notice(name):
    real = payments().assign(derived=lambda rows: DERIVED[name](rows["amount"]))
    real.loc[real["amount"].idxmax(), "amount"] = 7
    with pytest.warns(DuosynthWarning, match="Some real rows break"):
        learned(real, rules={"add": ["amount -> derived"]})


def test_one_customer_with_many_rows_makes_no_band():
    customer = np.r_[np.zeros(200, int), np.arange(2800) % 400 + 1]
    amount = payments()["amount"].clip(upper=900) + 5000 * (customer == 0)
    size = np.select(
        [amount > 4000, amount >= 100, amount < 10], ["small", "large", "small"], "mid"
    )
    real = pd.DataFrame({"customer_id": customer, "amount": amount.round(2), "size": size})
    assert not learned(real).rules
    assert spelled(learned(real.drop(columns="customer_id"))) == {"amount -> size"}


def test_a_loose_relation_is_left_to_the_engine():
    real, noise = payments(), np.random.default_rng(1).lognormal(0, 0.05, (2, 3000))
    real = real.assign(
        large=real["amount"] * noise[0] > 50, log=np.log1p(real["amount"] * noise[1])
    )
    assert not {rule.rule for rule in learned(real).rules} & {"bands", "curve"}


@settings(max_examples=10)
@given(st.integers(3, 30), st.booleans(), st.sampled_from([bool, int, float]), st.integers(0, 999))
def test_a_row_has_one_flag_of_each_group_whatever_the_engine_draws(levels, first, dtype, seed):
    groups = {
        "shop": flags(levels, seed=seed, dtype=dtype, drop_first=not first),
        "town": flags(5, seed=seed + 1, prefix="town", dtype=dtype),
    }
    real = pd.concat([payments(), *groups.values()], axis=1)
    made = scrambled_trip(real)[1]
    assert made.dtypes.equals(real.dtypes)
    for group in groups.values():
        assert set(made[group.columns].sum(axis=1)) == set(group.sum(axis=1))
        assert round_trip(real)[1][group.columns].equals(group)


def test_flags_keep_their_signal_and_can_be_asked_for(tmp_path):
    real = payments().join(flags(dtype=int))
    real["fraud"] = np.random.default_rng(1).random(3000) < np.where(real["shop_3"], 0.6, 0.05)
    Synthesizer(target="fraud", seed=0).fit(real).save(tmp_path / "m")
    model = Synthesizer.load(tmp_path / "m")
    rows = model.sample(500, where="shop_3=1")
    assert (rows["shop_3"] == 1).all() and (rows.filter(like="shop").sum(axis=1) == 1).all()
    assert rows["fraud"].mean() == pytest.approx(0.6, abs=0.1)
    select = {"prepare": {"select": {"trials": 2, "top_features": 1}}}
    kept = Synthesizer(target="fraud", recipe=select, seed=0).fit(real).sample(10).columns
    assert "shop_3" in kept and "shop_0" not in kept


def test_a_group_of_flags_can_be_dropped_or_added():
    real = payments().join(flags(4))
    (rule,) = learned(real).rules
    assert str(rule) == "shop_0 + shop_1 + shop_2 + shop_3 = 1"
    assert not learned(real, rules={"drop": [str(rule)]}).rules
    assert learned(real, rules={"discover": False, "add": [str(rule)]}).rules == (rule,)
    with pytest.warns(DuosynthWarning, match="Some real rows break"):
        made = scrambled_trip(real, rules={"add": ["shop_0 + shop_2 = 1"]})[1]
    assert (made["shop_0"] != made["shop_2"]).all()
    with pytest.raises(DuosynthError, match="columns of 0 and 1"):
        learned(real, rules={"add": ["shop_0 + age <= 1"]})


def test_flags_that_are_apart_by_chance_are_no_group():
    real = pd.DataFrame({f"mark {at}": np.arange(3000) // 20 == at for at in range(4)})
    assert not learned(real).rules


def test_a_few_rows_without_a_flag_do_not_come_back():
    real = flags(4)
    real.iloc[:4] = False
    assert (round_trip(real)[1].sum(axis=1) == 1).all()


@pytest.mark.parametrize("rate", [1.2, 0.8, 2, 100])
def test_a_price_keeps_its_99_though_its_conversion_comes_first(rate):
    rng = np.random.default_rng(0)
    cents = np.where(rng.random(2000) < 0.7, 99, rng.integers(0, 100, 2000))
    price = rng.lognormal(5.5, 1, 2000).round() + cents / 100
    real = pd.DataFrame({"converted": price * rate, "price": price}).round(2)
    assert list(learned(real).makers()) == ["converted"]


def test_a_quarter_of_a_whole_sum_is_computed_for_all_its_endings():
    loan = np.random.default_rng(0).lognormal(7, 1, 2000).round()
    real = pd.DataFrame({"loan": loan, "deposit_amount": loan / 4})
    assert list(learned(real).makers()) == ["deposit_amount"]
