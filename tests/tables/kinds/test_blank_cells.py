"""Relations hold through cells that are blank on their own, as in any real extract."""

import numpy as np
import pandas as pd
import pytest
from schemas import learned, round_trip, scrambled_trip

from duosynth import Synthesizer

ROWS, RNG = 3000, np.random.default_rng(0)
PAID = pd.Series(pd.Timestamp("2025-01-01") + pd.to_timedelta(RNG.integers(0, 3e7, ROWS), unit="s"))
A, B, C = (pd.Series(RNG.lognormal(size, 1, ROWS).round(2)) for size in (4, 3, 3.5))
ZIPS = pd.Series(RNG.integers(100, 200, ROWS)).astype("str")


def later(times, most_seconds):
    return times + pd.to_timedelta(RNG.integers(1, most_seconds, ROWS), unit="s")


def blanked(frame, share=0.05):
    return frame.mask(np.random.default_rng(1).random(frame.shape) < share)


RELATIONS = {
    "hour": ({"paid": PAID}, lambda rows: rows["paid"].dt.hour),
    "days": ({"a": PAID, "b": later(PAID, 3e6)}, lambda rows: (rows["b"] - rows["a"]).dt.days),
    "sum": ({"a": A, "b": B, "c": C}, lambda rows: rows.eval("a + b + c").round(2)),
    "fee": ({"a": A * 100}, lambda rows: (rows["a"] * 0.03 + 5).round(2)),
    "state": ({"zip": "z" + ZIPS}, lambda rows: "s" + rows["zip"].str[-1]),
    "band": ({"a": A}, lambda rows: (rows["a"] >= 50).map({True: "large", False: "small"})),
}


@pytest.mark.parametrize("name", RELATIONS)
def test_a_column_agrees_with_its_sources_wherever_all_are_filled(name):
    sources, derive = RELATIONS[name]
    real = blanked(pd.DataFrame(sources).assign(derived=derive))
    rows = scrambled_trip(real)[1]
    assert rows.isna().mean().tolist() == pytest.approx(real.isna().mean().tolist(), abs=0.005)
    full = rows.dropna()
    assert (full["derived"] == derive(full)).mean() > 0.95  # the others would pass a bound


def test_a_count_between_times_that_have_no_gap_is_drawn():
    fraud = np.random.default_rng(2).random(ROWS) < 0.05
    days = np.random.default_rng(3).integers(0, np.where(fraud, 10, 3000))
    times = pd.DataFrame({"claimed": PAID.dt.normalize()})
    times["opened"] = times["claimed"] - pd.to_timedelta(days, unit="D")
    real = blanked(times, 0.25).assign(days=days, fraud=fraud)
    rows = Synthesizer(target="fraud", seed=0).fit(real).sample(rate=0.5, seed=0)
    assert (rows.query("fraud")["days"] < 10).mean() > 0.93


def test_an_earlier_date_keeps_its_gap_to_a_date_that_is_computed():
    day, days = PAID.dt.normalize(), np.random.default_rng(2).exponential(10, ROWS).round()
    real = pd.DataFrame(
        {"paid": PAID, "day": blanked(day), "sent": day - pd.to_timedelta(days, "D")}
    )
    rows = scrambled_trip(real)[1]
    assert (rows["day"] - rows["sent"]).dt.days.mean() == pytest.approx(10, abs=1.5)


def test_a_state_without_its_zip_is_the_one_that_was_drawn():
    real = blanked(pd.DataFrame({"zip": "z" + ZIPS, "state": "s" + ZIPS.str[-1]}))
    schema, rows = round_trip(real)
    assert [str(rule) for rule in schema.rules] == ["zip -> state"]
    assert rows["state"].equals(real["state"])
    assert not any("every row" in note for note in schema.notes())
    assert not learned(real, rules={"drop": ["zip -> state"]}).rules


def test_a_rule_must_hold_beyond_the_rows_that_have_no_blank_at_all():
    real = pd.DataFrame({"a": A, "fee": (A * 0.5).round(2), "other": B})
    real = blanked(real, 0.1)
    real.loc[real["other"].isna(), "fee"] = C
    assert "patchy" not in [rule.rule for rule in learned(real).rules]


