"""Numbers that are keys or codes, durations that are clocks, and labels that are somebody's."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from faker import Faker

from duosynth import DuosynthWarning, Synthesizer

ROWS = 6000


def fit(data, epsilon=5, **recipe):
    return Synthesizer("dp", settings={"epsilon": epsilon, "rounds": 0}, recipe=recipe).fit(data)


def one_busy(**values):
    """In each column the first value has a quarter of the rows, and the others share the rest."""
    return pd.DataFrame(
        {
            name: [first] * (ROWS // 4) + np.resize(others, ROWS * 3 // 4).tolist()
            for name, (first, *others) in values.items()
        }
    )


def made(provider, *arguments):
    fake = Faker()
    fake.seed_instance(0)
    return [getattr(fake, provider)(*arguments) for _ in range(1500)]


def test_a_busy_customers_long_numbers_are_invented_by_content_or_name():
    rng, cards = np.random.default_rng(0), list(map(int, made("credit_card_number", "visa16")))
    real = one_busy(
        cc_num=cards[:30],
        credit_card=cards[:30],
        code=cards,
        home_phone=rng.integers(2e9, 1e10, 30),
        customer_code=rng.integers(1e7, 1e8, 30),
    )
    real["listed"] = real["cc_num"].astype("category")
    with pytest.warns(DuosynthWarning, match="seems to hold personal data"):
        drawn = fit(real).sample()
    assert [name for name in real if drawn[name].isin(real[name]).any()] == []


def test_long_measurements_stay_numbers_and_a_doubtful_one_is_named():
    rng = np.random.default_rng(0)
    real = one_busy(
        amount=rng.integers(1e7, 1e8, 500),
        seen=rng.integers(1.6e12, 1.7e12, 500),
        opened=pd.date_range("2022-01-01", periods=600).strftime("%Y%m%d").astype(int),
        population=[67391582, 83240525, 59554023, 47351567],
    )
    with pytest.warns(DuosynthWarning, match="'population' is read as a number"):
        drawn = fit(real).sample()
    assert all((drawn[name] == real[name][0]).mean() > 0.15 for name in real)


def test_numbers_that_the_recipe_needs_stay_numbers():
    real = one_busy(first_no=np.arange(50) * 7 + 10**7 + 1, zip=np.arange(20) * 99 + 10_001)
    real["last_no"] = real["first_no"] + 400
    drawn = fit(real, rules={"add": ["first_no <= last_no", "zip <= last_no"]}).sample()
    assert drawn["last_no"].median() < 2e7


def test_one_label_over_the_threshold_is_enough_to_show_personal_data():
    real = one_busy(
        paid_with=made("credit_card_number", "visa16"),
        payee=["John Smith", *made("name")],
        address=["Hauptstrasse 12", *made("street_address")],
        contact=made("email"),
        city=["Virginia Beach", *made("uuid4")],
    )
    real.loc[ROWS // 2 :, ["paid_with", "contact"]] = "none given"
    drawn = fit(real).sample()
    assert [name for name in real if (drawn[name] == real[name][0]).any()] == ["city"]


def test_times_of_day_stay_within_the_day_and_are_written_as_a_clock(tmp_path):
    minutes = pd.Series(np.random.default_rng(0).integers(0, 1440, ROWS))
    clock = minutes.map(lambda m: dt.time(*divmod(m, 60)))
    waits = {"wait": pd.to_timedelta(minutes, "s"), "stay": pd.to_timedelta(minutes * 3, "min")}
    pd.DataFrame({"at": clock.astype(str).str[:5], **waits}).to_csv(tmp_path / "t.csv", index=False)
    fit(tmp_path / "t.csv").save(tmp_path / "model")
    Synthesizer.load(tmp_path / "model").sample_to(tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv").dropna()
    assert written["at"].str.fullmatch(r"([01]\d|2[0-3]):\d\d:\d\d").all()
    assert (written["at"] >= "12").mean() == pytest.approx(0.5, abs=0.1)
    assert all(written[name].str.contains("days").all() for name in waits)
    drawn = fit(pd.DataFrame({"at": clock})).sample()["at"].dropna()
    assert all(isinstance(time, dt.time) for time in drawn)


def test_whole_numbers_named_as_codes_are_categories_unless_too_few_are_found():
    rng = np.random.default_rng(0)
    zips = rng.choice(np.arange(10_000, 100_000), 3000, replace=False)
    real = one_busy(zip=zips[:20], home_zip=zips)
    with pytest.warns(DuosynthWarning, match="'home_zip': few of its codes stand out"):
        drawn = fit(real).sample()
    assert set(drawn["zip"]) == set(real["zip"])
    assert drawn["home_zip"].nunique() > 1000
    assert (drawn["home_zip"] == zips[0]).mean() == pytest.approx(0.25, abs=0.1)
