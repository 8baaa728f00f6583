"""A customer with very many rows makes no cluster around their home."""

import warnings

import numpy as np
import pandas as pd
import pytest

from duosynth import DuosynthWarning, Synthesizer

ROWS, PEOPLE = 4000, 800
HOME = {"lat": 52.7, "lon": -1.3, "turnover": 41_300.0}


def visits(busy_rows, details=HOME, key="customer_id", people=PEOPLE):
    rng = np.random.default_rng(0)
    own = {"lat": (50, 55), "lon": (-4, 1), "turnover": (10_000, 90_000)}
    homes = pd.DataFrame({name: rng.uniform(*ends, people).round(4) for name, ends in own.items()})
    homes.loc[0] = pd.Series(details, dtype=float)
    who = np.where(np.arange(ROWS) < busy_rows, 0, rng.integers(1, people, ROWS))
    rows = homes.take(who).reset_index(drop=True)
    rows[key] = [f"K{100_000 + 37 * n}" for n in who]
    return rows.assign(amount=rng.lognormal(4, 1, ROWS).round(2), fraud=rng.random(ROWS) < 0.05)


def sample(real, **recipe):
    return Synthesizer(target="fraud", seed=0, recipe=recipe).fit(real).sample()


def quiet_sample(real, **recipe):
    with warnings.catch_warnings(action="error", category=DuosynthWarning):
        return sample(real, **recipe)


def near_home(rows):
    return (np.hypot(rows["lat"] - HOME["lat"], rows["lon"] - HOME["lon"]) < 0.2).mean()


def test_a_busy_customers_home_is_hardly_more_crowded_than_others():
    real = visits(300)
    with pytest.warns(DuosynthWarning, match="busiest values of 'customer_id'"):
        made = sample(real)
    assert near_home(made) < 0.02 < 0.07 < near_home(real)
    assert made["fraud"].value_counts().equals(real["fraud"].value_counts())


def test_the_zeros_of_a_one_hot_detail_do_not_make_a_customer_a_guest():
    real = visits(300)
    jobs = pd.get_dummies(pd.factorize(real["customer_id"])[0] % 12, prefix="job", dtype=int)
    with pytest.warns(DuosynthWarning, match="busiest values"):
        assert near_home(sample(real.join(jobs))) < 0.02


def test_a_busy_shop_keeps_its_share():
    assert near_home(quiet_sample(visits(300, key="merchant_id"))) > 0.035


def test_guests_without_details_keep_their_share():
    made = quiet_sample(visits(300, {"turnover": 0}))
    assert made["lat"].isna().mean() == pytest.approx(0.075, abs=0.02)


def test_guests_are_known_whatever_their_flags_say():
    real = visits(300, {})
    who = pd.factorize(real["customer_id"])[0]
    real = real.assign(**{f"flag_{bit}": who >> bit & 1 == 1 for bit in range(5)})
    assert quiet_sample(real)["lat"].isna().mean() == pytest.approx(0.075, abs=0.02)


def test_a_customer_with_a_home_but_few_other_details_is_no_guest():
    real = visits(300)
    thin_file = pd.factorize(real["customer_id"])[0] % 7 == 0
    scores = {f"score_{n}": (real["turnover"] * n % 997).mask(thin_file) for n in range(2, 8)}
    with pytest.warns(DuosynthWarning, match="busiest values"):
        assert near_home(sample(real.assign(**scores))) < 0.02


def test_a_vast_account_keeps_its_share_with_a_warning():
    with pytest.warns(DuosynthWarning, match="an account that many share"):
        assert near_home(sample(visits(1200))) > 0.25


def test_a_category_of_one_among_few_customers_is_pointed_out():
    real = visits(40, people=80)[["customer_id", "amount", "fraud"]]
    real["job"] = np.where(real.index < 40, "archbishop", np.where(real.index % 2, "chef", "nurse"))
    with pytest.warns(DuosynthWarning, match="a value of column 'job' that one person has"):
        sample(real)
    assert "archbishop" not in set(quiet_sample(real, audit={"key": "customer_id"})["job"])
    quiet_sample(real[40:])


@pytest.mark.parametrize("backend", ["pyarrow", "numpy_nullable"])
def test_details_of_any_dtype_are_thinned(backend):
    real = visits(300).assign(side=lambda rows: np.where(rows["lon"] < -1.5, "west", "east"))
    with pytest.warns(DuosynthWarning, match="busiest values"):
        assert near_home(sample(real.convert_dtypes(dtype_backend=backend))) < 0.02


def test_an_ordinary_regular_keeps_their_rows_without_a_notice():
    assert len(quiet_sample(visits(28))) == ROWS


def test_a_sweep_learns_from_the_thinned_rows(cli):
    visits(300).to_csv("real.csv", index=False)
    done = cli("noise-sweep", "real.csv", "--target", "fraud", "--seed", 3, "--out", "swept")
    assert done.returncode == 0, done.stderr
    assert "busiest values" in done.stderr
