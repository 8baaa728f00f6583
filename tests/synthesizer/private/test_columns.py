"""What a private fit makes of each kind of column, declared or not."""

import numpy as np
import pandas as pd
import pytest
from faker import Faker
from helpers import mixed_table
from hypothesis import given
from hypothesis import strategies as st

from duosynth import DuosynthError, DuosynthWarning, Synthesizer
from duosynth.synthesizer.private import views
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.kinds.number import NumberColumn
from duosynth.tables.kinds.storage import Storage
from duosynth.tables.kinds.timestamp import TimestampColumn

ROWS = 6000


def fit(data, epsilon=5, columns=None, rules=(), missing=(), **options):
    recipe = {"columns": columns or {}, "rules": {"add": rules}, "read": {"missing": missing}}
    settings = {"epsilon": epsilon, "rounds": 0}
    return Synthesizer("dp", settings=settings, recipe=recipe, **options).fit(data)


def guarantee(model):
    return model._model.description.guarantee


def purposes(model):
    return {item.purpose for item in guarantee(model).spending}


@pytest.fixture(scope="module")
def varied():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024-03-04") + pd.to_timedelta(rng.integers(0, 200, ROWS), "D")
    return pd.DataFrame(
        {
            "order_id": rng.permutation(ROWS) + 1000,
            "email": [f"person{i}@bank.test" for i in range(ROWS)],
            "year": rng.integers(2015, 2021, ROWS).astype("int16"),
            "limit": rng.integers(1, 60, ROWS) * 1000,
            "price": np.where(rng.random(ROWS) < 0.3, 9.99, rng.lognormal(3, 1, ROWS).round(2)),
            "tiny": rng.normal(0, 1e-4, ROWS),
            "ratio": rng.random(ROWS).round(3).astype("float32"),
            "count": pd.array(np.where(rng.random(ROWS) < 0.25, None, 3), "Int64"),
            "day": days,
            "at": (days + pd.to_timedelta(rng.integers(9 * 60, 17 * 60, ROWS), "min")).tz_localize(
                "Europe/Paris"
            ),
            "wait": pd.to_timedelta(rng.integers(0, 900, ROWS), "s").as_unit("us"),
            "grade": pd.Categorical(
                rng.choice(["low", "high"], ROWS), ["low", "unused", "high"], ordered=True
            ),
            "note": pd.Series(rng.choice(["yes", "no", None], ROWS), dtype="str"),
            "flag": rng.random(ROWS) < 0.1,
        }
    )


@pytest.fixture(scope="module")
def sampled(varied, tmp_path_factory):
    path = tmp_path_factory.mktemp("dp") / "m"
    fit(varied, 20).save(path)
    return Synthesizer.load(path).sample(ROWS, seed=0)


def test_a_frames_dtypes_come_back_without_unused_categories(varied, sampled):
    assert sampled.drop(columns="grade").dtypes.equals(varied.drop(columns="grade").dtypes)
    assert sampled["grade"].dtype == pd.CategoricalDtype(["low", "high"], ordered=True)


def test_numbers_of_any_size_are_located_with_their_precision_and_heaps(varied, sampled):
    for name in ("year", "limit", "price", "tiny", "ratio", "wait"):
        low, high = varied[name].quantile([0.1, 0.9])
        inside = [frame[name].between(low, high).mean() for frame in (varied, sampled)]
        assert inside[1] == pytest.approx(inside[0], abs=0.06), name
    assert (sampled["limit"] % 1000 == 0).all()
    assert sampled["price"].round(2).equals(sampled["price"])
    assert (sampled["price"] == 9.99).mean() == pytest.approx(0.3, abs=0.04)
    assert sampled["price"].min() >= 0
    assert sampled["count"].isna().mean() == pytest.approx(0.25, abs=0.04)
    assert sampled["note"].isna().mean() == pytest.approx(1 / 3, abs=0.04)


def test_timestamps_keep_their_span_resolution_and_hours(sampled):
    assert sampled["day"].between("2024-03-01", "2024-09-30").mean() > 0.97
    assert sampled["day"].dt.normalize().equals(sampled["day"])
    assert (sampled["at"].dt.second == 0).all()
    assert sampled["at"].dt.hour.between(9, 16).mean() > 0.95


