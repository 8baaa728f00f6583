"""A rule must not cost a class what sets it apart."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from schemas import learned, round_trip, scrambled_trip

from duosynth import Synthesizer
from duosynth.tables.schema import Schema

ROWS = 4000
FRAUD = np.arange(ROWS) % 20 == 0


def rules_of(schema):
    return {str(rule) for rule in schema.rules}


def one_each(frame, source, target):
    return (frame.groupby(source, observed=True)[target].nunique(dropna=False) == 1).all()


def places(cities=40):
    """Half of the zips are rare. Every fraud has one of those, in state 3."""
    rng = np.random.default_rng(0)
    code = np.where(rng.random(ROWS) < 0.5, rng.integers(0, 80, ROWS), rng.integers(80, 9000, ROWS))
    code[FRAUD] = rng.integers(10, 900, FRAUD.sum()) * 10 + 3
    return pd.DataFrame(
        {
            "zip": [f"{10000 + 7 * c}" for c in code],
            "city": [f"town {c % cities}" for c in code],
            "state": [f"S{c % 10}" for c in code],
        }
    )


def claims(totals):
    """Seven frauds in ten have these totals."""
    rng = np.random.default_rng(0)
    heaped = FRAUD & (rng.random(ROWS) < 0.7)
    total = np.where(heaped, totals(rng), rng.lognormal(7, 0.9, ROWS)).round(2)
    parts = (total * rng.beta(6, 4, ROWS)).round(2)
    return pd.DataFrame({"parts": parts, "labour": (total - parts).round(2), "total": total})


def price_points(rng):
    return rng.choice([2000, 2500, 3000], ROWS)


def just_under(rng):
    return rng.uniform(980, 1000, ROWS)


def whole_amounts(rng):
    return rng.lognormal(7, 0.9, ROWS).round()


@pytest.mark.parametrize("dtype", [object, "category", "int64"])
def test_rows_with_invented_sources_keep_their_results_in_every_batch(dtype):
    real = places().astype({"zip": dtype})
    schema, made = round_trip(real, FRAUD, batch=700)
    assert rules_of(schema) == {"zip -> state", "zip -> city"}
    assert made["state"].equals(real["state"]) and made["city"].equals(real["city"])
    assert one_each(made, "zip", "state") and one_each(made, "zip", "city")
    assert made["zip"].dtype.name == real["zip"].dtype.name
    counts = real["zip"].value_counts()
    assert not made["zip"].isin(counts.index[counts < 5]).any()
    assert made["zip"].nunique() > 0.6 * real["zip"].nunique()


@pytest.mark.parametrize("cities", [40, 2000])
def test_invented_sources_have_one_result_whatever_an_engine_draws(cities):
    schema, made = scrambled_trip(places(cities))
    assert schema.column("city").invents == (cities == 2000)
    assert one_each(made, "zip", "state") and one_each(made, "zip", "city")
    assert one_each(made, "city", "state")


def test_rare_results_are_invented_too():
    real = places(2000)
    made = round_trip(real, FRAUD, batch=700)[1]
    counts = real["city"].value_counts()
    assert not made["city"].isin(counts.index[counts < 5]).any()
    assert made["state"].equals(real["state"]) and one_each(made, "zip", "city")
    assert made["city"].nunique() > 0.6 * real["city"].nunique()


def test_a_result_may_be_a_number_or_missing():
    real = places().drop(columns="city")
    real["rate"] = real.pop("state").map({f"S{at}": (at - 4) / 2 for at in range(9)})
    schema, made = round_trip(real, FRAUD)
    assert rules_of(schema) == {"zip -> rate"}
    assert made["rate"].equals(real["rate"]) and one_each(made, "zip", "rate")


def test_a_result_of_a_few_peoples_rare_sources_has_no_pool():
    real = places().drop(columns="city")
    real["customer_id"] = [f"C{at // 4:05d}" for at in range(ROWS)]
    real.loc[:11, ["zip", "state"]] = [[f"9{at:04d}", "far"] for at in range(12)]  # three people
    real.loc[100:199, ["zip", "state"]] = ["99999", "far"]
    schema = learned(real)
    far = schema.column("state").categories.index("far")
    assert far in schema.rules[0].results and far not in schema.rules[0].pools.results


def test_a_source_in_a_match_keeps_its_lookup_without_pools():
    real = places().drop(columns="city")
    real["billing_zip"] = real["zip"].where(np.arange(ROWS) % 9 > 0, real["zip"].to_numpy()[::-1])
    schema, made = round_trip(real, FRAUD)
    assert [rule.rule for rule in schema.rules] == ["lookup", "match"]
    assert schema.rules[0].pools is None
    assert made.groupby("zip")["state"].nunique().max() == 1


@pytest.mark.parametrize(
    "damage", [{"sizes": [10**9] * 10}, {"results": [99] * 10}, {"within": []}]
)
def test_damaged_pools_are_refused(damage):
    stored = learned(places().drop(columns="city")).model_dump(mode="json")
    stored["rules"][0]["pools"] |= damage
    with pytest.raises(ValidationError):
        Schema.model_validate(stored)


def test_a_sample_keeps_the_state_of_frauds_with_rare_zips():
    real = places().assign(fraud=FRAUD)
    made = Synthesizer(target="fraud", seed=0).fit(real).sample()
    assert (made["state"][made["fraud"]] == "S3").mean() > 0.9
    assert (made["state"][~made["fraud"]] == "S3").mean() < 0.15
    assert one_each(made, "zip", "state") and one_each(made, "zip", "city")


@pytest.mark.parametrize("totals", [price_points, just_under, whole_amounts])
def test_a_total_on_which_a_class_heaps_is_drawn(totals):
    real = claims(totals)
    assert "total = labour + parts" in rules_of(learned(real))
    assert "parts = total - labour" in rules_of(learned(real, FRAUD))


@pytest.mark.parametrize("blank", ["labour", "parts"])
def test_a_sum_is_found_though_the_term_that_would_spare_a_heap_lacks_its_blanks(blank):
    real = claims(price_points)
    real.loc[::9, [blank, "total"]] = np.nan
    assert "sum" in {rule.rule for rule in learned(real, FRAUD).rules}


def test_a_total_that_is_only_higher_in_a_class_is_computed():
    real = claims(lambda rng: rng.lognormal(9, 0.4, ROWS))
    assert "total = labour + parts" in rules_of(learned(real, FRAUD))


def test_a_small_fee_is_not_computed_to_spare_a_heap():
    real = claims(price_points)[["total"]]
    real["fee"] = np.random.default_rng(1).uniform(1, 5, ROWS).round(2)
    real["net"] = (real["total"] - real["fee"]).round(2)
    assert "fee" not in learned(real, FRAUD).makers()


def test_a_total_with_slips_is_drawn_too_where_a_class_heaps_on_it():
    real, rng = claims(just_under), np.random.default_rng(1)
    real["paint"] = (real["labour"] * rng.beta(4, 4, ROWS)).round(2)
    real["labour"] = (real["labour"] - real["paint"]).round(2)
    real["parts"] += np.where(rng.random(ROWS) < 0.04, rng.uniform(1, 50, ROWS), 0).round(2)
    assert learned(real).makers()["total"].rule == "near sum"
    assert learned(real, FRAUD).makers()["parts"].rule == "near sum"


def test_a_sample_keeps_the_heap_the_sum_and_positive_terms():
    real = claims(price_points).assign(fraud=FRAUD)
    made = Synthesizer(target="fraud", seed=0).fit(real).sample()
    assert made["total"][made["fraud"]].isin([2000, 2500, 3000]).mean() == pytest.approx(
        0.7, abs=0.12
    )
    assert np.allclose(made["parts"] + made["labour"], made["total"])
    assert made["parts"].min() >= real["parts"].min()


def test_a_signed_total_that_a_class_keeps_near_zero_is_drawn():
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.lognormal(6, 0.8, (10_000, 2)).round(2), columns=["credits", "debits"])
    real["opening"] = rng.normal(900, 500, 10_000).round(2)
    real["closing"] = real.eval("opening + credits - debits").round(2)
    real["y"] = (real["closing"].abs() < 100) & (rng.random(10_000) < 0.7)
    rows = Synthesizer(target="y", seed=0).fit(real).sample()
    assert np.allclose(rows["closing"], rows.eval("opening + credits - debits"))
    assert (rows.query("y")["closing"].abs() < 100).mean() > 0.9
