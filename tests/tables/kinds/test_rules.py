"""Rules are found on strong evidence, and hold whatever the engine draws."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from schemas import learned, round_trip, scrambled_trip

from duosynth import DuosynthError, DuosynthWarning, Synthesizer


def orders(rows=800, seed=0):
    rng = np.random.default_rng(seed)
    placed = pd.Series(rng.integers(17 * 10**8, 17 * 10**8 + 3 * 10**7, rows).view("M8[s]"))
    shipped = placed + rng.integers(1, 5 * 86_400, rows).view("m8[s]")
    city, limit = rng.integers(0, 12, rows), rng.integers(1, 60, rows) * 500
    net, tax = rng.lognormal(4, 1, rows).round(2), rng.lognormal(1, 1, rows).round(2)
    return pd.DataFrame(
        {
            "total": (net + tax).round(2),
            "net": net,
            "tax": tax,
            "delivered": (shipped + rng.integers(0, 10**6, rows).view("m8[s]")).mask(city == 3),
            "placed": placed,
            "shipped": shipped,
            "hour": placed.dt.hour,
            "weekend": placed.dt.day_of_week >= 5,
            "day": placed.dt.normalize(),
            "days to ship": (shipped - placed).dt.days,
            "country": [f"land {c // 4}" for c in city],
            "city": [f"city {c}" for c in city],
            "limit": limit,
            "used": (limit * rng.random(rows)).round(),
        }
    )


def rules(schema):
    return {str(rule) for rule in schema.rules}


def test_rules_are_found():
    assert rules(learned(orders())) >= {
        "total = tax + net",
        "placed < shipped",
        "shipped < delivered",
        "placed -> hour",
        "placed -> weekend",
        "placed -> day",
        "placed, shipped -> days to ship",
        "city -> country",
        "used < limit",
    }


@settings(max_examples=8)
@given(st.integers(300, 600), st.integers(0, 2**32))
def test_rules_hold_even_if_the_engine_ignores_them(rows, seed):
    real = orders(rows, seed)
    made = scrambled_trip(real)[1]
    assert made.dtypes.equals(real.dtypes)
    assert np.allclose(made["total"], made["net"] + made["tax"], rtol=0, atol=1e-9)
    assert (made["placed"] < made["shipped"]).all() and not (
        made["delivered"] < made["shipped"]
    ).any()
    assert made["hour"].equals(made["placed"].dt.hour)
    assert made["weekend"].equals(made["placed"].dt.day_of_week >= 5)
    assert made["day"].equals(made["placed"].dt.normalize())
    assert made["days to ship"].equals((made["shipped"] - made["placed"]).dt.days)
    assert (made.groupby("city")["country"].nunique() == 1).all()
    assert (made["used"] <= made["limit"]).all() and (made["limit"] % 500 == 0).all()


def test_a_perfect_engine_loses_only_the_extremes_to_rules():
    real = orders()
    made = round_trip(real)[1]
    assert ((made == real) | real.isna()).mean().min() > 0.95


def test_unrelated_columns_and_weak_evidence_give_no_rule():
    rng, rows = np.random.default_rng(0), 2000
    age = rng.integers(18, 90, rows)
    real = pd.DataFrame(
        {
            "age": age,
            "income": rng.integers(10_000, 90_000, rows),
            "children": rng.poisson(1, rows),
            "nearly": np.append(age[:-3] + rng.integers(0, 9, rows - 3), [1, 2, 3]),
            "seldom": np.arange(rows) < 6,
            "group": np.where(np.arange(rows) < 6, "a", rng.choice(["b", "c"], rows)),
            "user_id": (user := rng.integers(0, 150, rows)),
            "home": [f"town {u % 7}" for u in user],
            "born": rng.integers(0, 10**8, rows).view("M8[s]"),
            "seen": rng.integers(10**9, 11 * 10**8, rows).view("M8[s]"),
        }
    )
    assert rules(learned(real)) == set()


def test_one_mistyped_row_costs_no_rule():
    clean = orders(3000).assign(
        large=lambda rows: rows["net"] > 100, log=lambda t: np.log(t["tax"])
    )
    dirty = clean.copy()
    slips = {"total": 1.0, "hour": 99, "country": "land 0", "used": 10**6, "log": 0.0}
    row = np.flatnonzero((clean["country"] == "land 2") & ~clean["large"])[0]
    dirty.loc[row, [*slips, "large"]] = [*slips.values(), True]
    dirty.loc[row + 1, "shipped"] = clean.loc[row + 1, "placed"] - pd.Timedelta(days=3)
    assert rules(learned(dirty)) == rules(learned(clean))


def test_a_round_total_is_drawn_and_a_term_computed():
    rng = np.random.default_rng(0)
    loan = (rng.lognormal(9, 0.6, 1000) / 500).round().clip(1) * 500
    repaid = (loan * rng.random(1000)).round(2)
    made = scrambled_trip(
        pd.DataFrame({"loan": loan, "repaid": repaid, "owed": (loan - repaid).round(2)})
    )[1]
    assert (made["loan"] % 500 == 0).all() and (made >= 0).all(axis=None)
    assert np.allclose(made["loan"], made["repaid"] + made["owed"])


def test_a_computed_term_is_not_negative_beside_the_orders_that_follow_from_its_sum():
    rng = np.random.default_rng(0)
    payment = rng.integers(2, 60, 2000) * 50.0
    parts = (payment[:, None] * rng.dirichlet([4, 1, 3], 2000)).round(2)
    real = pd.DataFrame({"payment": payment, "fee": parts[:, 1], "principal": parts[:, 2]})
    real = real.eval("interest = payment - fee - principal").round(2)
    sizes = {
        "size": pd.cut(payment, [0, 500, 1000, 2000, 3000]).astype(str),
        "large": payment > 1000,
    }
    made = scrambled_trip(real.assign(**sizes))[1]
    assert made["large"].equals(made["payment"] > 1000)
    assert (made[real.columns] >= 0).all(axis=None) and (made["payment"] % 50 == 0).all()
    assert np.allclose(made.eval("interest + fee + principal"), made["payment"])


def test_a_difference_never_goes_negative():
    rng = np.random.default_rng(0)
    before, paid_in = rng.integers(0, 900, 900), rng.integers(0, 300, 900)
    paid_out = ((before + paid_in) * rng.random(900)).astype(int)
    real = pd.DataFrame(
        {"a": before, "b": paid_in, "c": paid_out, "d": before + paid_in - paid_out}
    )
    made = scrambled_trip(real)[1]
    assert (made["d"] == made["a"] + made["b"] - made["c"]).all() and (made >= 0).all(axis=None)


@pytest.mark.parametrize("parts", [2, 4])
@pytest.mark.parametrize("unit", [1, 100])
def test_no_part_is_negative_where_one_total_is_broken_down_three_ways(parts, unit):
    rng = np.random.default_rng(0)
    total = rng.lognormal(7, 1, 3000).astype(int) + 50
    splits = {way: rng.multinomial(total, rng.dirichlet([3] * parts, 3000)) for way in "abc"}
    real = pd.DataFrame({f"{w}{n}": splits[w][:, n] / unit for w in "abc" for n in range(parts)})
    made = scrambled_trip(real)[1]
    first, *others = (made.filter(like=way).sum(axis=1) for way in "abc")
    assert np.allclose(others, first) and (made >= 0).all(axis=None)
    assert (made == 0).mean().max() < 0.02


def test_terms_that_shrink_keep_their_orders_and_bounds():
    rng = np.random.default_rng(0)
    rent, fee = rng.integers(6, 20, 3000) * 100, rng.integers(500, 600, 3000)
    real = pd.DataFrame({"rent": rent, "fee": fee, "food": rng.integers(0, rent)})
    real = real.assign(left=rng.integers(0, 300, 3000)).eval("income = rent + food + left")
    bounds = {"income": {"max": int(real["income"].max())}, "fee": {"min": 500}}
    for order in ("food <= rent", "fee <= rent"):
        rules = {"add": ["left = income - rent - food", order], "discover": False}
        made = scrambled_trip(real, rules=rules, columns=bounds)[1]
        assert made.eval(f"{order} and fee >= 500 and rent >= 600").all()


def test_invented_categories_obey_a_lookup_too():
    rng = np.random.default_rng(0)
    code = np.append(rng.integers(0, 20, 1500), rng.integers(20, 9000, 500))
    real = pd.DataFrame({"zip": [f"{c:05d}" for c in code], "state": [f"S{c % 4}" for c in code]})
    made = round_trip(real, batch=700)[1]
    assert (made.groupby("zip")["state"].nunique() == 1).all()


def test_gaps_their_signal_and_the_later_times_hours_survive():
    rng, rows = np.random.default_rng(0), 3000
    fraud = rng.random(rows) < 0.1
    signup = pd.Series(rng.integers(17 * 10**8, 17 * 10**8 + 10**7, rows).view("M8[s]"))
    evening = rng.integers(2, 90, rows) * 86_400 + rng.integers(18 * 3600, 22 * 3600, rows)
    quick = signup + rng.integers(1, 60, rows).view("m8[s]")
    purchase = quick.where(fraud, signup.dt.normalize() + evening.view("m8[s]"))
    real = pd.DataFrame({"signup": signup, "purchase": purchase, "fraud": fraud})
    made = Synthesizer(target="fraud", seed=0).fit(real).sample()
    gap = (made["purchase"] - made["signup"]).dt.total_seconds()
    assert gap.min() > 0 and ((gap <= 60) == made["fraud"]).mean() > 0.99
    assert made["purchase"][~made["fraud"]].dt.hour.between(18, 21).mean() > 0.98


def test_times_that_are_close_either_way_round_stay_close():
    rng = np.random.default_rng(0)
    planned = pd.Series(rng.integers(10**9, 11 * 10**8, 500).view("M8[s]"))
    real = pd.DataFrame({"a": planned, "b": planned + rng.integers(-300, 900, 500).view("m8[s]")})
    schema, made = scrambled_trip(real)
    assert rules(schema) == {"a ~ b"}
    assert (made["b"] - made["a"]).dt.total_seconds().between(-300, 900).mean() > 0.95


def test_the_recipe_drops_and_adds_rules():
    real = orders()[["total", "net", "tax", "city", "country"]].rename(columns={"tax": "a+b"})
    options = {"drop": ["city -> country"], "add": ["NET >= `a+b`"]}
    with pytest.warns(DuosynthWarning, match="Some real rows break"):
        schema, made = scrambled_trip(real, rules=options)
    assert rules(schema) == {"`a+b` <= net", "total = `a+b` + net"}
    assert (made["net"] >= made["a+b"]).all() and np.allclose(
        made["total"], made["net"] + made["a+b"]
    )
    assert rules(learned(real, rules={"discover": False})) == set()


def test_every_rule_that_is_found_can_be_declared():
    real = orders()
    found = rules(learned(real))
    assert rules(learned(real, rules={"discover": False, "add": sorted(found)})) == found


@pytest.mark.parametrize(
    ("added", "message"),
    [
        (["net * 2"], "not understood"),
        (["nett < tax"], "Did you mean 'net'"),
        (["net < net"], "twice"),
        (["city < net"], "two number columns"),
        (["total = net + city"], "all of numbers"),
        (["net -> city"], "no table or calendar"),
        (["id < net"], "invented"),
        (["net < tax", "tax < net"], "another rule"),
        (["net < tax", "tax < total", "total < net"], "another rule"),
    ],
)
def test_a_rule_that_cannot_be_kept_is_refused(added, message):
    real = orders(100)[["total", "net", "tax", "city"]].assign(id=range(100))
    with pytest.raises(DuosynthError, match=message):
        learned(real, rules={"add": added})


@pytest.mark.parametrize("rules", [{}, {"add": ["plan -> fee"]}])
def test_a_lookup_stores_no_number_of_one_customer_with_many_rows(rules):
    customer = np.r_[np.zeros(60, int), np.arange(1940) % 400 + 1]
    plan = np.where(customer == 0, "bespoke", np.array(["free", "plus", "gold"])[customer % 3])
    fee = pd.Series(plan).map({"bespoke": 17.43, "free": 0, "plus": 9.5, "gold": 25})
    real = pd.DataFrame({"customer_id": customer, "plan": plan, "fee": fee})
    schema = learned(real, rules=rules)
    assert "plan -> fee" in map(str, schema.rules)
    assert "17.43" not in schema.model_dump_json()


@pytest.mark.parametrize("decimals", [0, 2])
def test_a_total_of_terms_that_were_rounded_apart_is_computed(decimals):
    rng = np.random.default_rng(0)
    terms = pd.DataFrame(rng.lognormal(6, 1, (1500, 4)), columns=["parts", "labour", "hire", "aid"])
    real = terms.assign(claim=terms.eval("parts + labour + hire + aid")).round(decimals)
    error = "abs(parts + labour + hire + aid - claim)"
    assert (real.eval(error) > 1e-6).mean() > 0.3
    assert scrambled_trip(real)[1].eval(error).max() < 1e-6
    assert "sum" not in [
        rule.rule
        for rule in learned(
            real.assign(claim=real["claim"] + rng.normal(0, 5, 1500).round(decimals))
        ).rules
    ]


def test_a_sum_is_solved_for_a_term_that_can_hold_its_decimals():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"a": rng.integers(2, 20, 900), "b": rng.integers(4, 60, 900) / 2})
    real = real.assign(c=rng.integers(5, 60, 900)).eval("total = a + b + c")
    schema, made = scrambled_trip(real, columns={"total": {"min": 9}})
    assert [rule.target for rule in schema.rules if rule.rule == "sum"] == ["b"]
    assert made.eval("total == a + b + c").all()