def test_a_difference_that_is_never_negative_stays_so():
    real = blanked(pd.DataFrame({"a": A, "b": B, "c": C, "left": (A + B - C).round(2)}))
    real = real[(A + B - C) > 0]
    schema, rows = scrambled_trip(real)
    assert "patchy" in [rule.rule for rule in schema.rules]
    assert not (rows < 0).any(axis=None)


def test_a_step_that_is_not_recorded_leaves_the_next_near_the_first():
    shipped = later(PAID, 200_000)
    real = blanked(pd.DataFrame({"paid": PAID, "shipped": shipped, "came": later(shipped, 50_000)}))
    rows = Synthesizer(seed=0).fit(real).sample(ROWS, seed=0)
    for start, most in ("shipped", 50_000), ("paid", 250_000):
        waits = (rows["came"] - rows[start]).dropna().dt.total_seconds()
        assert waits.between(1, 1.1 * most).mean() > 0.99
    alone = rows[rows["shipped"].isna()]
    assert (alone["came"] - alone["paid"]).max() < pd.Timedelta(days=4)
    assert alone["came"].notna().mean() > 0.85


def test_a_delivery_still_needs_a_shipment_if_real_ones_do():
    shipped = later(PAID, 200_000).where(RNG.random(ROWS) < 0.8)
    rows = scrambled_trip(pd.DataFrame({"shipped": shipped, "came": later(shipped, 50_000)}))[1]
    assert not (rows["came"].notna() & rows["shipped"].isna()).any()


def test_a_time_with_nothing_to_be_measured_from_is_drawn_itself():
    """Logins were kept only from March, and some payments lack their time."""
    paid = later(PAID, 900).where(RNG.random(ROWS) < 0.7)
    real = pd.DataFrame({"login": PAID.where(PAID >= "2025-03-01"), "paid": paid})
    schema, rows = round_trip(real)
    assert [rule.rule for rule in schema.rules] == ["unpaired gap"]
    assert (rows["paid"] == real["paid"]).sum() > 0.98 * paid.count()
    gaps = schema.encode(real, RNG).values[:, schema.places()["paid"].start]
    assert np.isnan(gaps[real["login"].isna()]).all()


def test_an_order_holds_beside_a_total_whose_terms_have_blanks():
    total = (A + B + C).round(2)
    real = blanked(pd.DataFrame({"a": A, "b": B, "c": C}))
    real = real.assign(total=total, paid=(total * RNG.uniform(0.96, 1, ROWS)).round(2))
    assert not scrambled_trip(real)[1].eval("paid > total").any()


def test_a_state_is_not_looked_up_from_an_invented_zip():
    zips = pd.Series(np.where(np.arange(ROWS) < 900, np.arange(ROWS) + 1000, ZIPS.astype(int)))
    real = pd.DataFrame({"zip": "z" + zips.astype("str"), "state": "s" + (zips % 10).astype("str")})
    schema, rows = round_trip(real := blanked(real), columns={"zip": {"kind": "category"}})
    assert [rule.rule for rule in schema.rules] == ["patchy"]
    assert rows["state"].equals(real["state"])


def test_one_blank_payment_time_leaves_the_others_their_hours():
    paid = later(PAID.dt.normalize(), 4 * 3600)
    real = pd.DataFrame({"paid": paid.mask(paid.index == 0), "settled": later(paid, 80_000)})
    assert (scrambled_trip(real)[1]["paid"].dt.hour < 5).mean() > 0.99


@pytest.mark.parametrize("share", [0, 0.02])
def test_a_fixed_term_ends_within_its_declared_bounds(share):
    issued = PAID.dt.normalize()
    real = blanked(pd.DataFrame({"issued": issued, "due": issued + pd.Timedelta(days=30)}), share)
    due = scrambled_trip(real, columns={"due": {"min": "2025-04-01", "max": "2025-11-01"}})[1][
        "due"
    ]
    assert due.dropna().between("2025-04-01", "2025-11-01").all()


def test_a_login_precedes_its_payment_on_the_night_that_clocks_go_forward():
    login = later(pd.Series([pd.Timestamp("2025-03-08", tz="America/New_York")] * ROWS), 200_000)
    real = pd.DataFrame({"login": login.where(RNG.random(ROWS) < 0.5), "paid": later(login, 900)})
    assert not scrambled_trip(real)[1].eval("login >= paid").any()
