"""Numbers, money, categories and timestamps keep their form, and give no one row away."""

import numpy as np
import pandas as pd
import pytest
from schemas import kinds, learned, round_trip, scrambled_trip

from duosynth import DuosynthError, Synthesizer
from duosynth.tables.matrix import MAX_LEVELS

ROWS = 3000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("wild", [1, 2])
def test_a_lone_extreme_neither_survives_nor_shows_in_the_bound(rng, wild):
    values = rng.lognormal(3, 1, ROWS).round(1)
    real = pd.DataFrame({"x": np.append(values, [987_654_321.0] * wild)})
    schema, made = round_trip(real)
    assert np.quantile(values, 0.998) < made["x"].max() < 2 * values.max()
    assert not {schema.column("x").low, schema.column("x").high} & set(
        real["x"].drop_duplicates(keep=False)
    )


def test_one_customers_repeated_extreme_is_not_kept(rng):
    income = np.append(rng.integers(10_000, 90_000, ROWS), [5_432_109] * 12)
    assert round_trip(pd.DataFrame({"income": income}))[1]["income"].max() < 200_000


def test_a_bound_that_many_rows_share_is_exact(rng):
    real = pd.DataFrame({"x": np.append(rng.normal(50, 40, ROWS).clip(0, 100).round(1), -7.5)})
    assert round_trip(real)[1]["x"].agg(["min", "max"]).tolist() == [0, 100]


@pytest.mark.parametrize("step", [0.25, 10, 50, 1000])
def test_numbers_stay_on_a_coarse_grid_despite_an_odd_row(rng, step):
    real = pd.DataFrame({"x": np.append(rng.integers(1, 400, ROWS) * step, 77.01 * step)})
    schema, made = scrambled_trip(real)
    assert [field.step for field in schema.fields()] == [step]
    assert (made["x"] % step == 0).all()


@pytest.mark.parametrize("points", [300, 600, 1400])
def test_a_grid_is_found_whichever_point_it_starts_from(points):
    for first in range(6):
        real = pd.DataFrame({"x": np.repeat(np.arange(first, first + points) * 25.0, 2)})
        assert learned(real).column("x").step == 25


@pytest.mark.parametrize(
    ("compute", "step"),
    [
        (lambda cents: cents * 0.01, 0.01),
        (lambda cents: cents / 100 * 5, 0.05),
        (lambda cents: cents / 100 * 100, 1),
        (lambda cents: cents * 1e-9, 1e-9),
    ],
)
def test_the_noise_that_arithmetic_leaves_does_not_hide_a_grid(rng, compute, step):
    real = pd.DataFrame({"x": compute(rng.integers(1, 90_000, ROWS))})
    made = Synthesizer(seed=0).fit(real).sample(ROWS)["x"]
    assert made.nunique() > ROWS / 2
    assert np.allclose(made / step, (made / step).round(), rtol=0, atol=1e-6)


def test_tiny_numbers_are_not_taken_for_noise(rng):
    real = pd.DataFrame({"x": np.append(rng.lognormal(-25, 1, ROWS), 9999)})
    made = round_trip(real)[1]["x"]
    assert made.nunique() > ROWS / 2


def test_numeric_codes_stay_within_their_set(rng):
    codes = rng.choice(np.arange(1000, 9999), 60, replace=False)
    made = scrambled_trip(pd.DataFrame({"x": rng.choice(codes, ROWS)}))[1]
    assert set(made["x"]) <= set(codes)


def test_money_keeps_cents_zeros_round_prices_and_its_tail(rng):
    plain = rng.lognormal(5, 1.3, ROWS)
    style = rng.choice(4, ROWS, p=[0.4, 0.1, 0.25, 0.25])
    amount = np.choose(style, [plain, 0 * plain, plain.round(-1), np.ceil(plain) - 0.01]).round(2)
    real = pd.DataFrame({"amount": amount})
    made = Synthesizer(seed=0).fit(real).sample(10_000)["amount"]

    def shares(values):
        cents = np.rint(values * 100)
        return [np.mean(cents == 0), np.mean(cents % 1000 == 0), np.mean(cents % 100 == 99)]

    assert made.min() == 0 and made.equals(made.round(2))
    assert shares(made) == pytest.approx(shares(amount), abs=0.025)
    assert made.quantile(0.99) == pytest.approx(np.quantile(amount, 0.99), rel=0.2)


