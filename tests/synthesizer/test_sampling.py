from collections import Counter

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table
from hypothesis import given
from hypothesis import strategies as st

from duosynth import DuosynthError, DuosynthWarning, Synthesizer
from duosynth.synthesizer.quotas import apportion


@pytest.fixture(scope="module")
def real():
    frame = mixed_table(3000)
    frame.loc[frame.index[frame["is_fraud"] == 0][:8], "channel"] = "phone"
    return frame.assign(email=[f"user{n}@example.org" for n in range(len(frame))])


@pytest.fixture(scope="module")
def model(real):
    return Synthesizer(target="is_fraud", seed=0).fit(real)


@given(st.integers(0, 10**12), st.lists(st.integers(0, 10**9), min_size=1, max_size=9).filter(any))
def test_shares_sum_exactly_and_are_within_one_row(total, weights):
    shares = apportion(total, weights)
    assert sum(shares) == total
    assert all(
        abs(s * sum(weights) - total * w) < sum(weights)
        for s, w in zip(shares, weights, strict=True)
    )


def test_class_counts_are_exact(model, real):
    assert Counter(model.sample()["is_fraud"]) == Counter(real["is_fraud"])
    assert model.sample(1000, rate=0.333)["is_fraud"].sum() == 333


def test_conditioned_rows_are_those_a_filter_would_find(model):
    found = model.sample(40_000, seed=1).query("channel == 'online' and age > 50")
    asked = model.sample(4000, where=["channel=online", "age>50"], seed=2)
    assert len(asked) == 4000 and (asked["channel"] == "online").all() and asked["age"].min() > 50
    assert found["is_fraud"].mean() > 0.25  # so the table's own 15% would be wrong
    assert asked["is_fraud"].mean() == pytest.approx(found["is_fraud"].mean(), abs=0.03)
    assert asked["tenure"].mean() == pytest.approx(found["tenure"].mean(), abs=0.4)


def test_a_condition_and_a_rate_both_hold(model):
    rows = model.sample(500, rate=0.4, where="score=")
    assert rows["score"].isna().all() and rows["is_fraud"].sum() == 200


def test_a_condition_on_the_target_picks_the_class(model):
    assert model.sample(77, where="is_fraud=1")["is_fraud"].tolist() == [1] * 77


def test_a_rare_value_gets_all_its_rows(model):
    assert model.sample(60, where="channel=phone")["channel"].tolist() == ["phone"] * 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "channel=onlin"}, "Did you mean 'online'"),
        ({"where": "age>500"}, "no rows with age>500"),
        ({"where": "age=500"}, "Loosen the condition"),
        ({"where": "amount=12.345"}, "no rows with amount=12.345"),
        ({"where": ["age>60", "age<30"]}, "no rows with age>60 and age<30"),
        ({"where": "is_fraud=7"}, "No class meets"),
        ({"where": "is_fraud=1", "rate": 0.5}, "Leave out --rate"),
        ({"where": "email=user1@example.org"}, "made up"),
        ({"where": "channel=phone", "rows": 10**9}, "Ask for at most"),
        ({"where": 5}, "not a condition"),
        ({"rows": 0}, "'rows'"),
        ({"rows": 2.5}, "'rows'"),
        ({"rate": 5}, "'rate'"),
    ],
)
def test_what_cannot_be_drawn_is_refused(model, options, message):
    with pytest.raises(DuosynthError, match=message):
        model.sample(**options)


def test_threads_do_not_change_the_rows(model, monkeypatch):
    samples = []
    for threads in "13":
        monkeypatch.setenv("DUOSYNTH_THREADS", threads)
        samples.append(model.sample(17_000, where="age>20", seed=5))
    pd.testing.assert_frame_equal(*samples)
    assert samples[0]["email"].is_unique


def test_the_command_takes_several_conditions(model, cli):
    model.save("m.duosynth")
    conditions = ["--where", "age<=30", "--where", "verified=true"]
    done = cli("sample", "m.duosynth", "--out", "o.csv", "--rows", 40, *conditions)
    rows = pd.read_csv("o.csv")
    assert done.returncode == 0 and "unaudited" in done.stderr
    assert len(rows) == 40 and rows["age"].max() <= 30 and rows["verified"].all()


def test_a_single_model_reports_its_shortfall():
    frame = pd.DataFrame({"x": np.arange(30_000) % 7, "y": np.arange(30_000) < 6})
    model = Synthesizer(target="y", single=True, seed=0).fit(frame)
    with pytest.warns(DuosynthWarning, match=r"only \d+ of the 5,000 rows of class True"):
        assert len(model.sample(5000, rate=1)) < 5000


