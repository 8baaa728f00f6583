"""People under the headers of a data warehouse."""

import warnings

import numpy as np
import pandas as pd
import pytest
from faker import Faker
from schemas import kinds, learned, round_trip

from duosynth import DuosynthWarning

PEOPLE, ROWS = 200, 3000
RNG = np.random.default_rng(0)
WHO = RNG.integers(0, PEOPLE, ROWS)
NUMBERS = (RNG.choice(90_000, PEOPLE, replace=False) + 100)[WHO]
BORN = (pd.Timestamp("1940-01-01") + pd.to_timedelta(RNG.integers(0, 22_000, PEOPLE), "D"))[WHO]
SEX, DIAGNOSIS = (RNG.choice(list(each), PEOPLE)[WHO] for each in ("MF", "ABCDE"))


@pytest.mark.parametrize("name", ["POLICY_NBR", "MBR_SK", "MBR_NUM", "cif_no", "PATID", "POLNO"])
def test_an_abbreviated_key_is_invented(name):
    assert not round_trip(pd.DataFrame({name: NUMBERS}))[1][name].isin(NUMBERS).any()


@pytest.mark.parametrize("name", ["store_nbr", "claim_nbr", "emp_num", "sales_sk"])
def test_counts_and_labels_under_such_names_are_no_keys(name):
    counts = np.random.default_rng(0).geometric(0.02, ROWS)
    assert kinds(learned(pd.DataFrame({name: counts})))[name] in ("number", "category")


def test_abbreviated_details_make_a_person():
    with pytest.warns(DuosynthWarning, match="one person's"):
        assert learned(pd.DataFrame({"BRTH_DT": BORN, "GNDR_CD": SEX})).owner


def test_names_as_a_card_spells_them_are_invented_but_time_zones_are_not():
    fake = Faker()
    fake.seed_instance(0)
    holders = np.array([f"{fake.last_name()}/{fake.first_name()}".upper() for _ in range(PEOPLE)])
    zones = np.resize([f"Australia/{city}" for city in ("Sydney", "Darwin", "Victoria")], ROWS)
    found = kinds(learned(pd.DataFrame({"EMBOSS": holders[WHO], "tz": zones})))
    assert found == {"EMBOSS": "key", "tz": "category"}


@pytest.mark.parametrize("anchor", [NUMBERS, BORN])
def test_a_column_that_fixes_others_gets_a_notice_whatever_its_name(anchor):
    real = pd.DataFrame({"F1": anchor, "F2": SEX, "F3": DIAGNOSIS})
    with pytest.warns(DuosynthWarning, match="agree in 'F1' also agree in columns 'F2', 'F3'"):
        learned(real)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        learned(real, audit={"key": False})
        score = NUMBERS % 500
        learned(pd.DataFrame({"score": score, "grade": score // 100, "prime": score > 250}))
        learned(real.assign(customer_id=WHO))
        learned(real.assign(F1=RNG.permutation(anchor)))


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("user_agent", "Mozilla/5.0 (Windows NT 10.0; Win64; x64) like Gecko Chrome/{}.0"),
        ("browser_version", "{}.0.0.0"),
        ("screen_resolution", "1{:03}x768"),
        ("hcpcs", "J{:04}"),
    ],
)
def test_codes_that_many_people_share_are_categories(name, form):
    real = pd.DataFrame({name: [form.format(n) for n in WHO % 150]})
    assert kinds(learned(real)) == {name: "category"}


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("resolution", "Refunded to card, called the customer on 07700 900{:03}"),
        ("resolution", "person{}@bank.test"),
        ("user_agent", "BankApp/4.2 (Android 14; install 5f3a9c0e{:04x}) like Gecko"),
    ],
)
def test_personal_text_under_such_a_name_is_still_invented(name, form):
    assert kinds(learned(pd.DataFrame({name: [form.format(n) for n in WHO]}))) == {name: "key"}