def test_money_has_its_zeros_even_from_an_engine_that_draws_smoothly(rng):
    amount = np.where(rng.random(ROWS) < 0.3, 0, rng.lognormal(4, 1, ROWS).round(2))
    schema = learned(pd.DataFrame({"amount": amount}))
    values = schema.encode(pd.DataFrame({"amount": amount}), rng).values
    values[:, 0] += rng.uniform(0.1, 2, ROWS)
    assert (schema.decode(values, rng)["amount"] == 0).equals(pd.Series(amount == 0))


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_a_few_rare_categories_become_common_ones(rng, dtype):
    cities = [*rng.choice(["Leeds", "York"], 500), "Secretville", *["Hiddenham"] * 4]
    schema, made = round_trip(pd.DataFrame({"city": pd.Series(cities, dtype=dtype)}))
    assert set(made["city"]) == {"Leeds", "York"}
    assert "Secret" not in schema.model_dump_json() + repr(made["city"].dtype)
    assert "Hidden" not in schema.model_dump_json() + repr(made["city"].dtype)


def test_rare_categories_with_many_rows_are_replaced_by_invented_ones(rng):
    rare = [f"{v:05d}" for v in rng.choice(99_000, 600, replace=False)]
    real = pd.DataFrame({"zip": [*rng.choice(["99001", "99002"], 1400), *rare]})
    schema, made = round_trip(real)
    assert kinds(schema) == {"zip": "category"}
    assert made["zip"].str.fullmatch(r"\d{5}").all() and made["zip"].str.startswith("0").any()
    assert set(made["zip"]).isdisjoint(rare)
    assert made["zip"].isin(["99001", "99002"]).sum() == 1400


@pytest.mark.parametrize("count", [MAX_LEVELS, MAX_LEVELS + 1, 1003])
def test_many_categories_spread_over_fields_and_come_back(rng, count):
    codes = rng.permutation(np.append(np.repeat(np.arange(count), 5), rng.integers(0, 40, 500)))
    real = pd.DataFrame({"postal_code": [f"{code:04d}" for code in codes]})
    schema, made = round_trip(real)
    assert len(schema.fields()) == 1 + (count > MAX_LEVELS)
    assert made.equals(real)
    assert set(scrambled_trip(real)[1]["postal_code"]) <= set(real["postal_code"])


def shops(rng, rows=12_000):
    """Of 600 shops, every 30th has nearly all the frauds."""
    shop = rng.integers(600, size=rows)
    fraud = rng.random(rows) < np.where(shop % 30, 0.001, 0.6)
    return pd.DataFrame({"postal_code": [f"{n:04d}" for n in shop], "is_fraud": fraud})


def test_among_many_categories_frauds_stay_with_their_own(rng, tmp_path):
    real = shops(rng)
    Synthesizer(target="is_fraud", seed=0).fit(real).save(tmp_path / "m.duosynth")
    made = Synthesizer.load(tmp_path / "m.duosynth").sample()
    shares = [
        (rows.query("is_fraud")["postal_code"].astype(int) % 30 == 0).mean()
        for rows in (real, made)
    ]
    assert shares[1] == pytest.approx(shares[0], abs=0.1)


@pytest.mark.parametrize(("people", "favoured"), [(4, False), (5, True)])
def test_a_category_is_favoured_only_for_five_people_of_a_class(people, favoured):
    codes = np.repeat(np.arange(300), np.where(np.arange(300) < 200, 12, 6))
    real = pd.DataFrame({"postal_code": [f"{n:04d}" for n in codes], "who": range(len(codes))})
    labels = np.arange(len(real)) >= len(real) - people
    real, labels = real.loc[real.index.repeat(3)].reset_index(drop=True), labels.repeat(3)
    options = {"columns": {"who": {"kind": "key"}}, "audit": {"key": "who"}}
    schema, made = round_trip(real, labels, **options)
    assert (299 in schema.column("postal_code").foremost) == favoured
    assert made["postal_code"].equals(real["postal_code"])


def test_invented_categories_displace_no_favoured_one(rng):
    codes = np.r_[np.repeat(np.arange(299), 20), np.full(6, 299), np.arange(300, 2300)]
    real = pd.DataFrame({"postal_code": [f"{n:04d}" for n in codes]})
    schema = learned(real, codes == 299, columns={"postal_code": {"kind": "category"}})
    levels = schema.encode(real, rng).values[:, 0]
    assert schema.column("postal_code").invents
    assert set(levels[codes == 299]).isdisjoint(levels[codes != 299])


def test_timestamps_keep_hours_weekdays_and_resolution(rng):
    days = pd.bdate_range("2024-01-03", "2024-09-05")
    minutes = rng.integers(9 * 4, 17 * 4, ROWS) * 15
    real = pd.DataFrame({"at": rng.choice(days, ROWS) + minutes.view("m8[m]")})
    made = Synthesizer(seed=0).fit(real).sample()["at"]
    assert made.dt.day_of_week.max() == 4 and made.dt.hour.between(9, 16).all()
    assert made.equals(made.dt.floor("15min")) and made.nunique() > 2000
    assert real["at"].min() < made.min() and made.max() < real["at"].max()


