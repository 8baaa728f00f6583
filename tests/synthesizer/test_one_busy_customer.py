"""One customer's many rows make no crowd: nothing of his alone is stored or drawn exactly."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from duosynth import DuosynthWarning, Synthesizer, release
from duosynth.engines.gan.mixture import Mixture
from duosynth.engines.gan.segments import Segments
from duosynth.tables.matrix import Field, Matrix

ROWS = 1800
HIS = np.arange(ROWS) % 9 == 0
SETTINGS = {"ctgan": {"epochs": 1}, "tgan": {"epochs": 1, "min_steps": 1}}


def table(**columns):
    """400 customers with four rows each, and one with 200. A column is (his, the others')."""
    rng = np.random.default_rng(0)
    customer = np.where(HIS, 0, np.cumsum(~HIS) % 400 + 1)
    usual = {"customer_id": customer, "fraud": rng.random(ROWS) < 0.1}
    usual["amount"] = rng.lognormal(4, 1, ROWS).round(2)
    own = {name: pd.Series(rest).mask(HIS, his) for name, (his, rest) in columns.items()}
    return pd.DataFrame(usual | own)


def numbers(seed=1):
    return np.random.default_rng(seed).lognormal(4, 1, ROWS).round(2)


def one_of(*values):
    return np.random.default_rng(2).choice(np.array(values, object), ROWS)


def codes(spell):
    return pd.Series(np.random.default_rng(3).permutation(9000)[:ROWS] + 1000).map(spell.format)


def fit(real, engine="trees", **recipe):
    options = {"target": "fraud", "seed": 0, "settings": SETTINGS.get(engine), "recipe": recipe}
    return Synthesizer(engine, **options).fit(real)


def stores(model, secret, folder):
    model.save(folder / "model", force=True)
    with zipfile.ZipFile(folder / "model") as file:
        members = [file.read(name) for name in file.namelist()]
    if any(str(secret).encode() in member for member in members):
        return True
    arrays = [np.frombuffer(member, "<f8") for member in members if len(member) % 8 == 0]
    with np.errstate(all="ignore"):
        return not isinstance(secret, str) and any(
            np.isclose(array, secret, rtol=1e-9, atol=0).any() for array in arrays
        )


@pytest.mark.parametrize("engine", ["trees", "kde-shift", "ctgan", "tgan"])
def test_his_usual_amount_does_not_come_back(engine, tmp_path):
    model = fit(table(paid=(73.37, numbers())), engine)
    assert not stores(model, 73.37, tmp_path)
    assert (model.sample(3000)["paid"] == 73.37).mean() < 0.02


@pytest.mark.parametrize("key", ["customer_id", "CUSTOMER_ID", " Customer_Id "])
def test_a_named_key_of_few_people_counts_however_it_is_typed(key, tmp_path):
    real = table(paid=(73.37, numbers()))
    real["customer_id"] = np.where(HIS, 0, real["customer_id"] % 60 + 1)
    model = fit(real, audit={"key": key}, columns={"customer_id": {"kind": "key"}})
    assert not stores(model, 73.37, tmp_path)


@pytest.mark.parametrize("sign", [1, -1])
def test_his_many_extremes_set_no_bound(sign):
    real = table(paid=(9000 + numbers(4) % 5, numbers()))
    rows = fit(real.assign(paid=(sign * real["paid"]).round(2))).sample()
    assert rows["paid"].abs().max() < 2 * real["paid"][~HIS].max()


@pytest.mark.parametrize("his", [8000 + numbers(), codes("john.smith.1971-{}")])
def test_a_column_that_only_he_fills_stays_empty(his):
    real = table().assign(note=pd.Series(his).where(HIS))
    assert fit(real).sample()["note"].isna().all()


@pytest.mark.parametrize("others", [codes("INV-{}"), one_of("shop", "cafe", "fuel")])
def test_the_fixed_text_of_his_codes_is_not_released(others, tmp_path):
    real = table(ref=(codes("JSMITH-60161331926819/{}"), others))
    assert not fit(real).sample()["ref"].str.contains("JSMITH|60161331926819").any()
    released = release(real, target="fraud", out=tmp_path / "out", seed=1)
    rows = Synthesizer.load(next((tmp_path / "out").rglob("model.duosynth"))).sample()
    assert released and not rows["ref"].str.contains("JSMITH|60161331926819").any()


def test_his_letters_in_the_others_shape_are_not_kept():
    real = table(ref=(codes("7-ZQX-{}"), codes("7-ABC-{}")))
    assert fit(real).sample(20_000)["ref"].str.contains("ZQX").mean() < 0.002


def test_his_fixed_ratio_is_not_kept(tmp_path):
    real = table(paid=(table()["amount"] * 1.23457, numbers()))
    model = fit(real)
    rows = model.sample(3000)
    assert np.isclose(rows["paid"] / rows["amount"], 1.23457, rtol=1e-5).mean() < 0.002
    assert not stores(model, 1.23457, tmp_path) and not stores(model, 1 / 1.23457, tmp_path)


@pytest.mark.parametrize(
    ("his", "others", "secret"),
    [
        ("zebra", one_of("Jan", "Feb", "Mar"), "zebra"),
        (4177, one_of(1, 2, 3).astype(int), '"4177"'),
        (
            pd.Timestamp("2019-03-17"),
            pd.date_range("2024-01-01", periods=ROWS, freq="2h"),
            "2019-03",
        ),
        (51.234567, numbers(), 51.234567),
    ],
)
def test_a_period_of_his_own_is_none(his, others, secret, tmp_path):
    model = fit(table(month=(his, others)), time="month")
    assert len(model.sample()) == ROWS
    assert not stores(model, secret, tmp_path)


def test_preparation_stores_none_of_his_values(tmp_path):
    real = table(channel=("zebra", one_of("web", "shop")), income=(56.78, numbers()))
    model = fit(real, prepare={"label_encode": ["channel"], "bins": {"income": {"quantiles": 10}}})
    assert not stores(model, "zebra", tmp_path) and not stores(model, 56.78, tmp_path)


def test_a_class_of_his_own_is_warned_of():
    real = table().assign(fraud=HIS)
    with pytest.warns(DuosynthWarning, match="Class True .* 1 person"):
        fit(real)


def test_no_segment_is_his_alone():
    values = np.random.default_rng(0).normal(size=(ROWS, 6)) + 9 * HIS[:, None]
    fields, owners = tuple(Field(name=name) for name in "abcdef"), table()["customer_id"].to_numpy()
    found = Segments.find(Matrix(fields, values, owners), 256, np.random.default_rng(0))
    assert pd.Series(owners).groupby(found.members).nunique().min() >= 20


def regulars():
    """150 customers with 30 rows each, in order. A fifth owe nothing, and all use 30 shops."""
    rng = np.random.default_rng(0)
    debts = (rng.lognormal(7, 1, 150) * (np.arange(150) % 5 > 0)).round(2)
    shops = [f"MER-{number}" for number in rng.choice(80_000, 30, replace=False) + 10_000]
    columns = {"customer_id": np.arange(150).repeat(30), "debt": debts.repeat(30)}
    return pd.DataFrame(columns | {"merchant_id": shops * 150, "fraud": rng.random(4500) < 0.1})


def test_quantiles_still_part_the_rows_evenly():
    rows = fit(regulars(), prepare={"bins": {"debt": {"quantiles": 4}}}).sample()
    shares = rows["debt"].value_counts(normalize=True)
    assert shares.tolist() == pytest.approx([0.25] * 4, abs=0.04)


def test_a_gans_modes_keep_their_shares_of_the_rows():
    real = regulars()
    mixture = Mixture.fit(
        real["debt"].to_numpy(), 10, 0.01, "bayesian", real["customer_id"].to_numpy()
    )
    assert mixture.weights[mixture.deviations == 0].tolist() == pytest.approx([0.2], abs=0.01)


def test_codes_that_everyone_shares_keep_their_shape():
    assert fit(regulars()).sample()["merchant_id"].str.fullmatch(r"MER-\d{5}").all()


def test_labels_that_mostly_share_a_code_are_warned_of():
    real = regulars().assign(age=lambda rows: rows["customer_id"] % 60)
    with pytest.warns(DuosynthWarning, match="'age' .* fewer than 5 people"):
        fit(real, prepare={"label_encode": ["age"]})


def test_a_key_of_a_few_values_stands_for_no_people():
    real = table().assign(branch=np.arange(ROWS) % 3).drop(columns="customer_id")
    rows = fit(real, columns={"branch": {"kind": "key"}}, audit={"key": "branch"}).sample()
    assert rows["amount"].median() == pytest.approx(real["amount"].median(), rel=0.1)