def test_identifiers_are_invented(varied, sampled):
    for name in ("order_id", "email"):
        assert sampled[name].is_unique
        assert not sampled[name].isin(varied[name]).any()


def test_a_column_that_the_budget_cannot_support_is_named_with_what_to_declare(table):
    frame = table[["age"]].assign(
        **{"home town": np.arange(len(table)) % 90},
        sparse=np.where(np.arange(len(table)) < 3, 5.0, np.nan),
    )
    frame["home town"] = "town " + frame["home town"].astype(str)
    with pytest.warns(DuosynthWarning) as notices:
        model = fit(frame, 1)
    said = " ".join(str(notice.message) for notice in notices)
    assert 'Declare categories under [columns."home town"]' in said
    assert "Declare min and max under [columns.sparse]" in said
    assert [item.column for item in guarantee(model).unsupported] == ["home town", "sparse"]
    drawn = model.sample(50)
    assert drawn["sparse"].isna().all()
    assert drawn["home town"].nunique() <= 1  # noise may lift one town over the threshold

    towns = sorted(set(frame["home town"]))
    declared = fit(frame[["home town"]], 1, {"home town": {"categories": towns}})
    assert declared.sample(3000)["home town"].nunique() > 80


def test_what_is_declared_costs_nothing_and_is_kept_to(table):
    columns = {
        "age": {"min": 20, "max": 70, "decimals": 0, "missing": False},
        "channel": {"categories": ["online", "store"], "missing": False},
    }
    model = fit(table[["age", "channel"]], 1, columns)
    assert purposes(model) == {"row count", "single columns"}
    rows = model.sample(2000)
    assert rows["age"].between(20, 70).all()
    assert set(rows["channel"]) == {"online", "store"}


def test_declared_rules_and_contents_hold(table):
    frame = table[["age", "tenure", "amount"]].assign(total=lambda t: t.tenure + t.amount, mail="x")
    rules = ("tenure <= age", "total = tenure + amount")
    rows = fit(frame, 5, {"mail": {"content": "email"}}, rules).sample(1000)
    assert (rows["tenure"] <= rows["age"]).all()
    assert np.allclose(rows["total"], rows["tenure"] + rows["amount"])
    assert rows["mail"].str.fullmatch(r"\S+@example\.\w+").all()


def test_a_rare_label_survives_at_epsilon_one_in_its_own_type(tmp_path):
    mixed_table(20_000, rate=0.012)[["amount", "is_fraud"]].to_csv(tmp_path / "t.csv", index=False)
    rows = fit(tmp_path / "t.csv", 1, target="is_fraud").sample()
    assert rows["is_fraud"].dtype == "int64"
    assert rows["is_fraud"].sum() == pytest.approx(240, abs=70)
    assert rows.groupby("is_fraud")["amount"].median().diff().iloc[1] > 30


def test_a_class_too_small_to_find_is_explained_and_can_be_declared():
    frame = mixed_table(1000, rate=0.004)[["amount", "is_fraud"]]
    with pytest.raises(DuosynthError, match=r"categories = \[...\] under \[columns.is_fraud\]"):
        fit(frame, 1, target="is_fraud")
    model = fit(frame, 1, {"is_fraud": {"categories": [0, 1]}}, target="is_fraud")
    assert model.sample(100, rate=0.5)["is_fraud"].sum() == 50


@pytest.mark.parametrize("rows", [1, 12])
def test_a_table_lost_in_the_noise_still_gives_a_model(table, rows):
    assert fit(table[:rows], 0.1).sample(5).shape == (5, table.shape[1])
    assert fit(table[["channel"]][:rows], 0.1).sample(5).shape == (5, 1)


@pytest.mark.parametrize(
    ("name", "spelling", "declared"),
    [
        ("claim_date", "%Y%m%d", None),
        ("CLM_FROM_DT", "%Y%m%d%H%M%S", None),
        ("opened", "%Y%m%d", {"kind": "timestamp"}),
        ("opened", "%Y%m", {"kind": "timestamp"}),
        ("opened", "%Y%m%d", {"resolution": "day", "min": "2020-01-01", "max": "2023-12-31"}),
    ],
)
def test_dates_written_as_numbers_come_back_as_dates(name, spelling, declared, tmp_path):
    seconds = np.random.default_rng(0).integers(0, 4 * 365 * 86_400, ROWS)
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(seconds, "s")
    real = pd.DataFrame({name: times.strftime(spelling).astype("int64"), "n": seconds % 3})
    fit(real, columns=declared and {name: declared}).save(tmp_path / "model.duosynth")
    drawn = Synthesizer.load(tmp_path / "model.duosynth").sample(1000)[name].dropna()
    assert drawn.dtype.kind == "i"
    years = pd.to_datetime(drawn.astype(str), format=spelling).dt.year
    assert years.between(2020, 2023).sum() > 900