def test_times_kept_as_whole_numbers_stay_valid_and_keep_their_hours(rng):
    seconds = rng.integers(0, 300, 600) * 86_400 + rng.integers(9 * 3600, 17 * 3600, 600)
    born = pd.Series(rng.integers(-9000, 9000, 600).view("M8[D]")).dt.strftime("%Y%m%d")
    real = pd.DataFrame({"dob": born.astype(int), "clock": seconds})
    real["paid_at"] = (rng.permutation(seconds) + 19_000 * 86_400) * 1000
    recipe = {"columns": {"clock": {"kind": "timestamp"}}}
    made = Synthesizer(seed=0, recipe=recipe).fit(real).sample(where="dob>19700101")
    assert made.dtypes.equals(real.dtypes)
    assert pd.to_datetime(made["dob"].astype(str)).min() > pd.Timestamp("1970-01-01")
    assert pd.to_datetime(made["paid_at"], unit="ms").dt.hour.between(9, 16).all()
    assert pd.to_datetime(made["clock"], unit="s").dt.hour.between(9, 16).all()


def test_dates_that_are_few_and_far_between_stay_among_themselves(rng):
    paydays = pd.date_range("2024-01-01", periods=14, freq="MS") + pd.Timedelta(days=24)
    real = pd.DataFrame({"paid": rng.choice(paydays, 500)})
    assert round_trip(real)[1].equals(real)
    assert set(scrambled_trip(real)[1]["paid"]) == set(paydays)


def test_missingness_follows_the_class(rng):
    fraud = rng.random(ROWS) < 0.2
    gone = rng.random(ROWS) < np.where(fraud, 0.7, 0.05)
    real = pd.DataFrame(
        {
            "number": rng.random(ROWS),
            "label": rng.choice(["a", "b"], ROWS),
            "when": rng.integers(0, 10**8, ROWS).view("M8[s]"),
            "email": [f"p{i}@mail.test" for i in range(ROWS)],
        }
    )
    real = real.mask(pd.Series(gone), axis=0).assign(fraud=fraud)
    made = Synthesizer(target="fraud", seed=0).fit(real).sample()
    shares = made.isna().groupby(made["fraud"]).mean().drop(columns="fraud")
    assert np.allclose(shares, [[0.05], [0.7]], atol=0.07)


def test_the_recipe_overrides_kinds_bounds_and_categories(rng):
    real = pd.DataFrame(
        {
            "Age": rng.integers(10, 90, 500),
            "branch": rng.integers(0, 9, 500),
            "row_id": np.arange(500),
            "rate": rng.random(500),
            "tier": rng.choice(["a", "b", "c"], 500),
            "day": rng.integers(0, 10**8, 500).view("M8[s]"),
        }
    )
    columns = {
        "age": {"min": 18, "max": 65},
        "branch": {"kind": "key"},
        "row_id": {"kind": "number"},
        "rate": {"decimals": 2},
        "tier": {"categories": ["a", "b"]},
        "day": {"resolution": "day", "min": "1971-01-01"},
    }
    schema, made = scrambled_trip(real, columns=columns)
    assert (kinds(schema)["branch"], kinds(schema)["row_id"]) == ("key", "number")
    assert made["Age"].agg(["min", "max"]).tolist() == [18, 65]
    assert made["rate"].equals(made["rate"].round(2)) and set(made["tier"]) == {"a", "b"}
    assert made["day"].equals(made["day"].dt.normalize()) and made["day"].dt.year.min() == 1971


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"nmber": {}}, "Did you mean 'number'"),
        ({"word": {"kind": "number"}}, "cells are numbers"),
        ({"word": {"kind": "timestamp"}}, "neither dates nor whole seconds"),
        ({"number": {"kind": "key"}}, "neither text nor whole numbers"),
        ({"number": {"min": 5}}, "outside min and max"),
        ({"number": {"min": 1, "max": 0}}, "Swap them"),
        ({"number": {"max": "soon"}}, "must be a number"),
        ({"number": {"kind": "category", "decimals": 2}}, "no one kind"),
        ({"word": {"categories": ["other"]}}, "no cell holds"),
    ],
)
def test_a_wrong_override_is_refused_without_quoting_a_cell(rng, columns, message):
    real = pd.DataFrame({"number": rng.random(50), "word": ["private", "secret"] * 25})
    with pytest.raises(DuosynthError, match=message) as refusal:
        learned(real, columns=columns)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("cell", [[1], 1j, (1, 2)])
def test_cells_that_cannot_be_modelled_are_refused(cell):
    with pytest.raises(DuosynthError, match="Convert it to text"):
        learned(pd.DataFrame({"x": [cell] * 20}))


