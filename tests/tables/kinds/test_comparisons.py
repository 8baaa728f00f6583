"""A flag that compares two columns agrees with them, and keeps its share of each class."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from schemas import learned, round_trip, scrambled_trip

from duosynth import DuosynthError, DuosynthWarning, Synthesizer
from duosynth.recipe.model import load_recipe
from duosynth.synthesizer.inspection import inspect_table

FLAGS = {
    "over": ("amount, limit", lambda t: (t["amount"] > t["limit"]).astype(int)),
    "reached": ("amount, limit", lambda t: t["amount"] >= t["limit"]),
    "emptied": (
        "amount, limit",
        lambda t: (t["amount"] == t["limit"]).map({True: "Y", False: "N"}),
    ),
    "sign": ("amount, limit", lambda t: np.sign(t["amount"] - t["limit"]).astype(int)),
    "late": ("due, paid", lambda t: t["paid"] > t["due"]),
    "abroad": ("home, place", lambda t: t["home"] != t["place"]),
    "same channel": ("usual, used", lambda t: (t["usual"] == t["used"]).astype(int)),
}


def payments(rows=3000, seed=0):
    rng = np.random.default_rng(seed)

    def mostly(first, values):
        return np.where(rng.random(rows) < 0.7, first, rng.choice(values, rows))

    countries, channels = [f"c{number}" for number in range(15)], list("abcde")
    limit, amount = rng.lognormal(6, 0.8, rows).round(), rng.lognormal(5, 1.1, rows).round(2)
    home, usual = rng.choice(countries, rows), rng.choice(channels, rows)
    due = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, rows), "D")
    return pd.DataFrame(
        {
            "limit": limit,
            "amount": np.where(rng.random(rows) < 0.04, limit, amount),
            "home": home,
            "place": mostly(home, countries),
            "usual": usual,
            "used": mostly(usual, channels),
            "due": due,
            "paid": due + pd.to_timedelta(rng.normal(-5, 6, rows).round(), "D"),
        }
    )


def over(table):
    return FLAGS["over"][1](table)


def comparisons(schema):
    return [str(rule) for rule in schema.rules if rule.rule == "comparison"]


@pytest.mark.parametrize("name", FLAGS)
def test_a_flag_agrees_with_what_it_compares_whatever_the_engine_draws(name):
    sources, flag = FLAGS[name]
    real, text = payments().assign(flag=flag), f"{sources} -> flag"
    for rules in ({}, {"discover": False, "add": [text]}):
        made = scrambled_trip(real, rules=rules)[1]
        assert made.dtypes.equals(real.dtypes)
        assert made["flag"].tolist() == flag(made).tolist()
    assert not comparisons(learned(real, rules={"drop": [text]}))


@pytest.mark.parametrize("name", ["over", "emptied", "sign"])
def test_the_number_gives_way_to_the_flag(name):
    real = payments().assign(flag=FLAGS[name][1])
    shares = [rows["flag"].value_counts(normalize=True) for rows in (real, scrambled_trip(real)[1])]
    assert (shares[0] - shares[1]).abs().max() < 0.03


def test_counts_are_equal_as_often_as_the_flag_says():
    real = pd.DataFrame(np.random.default_rng(0).integers(1, 10, (3000, 2)), columns=["a", "b"])
    made = scrambled_trip(real.assign(flag=real["a"] == real["b"]))[1]
    assert made["flag"].equals(made["a"] == made["b"])
    assert made["flag"].mean() == pytest.approx(1 / 9, abs=0.025)


def test_rows_that_agree_are_left_alone():
    real = payments()[["limit", "amount"]].assign(flag=over)
    schema, made = round_trip(real)
    assert comparisons(schema) == ["amount, limit -> flag"]
    pd.testing.assert_frame_equal(
        made.drop(columns="flag"), round_trip(real.drop(columns="flag"))[1]
    )


@pytest.mark.parametrize("engine", ["trees", "kde-shift"])
def test_frauds_stay_over_their_limits(engine):
    real = payments(6000)[["limit", "amount"]].assign(flag=over)
    chance = np.where(real["flag"], 0.12, 0.01)
    real["fraud"] = np.random.default_rng(1).random(len(real)) < chance
    made = Synthesizer(target="fraud", engine=engine, seed=0).fit(real).sample(20_000, seed=0)
    assert made["flag"].equals(over(made))
    shares = [rows.groupby("fraud")["flag"].mean().tolist() for rows in (made, real)]
    assert shares[0] == pytest.approx(shares[1], abs=0.06)


def test_a_moved_number_keeps_its_bounds_and_what_is_computed_from_it():
    real = payments().assign(flag=over, log=lambda t: np.log1p(t["amount"]))
    real = real.assign(balance=real["limit"].sample(frac=1, random_state=0).to_numpy() / 2)
    real = real.assign(short=real["amount"] > real["balance"], large=real["amount"] >= 500)
    schema, made = scrambled_trip(real)
    assert made["flag"].equals(over(made))
    assert made["short"].equals(made["amount"] > made["balance"])
    assert made["large"].equals(made["amount"] >= 500)
    assert np.allclose(made["log"], np.log1p(made["amount"]))
    assert made["amount"].between(schema.column("amount").low, schema.column("amount").high).all()


def test_a_flag_that_only_trees_could_look_up_keeps_its_share_under_another_engine():
    real = payments(6000)[["amount"]]
    real["settled"] = real["amount"].mask(real.index % 12 == 0, real["amount"] // 2)
    real["flag"] = real["settled"] < real["amount"]
    made = Synthesizer(engine="kde-shift", seed=0).fit(real).sample(seed=0)
    assert made["flag"].mean() == pytest.approx(1 / 12, abs=0.02)


def test_no_amount_is_over_an_infinite_limit():
    real = payments().assign(limit=lambda t: t["limit"].mask(t.index % 5 == 0, np.inf))
    schema, made = scrambled_trip(real.assign(flag=over))
    assert made["flag"].equals(over(made))
    assert (made["amount"][made["limit"] == np.inf] == schema.column("amount").high).mean() < 0.01


def test_a_placeholder_date_is_on_neither_side():
    real, never = payments()[["due", "paid"]].astype("M8[s]"), pd.Timestamp("9999-12-31")
    unpaid = real.index % 7 == 0
    real = real.assign(flag=(real["paid"] > real["due"]) & ~unpaid)
    real["paid"] = real["paid"].mask(unpaid, never)
    made = scrambled_trip(real, rules={"add": ["paid, due -> flag"]})[1].query("paid != @never")
    assert made["flag"].equals(made["paid"] > made["due"])


@pytest.mark.parametrize(("engine", "kept"), [("trees", True), ("duo-gan", False)])
def test_inspect_lists_a_lookup_only_for_the_engine_that_keeps_it(engine, kept):
    real = payments()[["due", "paid"]].assign(flag=FLAGS["late"][1])
    assert bool(comparisons(inspect_table(real, load_recipe(engine=engine)).schema)) == kept


def test_a_blank_leaves_the_flag_as_drawn():
    real = payments().assign(flag=lambda t: over(t).astype("Int64").mask(t.index % 7 == 0))
    real["limit"] = real["limit"].mask(real.index % 10 == 0)
    made = scrambled_trip(real)[1]
    filled = made.dropna()
    assert filled["flag"].tolist() == over(filled).tolist()
    assert made["flag"].isna().mean() == pytest.approx(1 / 7, abs=0.01)
    assert made["flag"][made["limit"].isna()].mean() == pytest.approx(real["flag"].mean(), abs=0.07)


def test_a_few_strays_are_mended_and_more_make_no_rule():
    def with_strays(count):
        return payments().assign(flag=lambda t: over(t) ^ (t.index < count))

    assert comparisons(learned(with_strays(3))) == ["amount, limit -> flag"]
    assert not comparisons(learned(with_strays(30)))
    with pytest.warns(DuosynthWarning, match="Some real rows break"):
        learned(with_strays(3), rules={"add": ["amount, limit -> flag"]})
    with pytest.raises(DuosynthError, match="or comparison"):
        learned(with_strays(30), rules={"add": ["amount, limit -> flag"]})


def test_a_flag_is_left_to_the_engine_if_looking_it_up_would_lose_it():
    """An engine seldom draws one of many codes twice, unless they are a match."""
    rng = np.random.default_rng(0)
    billed, other = (pd.Series(rng.integers(0, 200, 6000)).map("z{}".format) for _ in range(2))
    real = pd.DataFrame({"billed": billed, "shipped": billed.where(billed.index % 5 == 0, other)})
    real["same"] = real["billed"] == real["shipped"]
    assert scrambled_trip(real)[1]["same"].mean() == pytest.approx(0.2, abs=0.02)


def test_no_rule_stores_what_one_customer_shows():
    real = payments().query("amount != limit").reset_index(drop=True)
    real["customer_id"] = np.where(real.index < 30, 100_000, 100_000 + real.index // 2)
    real.loc[:29, "amount"] = real["limit"]
    rules = learned(real.assign(flag=over)).rules
    assert [rule.results[1] for rule in rules if rule.rule == "comparison"] == [None]


@settings(max_examples=10, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), share=st.floats(0.02, 0.5))
def test_an_unrelated_flag_makes_no_rule(seed, share):
    real = payments(600, seed).assign(flag=np.random.default_rng(seed + 1).random(600) < share)
    assert not comparisons(learned(real))
