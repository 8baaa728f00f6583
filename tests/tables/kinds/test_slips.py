"""A sum or an age that some rows are off is kept, and so are those rows."""

import numpy as np
import pandas as pd
import pytest
from schemas import learned, round_trip, scrambled_trip

from duosynth import DuosynthError, Synthesizer

LEDGER = "closing ~ credits + opening - debits"
AGE = "age ~ born, applied"


def ledger(rows=3000, share=0.7, slips=lambda rng, total: rng.normal(0, 100, len(total))):
    """A twentieth of the rows are frauds, and this share of those do not balance."""
    rng = np.random.default_rng(0)
    opening, credits, debits = (rng.lognormal(mean, 1, rows).round(2) for mean in (8, 7, 6.5))
    fraud, total = np.arange(rows) % 20 == 0, opening + credits - debits
    closing = total + (fraud & (rng.random(rows) < share)) * slips(rng, total)
    terms = {"opening": opening, "credits": credits, "debits": debits}
    return pd.DataFrame(terms | {"closing": closing.round(2), "fraud": fraud})


def books(*args, **options):
    return ledger(*args, **options).drop(columns="fraud")


def off(rows):
    return rows.eval("closing - opening - credits + debits").round(2)


def applicants(rows=3000):
    rng = np.random.default_rng(0)
    applied = pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 365, rows), "D")
    born = applied - pd.to_timedelta(rng.integers(18 * 366, 80 * 365, rows), "D")
    frame = pd.DataFrame({"applied": applied, "born": born, "fraud": np.arange(rows) % 20 == 0})
    lies = (frame["fraud"] & (rng.random(rows) < 0.7)) * rng.choice([-2, -1, 1, 2], rows)
    return frame.assign(age=true_age(frame) + lies)


def true_age(rows):
    applied, born = (rows[name].dt.strftime("%Y%m%d").astype(int) for name in ("applied", "born"))
    return (applied - born) // 10_000


def rules(frame, **recipe):
    return [str(rule) for rule in learned(frame, **recipe).rules]


@pytest.fixture(scope="module")
def model():
    return Synthesizer(target="fraud", seed=0).fit(ledger())


def test_honest_rows_balance_and_frauds_are_off_as_often_and_as_far(model):
    rows = model.sample(4000, rate=0.5)
    slips = off(rows)[rows["fraud"]]
    assert (off(rows)[~rows["fraud"]] == 0).all()
    assert (slips != 0).mean() == pytest.approx(0.7, abs=0.08)
    assert slips[slips != 0].std() == pytest.approx(100, rel=0.2)


@pytest.mark.parametrize("name", ["closing", "opening"])
def test_an_exact_number_can_be_asked_for_and_puts_no_row_off(model, name):
    rows = model.sample(200, rate=0.5, where=[f"{name} = 4321.07"])
    assert (rows[name] == 4321.07).all()
    shares = (off(rows) != 0).groupby(rows["fraud"]).mean()
    assert shares.tolist() == [0, pytest.approx(0.7, abs=0.15)]


@pytest.mark.parametrize(
    "slips",
    [lambda rng, t: -5, lambda rng, t: 99 * t, lambda rng, t: rng.permutation(t) - t],
    ids=["a fee", "cents for dollars", "another account's"],
)
def test_slips_of_any_size_are_found_among_many_columns(slips):
    noise = pd.DataFrame(np.random.default_rng(1).lognormal(5, 1, (3000, 60)).round(2))
    assert rules(books(slips=slips).join(noise.add_prefix("x"))) == [LEDGER]


def test_terms_that_were_rounded_apart_put_no_row_off():
    rng = np.random.default_rng(0)
    terms, slips = rng.lognormal(4, 1, (2000, 4)), 3 * (np.arange(2000) % 25 == 0)
    frame = pd.DataFrame(terms, columns=[*"abcd"]).assign(total=terms.sum(axis=1) + slips).round(2)
    rows = round_trip(frame)[1]
    assert ((rows.eval("total - a - b - c - d").abs() > 0.005) == (slips > 0)).all()


def test_a_blank_term_leaves_the_total_blank():
    frame = books()
    frame.loc[frame.index % 3 == 1, ["credits", "closing"]] = np.nan
    rows = scrambled_trip(frame)[1]
    assert rules(frame) == [LEDGER]
    assert rows["closing"].isna().equals(rows["credits"].isna())