def test_fit_resample_balances_the_classes(real):
    features, labels = Synthesizer(seed=0).fit_resample(real[["age"]], real["is_fraud"])
    assert len(features) == 5100 and labels.sum() == 2550


def test_words_among_numbers_can_be_asked_for():
    cells = [None if n % 10 == 1 else "none" if n % 10 == 0 else str(n) for n in range(600)]
    model = Synthesizer(seed=0).fit(pd.DataFrame({"limit": cells}))
    assert set(model.sample(20, where="limit=none")["limit"]) == {"none"}
    assert model.sample(20, where="limit=")["limit"].isna().all()
    assert model.sample(20, where="limit<100")["limit"].astype(int).max() < 100


@pytest.mark.parametrize("amount", [9.87, 151.23])
def test_an_exact_amount_gets_the_rows_of_amounts_like_it(model, real, amount):
    rows = model.sample(400, where=f"amount={amount}", seed=3)
    alike = real[real["amount"].between(0.85 * amount, 1.15 * amount)]
    assert rows["amount"].tolist() == [amount] * 400 and rows.dtypes.equals(real.dtypes)
    assert rows["is_fraud"].mean() == pytest.approx(alike["is_fraud"].mean(), abs=0.12)


def test_a_categorical_with_invented_values_stays_categorical():
    shops = [f"kiosk {n // 2}" if n < 400 else "mall" for n in range(1000)]
    frame = pd.DataFrame({"shop": pd.Categorical(shops), "y": np.arange(1000) % 4 == 0})
    recipe = {"columns": {"shop": {"kind": "category"}}}
    rows = Synthesizer(target="y", seed=0, recipe=recipe).fit(frame).sample(100)
    assert rows["shop"].dtype == "category" and rows["shop"].nunique() > 10


@pytest.fixture(scope="module")
def times_in_digits():
    seconds = np.random.default_rng(0).integers(1704067200, 1719792000, (3, 900))
    day, clock = (pd.Series(pd.to_datetime(line, unit="s")).dt.strftime for line in seconds[1:])
    real = {
        "created_at": seconds[0],
        "due_date": day("%Y%m%d").astype(int).mask(np.arange(900) % 9 == 0, 99999999),
        "login_time": clock("%H%M%S").astype(int),
    }
    return Synthesizer(seed=0).fit(pd.DataFrame(real))


@pytest.mark.parametrize(
    ("spelled", "in_digits"),
    [
        ("created_at>=2024-04-01", ["created_at>=1711929600"]),
        ("due_date=2024-04", ["due_date>=20240401", "due_date<=20240430"]),
        ("due_date>2024-05-31", ["due_date>20240531", "due_date<99999999"]),
        ("login_time<06:00", ["login_time<60000"]),
    ],
)
def test_times_held_as_numbers_take_dates_and_numbers_alike(times_in_digits, spelled, in_digits):
    samples = (times_in_digits.sample(50, where=where, seed=1) for where in (spelled, in_digits))
    pd.testing.assert_frame_equal(*samples)


@pytest.mark.parametrize(
    ("where", "advice"),
    [
        ("channel!=Online", "Did you mean 'online'"),
        ("channel!=online,atm", "once for each"),
        ("channel!=online and amount>100", "once for each"),
        ("is_fraud!=7", "Choose from"),
    ],
)
def test_excluding_an_unknown_value_gets_a_notice(model, where, advice):
    with pytest.warns(DuosynthWarning, match=f"excludes none.*{advice}"):
        assert len(model.sample(20, where=where)) == 20


@pytest.mark.filterwarnings("error::duosynth.DuosynthWarning")
def test_excluding_a_known_value_gets_no_notice(model):
    model.sample(20, where=["channel!=online", "is_fraud!=1", "verified!=no", "age!=5", "score!="])


@pytest.mark.parametrize("rare_rows", [2, 300])
def test_a_value_that_is_held_back_is_answered_as_an_absent_one(rare_rows):
    shops = [f"kiosk {n // 2}" if n < rare_rows else ("mall", "web")[n % 2] for n in range(900)]
    recipe = {"columns": {"shop": {"kind": "category"}}}
    model = Synthesizer(seed=0, recipe=recipe).fit(pd.DataFrame({"shop": shops}))
    with pytest.warns(DuosynthWarning) as notices:
        model.sample(5, where=["shop!=kiosk 0", "shop!=kiosk x"])
    held_back, absent = (str(notice.message) for notice in notices)
    assert held_back.replace("kiosk 0", "kiosk x") == absent and absent.count("kiosk") == 1