def test_a_files_declared_months_come_back_as_whole_numbers(tmp_path):
    months = [100 * year + month for year in range(2015, 2025) for month in range(1, 13)]
    pd.DataFrame({"period": months * 50}).to_csv(tmp_path / "real.csv", index=False)
    model = fit(tmp_path / "real.csv", columns={"period": {"kind": "timestamp"}})
    drawn = model.sample(1000)["period"].dropna()
    assert drawn.dtype.kind == "i"
    assert (drawn % 100).between(1, 12).all()
    assert drawn.isin(months).sum() > 900


@pytest.mark.parametrize("placeholder", [0, 99991231])
def test_undeclared_dates_keep_their_placeholder(placeholder):
    days = pd.date_range("2020-01-01", periods=1500).strftime("%Y%m%d").astype(int).tolist()
    real = pd.DataFrame({"paid_date": (days + [placeholder] * 1500) * 2})
    assert 0.4 < (fit(real).sample(2000)["paid_date"] == placeholder).mean() < 0.6


def test_unix_times_can_be_declared_and_a_count_named_after_a_date_stays_a_number():
    rng = np.random.default_rng(0)
    noons = (19_000 + rng.integers(0, 300, ROWS)) * 86_400 + 43_200 + rng.integers(0, 3600, ROWS)
    real = pd.DataFrame({"at": noons * 1000, "paid_to_date": rng.integers(1, 400_000, ROWS)})
    rows = fit(real, columns={"at": {"kind": "timestamp"}}).sample(1000)
    assert (pd.to_datetime(rows["at"], unit="ms").dt.hour == 12).mean() > 0.9
    assert 150_000 < rows["paid_to_date"].median() < 250_000


def record(kind, dtype, **facts):
    return kind(name="x", storage=Storage(dtype=dtype), reason="", **facts)


NUMBER = record(NumberColumn, "float64", low=-50, high=50, nullable=True)
MOMENT = record(TimestampColumn, "datetime64[us]", low=0, high=2e9, nullable=True)
NUMBERS = st.lists(st.floats() | st.integers(-9, 9), min_size=2).map(
    lambda values: pd.Series(values, dtype=float)
)
MOMENTS = st.lists(st.datetimes() | st.dates(), min_size=2).map(
    lambda values: pd.Series(list(map(pd.Timestamp, values)), dtype="datetime64[us]")
)
NUMBERED_DAY = MOMENT.model_copy(
    update={"storage": Storage(dtype="int64", time_unit="yyyymmdd"), "resolution": "day"}
)
DATE_NUMBERS = st.lists(st.integers(20240101, 20241299), min_size=2).map(pd.Series)
LABELS = st.lists(st.sampled_from(["a", "b", "1", 1, 1.0, True, None]), min_size=2).map(
    lambda values: pd.Series(values, dtype=object)
)
VIEWS = [
    (views.Labels("x"), LABELS),
    (views.Labels("x"), NUMBERS),
    (views.Listed(record(CategoryColumn, "object", categories=("a", True, None))), LABELS),
    (views.Everything("x"), LABELS),
    (views.Missing("x"), LABELS),
    (views.Decimals("x", NUMBER.storage), NUMBERS),
    (views.Resolutions("x", MOMENT.storage), MOMENTS),
    (views.TimeUnits("x", NUMBER.storage), NUMBERS | DATE_NUMBERS),
    (views.Steps(NUMBERED_DAY, 0), NUMBERS | DATE_NUMBERS),
    (views.Steps(NUMBERED_DAY, 1), DATE_NUMBERS),
    (views.Steps(NUMBER, 0, 0.1), NUMBERS),
    *((views.Steps(MOMENT, field), MOMENTS) for field in range(3)),
    (views.Binned(views.Steps(NUMBER, 0), np.array([-3.0, 0, 5]), True), NUMBERS),
]