def test_no_slip_makes_a_total_negative():
    rows = scrambled_trip(books().query("closing >= 0").reset_index(drop=True))[1]
    assert rows["closing"].min() >= 0
    assert (off(rows) == 0).mean() == pytest.approx(0.965, abs=0.01)


@pytest.mark.parametrize("engine", ["trees", "kde-shift"])
def test_a_slip_of_three_busy_customers_does_not_come_back(engine):
    frame = ledger().assign(customer_id=np.random.default_rng(1).integers(10_000, 10_600, 3000))
    busy = frame.index[~frame["fraud"]][:90]
    frame.loc[busy, "customer_id"] = 10_000 + busy % 3
    frame.loc[busy, "closing"] = (frame["closing"][busy] + 37.13).round(2)
    rows = Synthesizer(target="fraud", engine=engine, seed=0).fit(frame).sample(3000)
    assert (off(rows) == 0).mean() > 0.9
    assert not (off(rows) == 37.13).any()


def test_a_fee_that_many_pay_comes_back_exactly():
    frame = books(slips=lambda rng, t: np.where(t % 1 < 0.5, -5, rng.normal(0, 100, len(t))))
    assert (off(round_trip(frame)[1]) == -5).sum() == (off(frame) == -5).sum() > 20


def test_the_slips_of_under_five_people_are_not_kept():
    frame = books(1000, share=0)
    frame.loc[:3, "closing"] += 250
    assert rules(frame) == [LEDGER.replace("~", "=")]


@pytest.mark.parametrize(("rows_off", "sign"), [(4, "="), (40, "~")])
def test_a_total_that_is_above_its_terms_is_still_computed(rows_off, sign):
    terms = np.random.default_rng(0).lognormal((1, 2, 3), 1, (1000, 3)).round(2)
    total = (terms.sum(axis=1) + (rows_off - np.arange(1000)).clip(0)).round(2)
    assert f"t {sign} a + b + c" in rules(pd.DataFrame(terms, columns=[*"abc"]).assign(t=total))


def test_no_rule_is_found_where_slips_would_lose_a_heap_of_zeros():
    assert LEDGER not in rules(books(slips=lambda rng, total: -total))


def test_a_sum_that_a_fifth_of_the_rows_are_off_is_kept_only_if_added():
    frame = books(share=0)
    frame.loc[::5, "closing"] += np.random.default_rng(1).normal(0, 100, 600).round(2)
    assert LEDGER not in rules(frame)
    rows = scrambled_trip(frame, rules={"add": [LEDGER]})[1]
    assert (off(rows) == 0).mean() == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize("shape", [(100, 5), (2000, 6), (1000, 60)])
def test_small_counts_and_many_zeros_give_no_sum(shape):
    rng = np.random.default_rng(0)
    for values in (
        rng.poisson(0.7, shape),
        rng.poisson(0.02, shape) * rng.integers(1, 4, shape),
        (rng.lognormal(3, 1, shape) * (rng.random((shape[0], 1)) < 0.07)).round(2),
        1 + np.arange(shape[1]) + (rng.random(shape) < 0.02) * rng.integers(1, 9, shape),
    ):
        found = learned(pd.DataFrame(values).add_prefix("x")).rules
        assert not [rule for rule in found if "sum" in rule.rule]


def test_only_frauds_misstate_their_age():
    rows = Synthesizer(target="fraud", seed=0).fit(applicants()).sample(2000, rate=0.5)
    lies = rows["age"] - true_age(rows)
    assert set(lies) == {-2, -1, 0, 1, 2}
    assert (lies != 0).groupby(rows["fraud"]).mean().tolist() == [0, pytest.approx(0.7, abs=0.1)]


@pytest.mark.parametrize(("table", "rule"), [(ledger, LEDGER), (applicants, AGE)])
def test_the_rule_can_be_dropped_or_added_as_it_is_listed(table, rule):
    frame = table().drop(columns="fraud")
    schema = learned(frame)
    assert rule in map(str, schema.rules)
    assert not any(rule in note for note in schema.notes())
    assert rule not in rules(frame, rules={"drop": [rule]})
    assert rules(frame, rules={"add": [rule], "discover": False}) == [rule]


def test_an_added_age_must_follow_from_its_timestamps():
    frame = applicants().drop(columns="fraud").assign(age=np.arange(3000) % 50)
    with pytest.raises(DuosynthError, match="whole years between two timestamps"):
        learned(frame, rules={"add": [AGE]})
