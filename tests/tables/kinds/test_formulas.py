"""A number that often follows from two others does so as often in a sample."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from schemas import learned, round_trip, scrambled_trip

from duosynth import DuosynthError, DuosynthWarning, Synthesizer


def ledger(rows=3000, seed=0):
    """Half of the frauds leave the books unbalanced, and a twentieth of the other rows do."""
    rng = np.random.default_rng(seed)
    fraud, paid_in = rng.random(rows) < 0.1, rng.random(rows) < 0.3
    amount = rng.lognormal(4, 1, rows).round(2)
    amount = np.where(rng.random(rows) < 0.3, np.ceil(amount), amount)
    before = rng.lognormal(7, 1, rows).round(2)
    slip = (rng.random(rows) < np.where(fraud, 0.5, 0.05)) * rng.lognormal(3, 1, rows)
    after = (before + np.where(paid_in, amount, -amount) - slip).round(2)
    kind = np.where(paid_in, "deposit", "withdrawal")
    return pd.DataFrame(
        {"after": after, "kind": kind, "before": before, "amount": amount, "fraud": fraud}
    )


def cards(scale, decimals):
    rng = np.random.default_rng(0)
    limit = rng.integers(2, 60, 2000) * 500
    owed = (limit * rng.beta(2, 2, 2000) * (rng.random(2000) < 0.9)).round(2)
    used = (scale * owed / limit).round(decimals)
    return pd.DataFrame({"limit": limit, "owed": owed, "used": used})


def balanced(rows):
    moved = rows["amount"].where(rows["kind"] == "deposit", -rows["amount"])
    return (rows["before"] + moved - rows["after"]).abs() < 0.005


def formulas(frame, **recipe):
    return [rule for rule in learned(frame, **recipe).rules if rule.rule == "formula"]


@pytest.fixture(scope="module")
def model():
    return Synthesizer(target="fraud", seed=0).fit(ledger())


def test_each_class_keeps_its_share_of_exceptions(model, tmp_path):
    model.save(tmp_path / "m")
    real, rows = ledger(), Synthesizer.load(tmp_path / "m").sample(10_000)
    wanted, kept = (balanced(each).groupby(each["fraud"]).mean() for each in (real, rows))
    assert kept[False] == pytest.approx(wanted[False], abs=0.03)
    assert kept[True] == pytest.approx(wanted[True], abs=0.1)


def test_the_amount_is_drawn_and_keeps_its_shape(model):
    real, drawn = ledger()["amount"], model.sample(10_000)["amount"]
    assert (drawn % 1 == 0).mean() == pytest.approx((real % 1 == 0).mean(), abs=0.03)
    assert drawn.median() == pytest.approx(real.median(), rel=0.05)


def test_one_exact_amount_can_still_be_asked_for(model):
    rows = model.sample(200, where=["amount = 61.37", "after > 900"])
    assert (rows["amount"] == 61.37).all() and (rows["after"] > 900).all()
    assert balanced(rows).mean() == pytest.approx(balanced(ledger()).mean(), abs=0.07)


def test_one_exact_result_can_be_asked_for(model):
    assert (model.sample(50, where="after = 1061.37")["after"] == 1061.37).all()


@settings(max_examples=12)
@given(
    st.sampled_from(["a + b", "a - b", "a * b", "a / b", "a * b / 100", "100 * a / b"]),
    st.floats(0.15, 1),
    st.permutations("abc"),
    st.integers(0, 999),
)
def test_any_working_holds_as_often_whatever_the_engine_draws(form, share, order, seed):
    rng = np.random.default_rng(seed)
    real = pd.DataFrame({"a": rng.uniform(200, 900, 800), "b": rng.uniform(10, 90, 800)}).round(2)
    exact = real.eval(form).round(3)
    real["c"] = exact.where(rng.random(800) < share, rng.permutation(exact))

    def held(rows):
        return np.isclose(rows["c"], rows.eval(form), rtol=1e-3, atol=0.011).mean()

    schema, rows = scrambled_trip(real[list(order)])
    assert schema.rules
    assert held(rows) > 0.6 * held(real)  # numbers drawn anyhow often lead out of bounds
    assert held(round_trip(real)[1]) == pytest.approx(held(real), abs=0.03)


def test_a_total_is_computed_and_not_its_price():
    rng = np.random.default_rng(0)
    quantity, price = rng.integers(1, 4, 1000), rng.lognormal(3, 1, 1000).round() + 0.99
    real = pd.DataFrame({"price": price, "total": (quantity * price).round(2), "n": quantity})
    (rule,) = formulas(real)
    assert (rule.target, set(rule.sources())) == ("total", {"price", "n"})


def test_a_computed_number_keeps_its_bounds_its_gaps_and_its_orders():
    rng = np.random.default_rng(0)
    limit = rng.integers(2, 60, 2000) * 500
    spent = (limit * rng.random(2000)).round(2)
    left = pd.Series(np.where(rng.random(2000) < 0.8, limit - spent, 0).round(2))
    real = pd.DataFrame({"limit": limit, "spent": spent, "left": left.mask(limit == 1000)})
    schema, rows = scrambled_trip(real)
    assert "formula" in {rule.rule for rule in schema.rules}
    assert rows["left"].isna().sum() == real["left"].isna().sum()
    for name in ("left", "spent"):
        assert not ((rows[name] < 0) | (rows[name] > rows["limit"])).any()


@pytest.mark.parametrize("seed", range(3))
def test_small_counts_and_close_columns_make_no_formula(seed):
    rng = np.random.default_rng(seed)
    real = pd.DataFrame(rng.poisson(rng.uniform(0.5, 40, 20), (2000, 20))).add_prefix("count ")
    real["built"] = rng.integers(1900, 2020, 2000)
    real["mended"] = real["built"] + rng.integers(0, 3, 2000)
    assert not formulas(real)


def test_an_exact_sum_is_not_found_twice():
    real = ledger().assign(after=lambda rows: (rows["before"] - rows["amount"]).round(2))
    assert [rule.rule for rule in learned(real).rules if rule.replaces] == ["sum"]


def test_no_note_promises_a_formula_in_every_row():
    assert not [note for note in learned(ledger()).notes() if "every row" in note and "~" in note]


@pytest.mark.parametrize("real", [ledger(), cards(1, 2), cards(1, 4), cards(100, 0)])
def test_a_found_formula_can_be_dropped_or_added_as_it_is_spelled(real):
    (rule,) = formulas(real)
    assert not formulas(real, rules={"drop": [str(rule)]})
    (added,) = formulas(real, rules={"discover": False, "add": [str(rule)]})
    assert added == rule


def test_a_formula_of_few_rows_is_kept_once_declared():
    real = ledger(4000)
    real["after"] += np.where(real.index < 100, 0, np.random.default_rng(0).uniform(1, 9, 4000))
    real["after"] = real["after"].round(2)
    assert not formulas(real)
    options = {"target": "fraud", "recipe": {"rules": {"add": ["after ~ before, amount"]}}}
    rows = Synthesizer(**options, seed=0).fit(real).sample()
    assert balanced(rows).mean() == pytest.approx(balanced(real).mean(), abs=0.01)


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        ("after ~ before, kind", "all of numbers"),
        ("fraud ~ before, amount", "numbers"),
        ("after ~ before, age", "too few rows"),
    ],
)
def test_a_formula_that_cannot_be_kept_is_refused(rule, why):
    real = ledger().assign(age=np.arange(3000) % 70)
    with pytest.raises(DuosynthError, match=why):
        learned(real, rules={"add": [rule]})


@pytest.mark.parametrize(("scale", "decimals"), [(1, 2), (1, 4), (100, 0)])
def test_a_rounded_share_is_kept_without_rounding_the_balance(scale, decimals):
    real = cards(scale, decimals)
    rows = Synthesizer(seed=0).fit(real).sample()
    kept = (scale * rows["owed"] / rows["limit"] - rows["used"]).abs() < 0.6 * 10.0**-decimals
    assert kept.mean() > 0.95
    drawn, wanted = ((each["owed"] % 1 == 0).mean() for each in (rows, real))
    assert drawn == pytest.approx(wanted, abs=0.03)


def test_a_narrow_ratio_of_wide_columns_keeps_its_spread():
    rng = np.random.default_rng(0)
    litres = rng.lognormal(3.3, 0.8, 2000).round(2)
    paid = (litres * rng.normal(1.7, 0.03, 2000)).round(2)
    rows = scrambled_trip(pd.DataFrame({"litres": litres, "paid": paid, "each": paid / litres}))[1]
    assert rows["each"].std() == pytest.approx(0.03, rel=0.2)
    assert np.isclose(rows["paid"], rows["litres"] * rows["each"], atol=0.006).mean() > 0.95


def test_a_formula_that_no_column_can_bear_is_offered():
    rng = np.random.default_rng(0)
    rate = (rng.choice([0.0067, 0.058, 1.27], 2000) * rng.lognormal(0, 0.03, 2000)).round(6)
    amount = (rng.lognormal(5, 1, 2000) / rate).round(2)
    amount = np.where(rng.random(2000) < 0.4, amount.round(-1).clip(10), amount)
    real = pd.DataFrame({"amount": amount, "rate": rate, "usd": (amount * rate).round(2)})
    with pytest.warns(
        DuosynthWarning, match="keep '(usd ~ (amount|rate), .*)' only roughly"
    ) as said:
        assert not formulas(real)
    offered = str(said[0].message).split("'")[1]
    assert len(formulas(real, rules={"add": [offered]})) == 1
    assert not formulas(real, rules={"drop": [offered]})


def test_it_is_offered_though_most_rows_are_in_the_home_currency():
    rng = np.random.default_rng(0)
    rate, worth = rng.choice([1, 1.08, 0.0067], 2000, p=[0.6, 0.3, 0.1]), rng.lognormal(6, 1, 2000)
    amount = np.where(rate < 1, (worth / rate).round(), worth.round(2))
    with pytest.warns(DuosynthWarning, match="only roughly"):
        formulas(pd.DataFrame({"amount": amount, "rate": rate, "usd": (amount * rate).round(2)}))


def test_a_small_fee_on_a_large_balance_is_an_exception():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"old": rng.lognormal(17, 0.5, 2000), "out": rng.lognormal(9, 1, 2000)})
    real = real.round(2).eval("new = old - out") - np.outer(rng.random(2000) < 0.3, [0, 0, 2.5])
    rows = round_trip(real.round(2))[1]
    assert (rows.eval("old - out - new") > 1).mean() == pytest.approx(0.3, abs=0.04)


@settings(max_examples=20)
@given(st.integers(0, 999), st.permutations(["gross", "cut", "net", "spent", "cap"]))
def test_no_order_is_lost_to_a_formula(seed, names):
    rng = np.random.default_rng(seed)
    gross = rng.lognormal(7, rng.uniform(0.1, 1), 600).round(2)
    cut = (gross * rng.beta(1, rng.uniform(1, 9), 600)).round(2)
    net = ((gross - cut) * np.where(rng.random(600) < 0.7, 1, rng.random(600))).round(2)
    real = pd.DataFrame({"gross": gross, "cut": cut, "net": net})
    real["spent"] = (net * rng.uniform(0.5, 1, 600)).round(2)
    real["cap"] = (gross * rng.uniform(1, 1.5, 600)).round(2)
    rows = scrambled_trip(real[names])[1]
    assert rows.eval("spent <= net <= gross <= cap").all()


def test_a_formula_gives_way_to_orders_that_it_could_break():
    rng = np.random.default_rng(0)
    gross = rng.lognormal(7, 1, 1000).round(2)
    cut = (gross * rng.uniform(0.01, 0.4, 1000)).round(-1)
    net = ((gross - cut) * np.where(rng.random(1000) < 0.7, 1, 0.9)).round(2)
    real = pd.DataFrame({"gross": gross, "cut": cut, "net": net}).query("cut <= net")
    only_net = {"columns": {"gross": {"min": 0}, "cut": {"min": 0}}}
    assert formulas(real.assign(net=real["net"].mask(real.index < 9, 0)), **only_net)
    assert scrambled_trip(real, **only_net)[1].eval("cut <= net <= gross").all()
    assert [rule.target for rule in formulas(real)] == ["gross"]


@pytest.mark.parametrize("third", ["ratio", "exact ratio", "net"])
def test_price_points_that_only_a_few_frauds_have_are_kept(third):
    rng = np.random.default_rng(0)
    fraud = np.arange(20_000) < 100
    tests = np.where(fraud & (rng.random(20_000) < 0.7), rng.choice([1, 9.99], 20_000), np.nan)
    amount = pd.Series(tests).fillna(pd.Series(rng.lognormal(3.5, 1, 20_000))).round(2)
    other = (amount * rng.uniform(0.01, 0.4, 20_000)).round(2) + 0.01
    net = (amount - other).mask(rng.random(20_000) < 0.03, 0).round(2)
    thirds = {"ratio": (amount / other).round(2), "exact ratio": amount / other, "net": net}
    real = pd.DataFrame({"amount": amount, "other": other, "third": thirds[third]})
    assert "amount" not in [rule.target for rule in learned(real, fraud).rules if rule.replaces]


@pytest.mark.parametrize("income_step", [0.01, 1000])
def test_round_loans_stay_round_beside_a_ratio(income_step):
    rng = np.random.default_rng(0)
    step = rng.choice([25, 1000], 2000)
    loan = (rng.lognormal(9.2, 0.6, 2000) / step).round().clip(1) * step
    income = ((rng.lognormal(11, 0.5, 2000) / income_step).round() * income_step).round(2)
    real = pd.DataFrame({"loan": loan, "income": income, "share": (loan / income).round(2)})
    rows = round_trip(real)[1]
    assert (rows["loan"] % 1000 == 0).mean() == pytest.approx((loan % 1000 == 0).mean(), abs=0.01)
    assert [rule.target for rule in formulas(real)] == ["share"]


@pytest.mark.parametrize("with_fee", [0.3, 0.9])
def test_a_near_miss_stays_near_whatever_the_engine_draws(with_fee):
    rng = np.random.default_rng(0)
    old, amount = rng.lognormal(8, 0.8, 2000) + 300, rng.lognormal(3, 0.7, 2000)
    fee = (rng.random(2000) < with_fee) * rng.uniform(0.5, 5, 2000)
    real = pd.DataFrame({"old": old, "amount": amount}).round(2)
    real["new"] = (real["old"] - real["amount"] - fee).round(2)
    fees = scrambled_trip(real)[1].eval("old - amount - new").round(2)
    assert fees.between(0, 5).mean() > 0.98
    assert (fees > 0).mean() == pytest.approx(with_fee, abs=0.03)


def test_a_cap_and_a_refusal_are_no_near_misses():
    rng = np.random.default_rng(0)
    due, rate = rng.lognormal(7, 0.5, 3000).round(2), rng.uniform(0.6, 1, 3000).round(3)
    paid = due * rate - (rng.random(3000) < 0.3) * rng.uniform(1, 9, 3000)
    paid = np.where(rng.random(3000) < 0.1, 0, paid.clip(0, 2000)).round(2)
    real = pd.DataFrame({"due": due, "rate": rate, "paid": paid})
    rows = Synthesizer(seed=0, recipe={"rules": {"add": ["paid ~ due, rate"]}}).fit(real).sample()
    for exact in (0, 2000):
        assert (rows["paid"] == exact).mean() == pytest.approx((paid == exact).mean(), abs=0.015)


@pytest.mark.parametrize("rules", [{}, {"discover": False, "add": ["paid ~ claim, excess"]}])
def test_a_source_may_have_few_values(rules):
    rng = np.random.default_rng(0)
    claim, excess = rng.lognormal(7.5, 1, 3000).round(2), rng.choice([250, 500, 1000], 3000)
    paid = np.where(rng.random(3000) < 0.25, 0, (claim - excess).clip(0)).round(2)
    real = pd.DataFrame({"claim": claim, "excess": excess, "paid": paid})
    rows = Synthesizer(seed=0, recipe={"rules": rules}).fit(real).sample()
    kept, wanted = (each.eval("abs(claim - excess - paid) < 0.005").mean() for each in (rows, real))
    assert kept == pytest.approx(wanted, abs=0.04)


def test_an_order_on_a_source_costs_a_formula_only_the_rows_that_it_mends():
    rng = np.random.default_rng(0)
    count, price = rng.geometric(0.2, 3000), rng.lognormal(2, 1, 3000).round() + 1.99
    net = (count * price * np.where(rng.random(3000) < 0.05, 1.3, 1)).round(2)
    tax = rng.lognormal(0, 1, 3000).round(2)
    real = pd.DataFrame({"count": count, "price": price, "net": net, "tax": tax})
    real["total"] = (net + tax).round(2)
    rules = {"add": ["total = net + tax", "net ~ count, price", "count < total"]}
    rows = scrambled_trip(real, rules=rules)[1]
    assert rows.eval("count < total and abs(net + tax - total) < 0.005").all()
    assert np.isclose(rows["net"], rows["count"] * rows["price"], atol=0.006).mean() > 0.85


@pytest.mark.parametrize("rule", ["gap", "formula"])
def test_no_rule_stores_the_odd_fee_of_one_customer_with_many_rows(rule):
    rng = np.random.default_rng(0)
    customer = np.r_[np.zeros(60, int), np.arange(1940) % 400 + 1]
    fee = np.where(customer == 0, 17.43, (rng.random(2000) < 0.3) * rng.uniform(1, 5, 2000))
    amount = rng.lognormal(3, 0.7, 2000).round(2) * (rule == "formula")
    real = pd.DataFrame({"customer_id": customer, "amount": amount})
    real["new"] = rng.lognormal(8, 0.8, 2000).round(2)
    real["old"] = (real["new"] + amount + fee).round(2)
    schema = learned(real)
    assert rule in [each.rule for each in schema.rules]
    assert "17.43" not in schema.model_dump_json()


DUES = {
    "a long sum": lambda rows: rows["net"] + rows["tax"] + rows["fee"],
    "a curve": lambda rows: rows["net"] * 1.2,
    "a gap": lambda rows: rows["net"] + np.resize([0, 0, 0, 1, 3, 7], len(rows)),
}


@pytest.mark.parametrize("due", DUES.values(), ids=DUES)
def test_a_bill_that_a_rule_makes_is_as_often_paid_in_full(due):
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.lognormal([5, 3, 2], 1, (3000, 3)), columns=["net", "tax", "fee"])
    real = real.round(2).assign(due=due).round(2)
    real["paid"] = (real["due"] * np.minimum(5 * rng.random(3000), 1)).round(2)
    found = list(map(str, learned(real).rules))
    for rules in ({}, {"add": found, "discover": False}):
        made = Synthesizer(seed=0, recipe={"rules": rules}).fit(real).sample(seed=0)
        assert (made["paid"] == made["due"]).mean() == pytest.approx(0.8, abs=0.04)
        assert (made["paid"] <= made["due"]).all()


@pytest.mark.parametrize("rules", [{}, {"add": ["amount = net + fee", "settled ~ amount"]}])
def test_a_computed_amount_with_one_usual_price_is_as_often_settled(rules):
    rng = np.random.default_rng(0)
    usual = rng.random(4000) < 0.62
    net, fee = np.where(usual, [[9], [1]], rng.lognormal([[3], [1]], 1, (2, 4000))).round(2)
    real = pd.DataFrame({"net": net, "fee": fee, "amount": (net + fee).round(2)})
    real["settled"] = real["amount"] * (rng.random(4000) < 0.93)
    made = Synthesizer(seed=0, recipe={"rules": rules}).fit(real).sample(seed=0)
    assert (made["settled"] == made["amount"]).mean() == pytest.approx(0.93, abs=0.03)


SETTLED = ["settled ~ amount", "settled <= amount"]


@pytest.mark.parametrize("rules", [{}, {"add": SETTLED}, {"add": SETTLED[::-1]}])
def test_declined_payments_have_the_amounts_of_settled_ones(rules):
    rng = np.random.default_rng(0)
    cash, approved = rng.random(4000) < 0.2, rng.random(4000) < 0.95
    notes = rng.choice([20, 40, 50, 100, 200], 4000)
    amount = np.where(cash, notes, rng.lognormal(3, 1, 4000).round(2))
    real = pd.DataFrame({"cash": cash, "amount": amount, "settled": amount * approved})
    made = Synthesizer(seed=0, recipe={"rules": rules}).fit(real).sample(20_000, seed=0)
    declined = made["settled"] == 0
    assert declined.mean() == pytest.approx(0.05, abs=0.015)
    assert made["amount"][declined & made["cash"]].isin(notes).mean() > 0.95
    assert (made["settled"] == made["amount"])[~declined].mean() > 0.99
    assert scrambled_trip(real, rules=rules)[1].eval("settled == amount").mean() > 0.93