@pytest.mark.parametrize(("view", "cells"), VIEWS, ids=lambda value: type(value).__name__)
@given(data=st.data())
def test_no_view_of_a_cell_depends_on_another_cell(view, cells, data):
    cells = data.draw(cells)
    together = pd.Series(view(cells), dtype=object)[1:].tolist()
    without_first = pd.Series(view(cells[1:].reset_index(drop=True)), dtype=object).tolist()
    assert list(map(repr, together)) == list(map(repr, without_first))


def test_every_view_is_held_to_that():
    defined = {v for v in vars(views).values() if getattr(v, "__module__", "") == views.__name__}
    assert {view for view in defined if isinstance(view, type)} == {type(v) for v, _ in VIEWS}


def test_an_ordered_target_stays_ordered():
    kind = pd.CategoricalDtype(["low", "high"], ordered=True)
    real = mixed_table(ROWS)
    real["is_fraud"] = pd.Categorical.from_codes(real["is_fraud"], dtype=kind)
    assert fit(real[["age", "is_fraud"]], target="is_fraud").sample(50)["is_fraud"].dtype.ordered


def test_busy_customers_names_cards_and_numbers_do_not_come_out():
    fake, rng = Faker(), np.random.default_rng(0)
    fake.seed_instance(0)
    makers = {
        "customer_id": lambda: fake.bothify("CU#####"),
        "holder": fake.name,
        "contact": fake.email,
        "pan": lambda: fake.credit_card_number("visa16"),
        "account_number": lambda: fake.random_int(10**7, 10**8),
        "policy_nbr": lambda: fake.bothify("P-######"),
    }
    people = pd.DataFrame({name: [make() for _ in range(20)] for name, make in makers.items()})
    real = people.take(rng.integers(0, 20, ROWS)).assign(device_num=rng.integers(1, 4, ROWS))
    real = real.assign(
        has_customer_id=real["device_num"] % 2, client_ref=np.resize(["web", "shop"], ROWS)
    )
    with pytest.warns(DuosynthWarning, match="seems to hold personal data"):
        drawn = fit(real, epsilon=10).sample()
    assert not any(drawn[name].isin(people[name]).any() for name in people)
    assert set(drawn["device_num"]) == {1, 2, 3}
    assert (set(drawn["has_customer_id"]), set(drawn["client_ref"])) == ({0, 1}, {"web", "shop"})
    kept = fit(real[["customer_id"]], columns={"customer_id": {"kind": "category"}}).sample()
    assert kept["customer_id"].isin(people["customer_id"]).all()


@pytest.mark.parametrize(
    ("name", "bounds"),
    [("OrderDateKey", {}), ("POSTDT", {}), ("txn_date", {"min": 20240101, "max": 20240630})],
)
def test_whole_numbers_are_dates_under_a_keys_name_and_within_bounds(name, bounds):
    days = pd.date_range("2024-01-01", periods=300).strftime("%Y%m%d").astype("int64")
    drawn = fit(pd.DataFrame({name: np.resize(days, ROWS)}), columns={name: bounds}).sample()[name]
    assert pd.to_datetime(drawn.astype("str"), format="%Y%m%d", errors="coerce").notna().all()
    assert drawn.max() <= bounds.get("max", 20250101)


@pytest.mark.parametrize("missing", [[], ["withheld"]])
def test_numbers_among_a_frames_words_keep_their_rows(missing):
    codes = np.random.default_rng(0).choice(np.array([1, 2, "A"], object), ROWS, p=[0.7, 0.2, 0.1])
    frame = pd.DataFrame({"code": codes, "label": np.where(codes == "A", codes, 0)})
    drawn = fit(frame, target="label", missing=missing).sample(ROWS)
    shares = drawn.astype(str).value_counts(normalize=True)
    assert shares[[("1", "0"), ("2", "0"), ("A", "A")]].tolist() == pytest.approx(
        [0.7, 0.2, 0.1], abs=0.04
    )


def test_a_rule_on_a_column_lost_in_the_noise_is_refused_with_the_cause():
    frame = pd.DataFrame({"limit": np.arange(ROWS), "refund": np.nan})
    with (
        pytest.warns(DuosynthWarning, match="could not support 'refund'"),
        pytest.raises(DuosynthError, match="cannot be kept"),
    ):
        fit(frame, epsilon=100, rules=["refund <= limit"])