def test_the_schema_says_which_values_are_possible(rng):
    real = pd.DataFrame({"x": rng.integers(1, 60, ROWS) * 10, "c": rng.choice(["a", "b"], ROWS)})
    schema = learned(real)
    assert schema.possible("x").tolist() == [10, 590] and schema.possible("c").tolist() == [
        "a",
        "b",
    ]
    assert [schema.column("x").allows(value) for value in (20, 25, 600, np.nan)] == [1, 0, 0, 0]


def test_protection_counts_people_where_a_customer_key_repeats(rng):
    customer = np.append(rng.integers(1, 300, ROWS), [0] * 60)
    real = pd.DataFrame(
        {
            "terminal_id": rng.integers(0, 200, len(customer)),
            "customer_id": customer,
            "income": np.where(customer == 0, 9_000_000, 20_000 + customer * 137),
            "job": np.where(customer == 0, "astronaut", np.where(customer % 2, "clerk", "cook")),
            "note": np.where(customer == 0, 4321.5, np.nan),
        }
    )
    schema, made = round_trip(real)
    assert made["income"].max() < 70_000 and set(made["job"]) == {"clerk", "cook"}
    assert made["note"].isna().all()
    owners = schema.encode(real, rng).take(np.arange(100)).owners
    assert (owners == pd.factorize(customer)[0][:100]).all()


def test_a_few_long_decimals_do_not_cost_the_other_rows_their_cents():
    rng = np.random.default_rng(0)
    coin, size = rng.random(3000) < 0.05, rng.lognormal(5, 1, 3000)
    real = pd.DataFrame(
        {"paid": np.where(coin, (size / 1e4).round(6), size.round(2)), "coin": coin}
    )
    rows = Synthesizer(seed=0).fit(real).sample(seed=0)
    in_cents = (rows["paid"] == rows["paid"].round(2)).groupby(rows["coin"]).mean()
    assert in_cents[False] > 0.99
    assert in_cents[True] < 0.1


def test_a_number_that_is_a_gap_keeps_its_rows_decimals():
    rng = np.random.default_rng(0)
    manual, start = rng.random(3000) < 0.5, rng.uniform(100, 9000, 3000)
    real = pd.DataFrame({"start": start, "end": start + 1 + rng.exponential(30, 3000)})
    real = real.round(4).mask(pd.Series(manual), real.round(), axis=0).assign(manual=manual)
    assert [rule.rule for rule in learned(real).rules] == ["gap"]
    rows = Synthesizer(seed=0).fit(real).sample(seed=0)
    assert ((rows["end"] % 1 == 0) == rows["manual"]).mean() > 0.99
    assert (rows["end"] > rows["start"]).all()


def test_an_imputed_mean_does_not_give_other_ages_decimals():
    rng = np.random.default_rng(0)
    ages = np.where(rng.random(800) < 0.2, 41.699118, rng.integers(18, 90, 800))
    rows = Synthesizer(seed=0).fit(pd.DataFrame({"age": ages})).sample(seed=0)["age"]
    assert (rows == 41.699118).mean() == pytest.approx(0.2, abs=0.04)
    assert (rows[rows != 41.699118] % 1 == 0).all()


def area_incomes(rows=9000):
    """Of 400 areas, the smaller half have 5 to 20 rows."""
    rng, odds = np.random.default_rng(0), 1 / np.arange(1, 401) ** 0.6
    return pd.Series(rng.choice(rng.lognormal(10.8, 0.4, 400).round(), rows, p=odds / odds.sum()))


def test_frauds_keep_to_a_long_list_as_honest_rows_do():
    real = pd.DataFrame({"area_income": area_incomes(), "y": np.arange(9000) % 40 == 0})
    made = Synthesizer(target="y", seed=0).fit(real).sample(rate=0.5)["area_income"]
    assert made.map(real["area_income"].value_counts()).fillna(0).min() >= 10
    assert made.std() == pytest.approx(real["area_income"].std(), rel=0.1)


def test_a_long_list_does_not_take_in_a_class_that_strays_from_it():
    fraud = np.arange(9000) % 200 == 0
    real = pd.DataFrame({"area_income": area_incomes() + fraud * 0.5})
    made = round_trip(real, fraud)[1]["area_income"]
    assert (made[fraud] % 1 == 0.5).mean() > 0.9


def test_a_long_list_is_still_computed_by_its_rule():
    real = pd.DataFrame({"a": area_incomes()})
    schema, made = scrambled_trip(real.assign(tenth=(real["a"] / 10).round(2)))
    assert (made["tenth"] - made["a"] / 10).abs().max() < 0.01
    assert not schema.column("tenth").values


def test_a_long_list_does_not_cut_off_dear_items_that_seldom_sell():
    price = area_incomes()
    price[:120] = np.linspace(5e5, 2e6, 30).round().repeat(4)
    made = round_trip(pd.DataFrame({"price": price}))[1]["price"]
    assert (made > 4e5).sum() == 120
