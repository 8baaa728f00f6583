"""No real key or name comes back under a vague header, in a sibling column or inside a code."""

import warnings

import numpy as np
import pandas as pd
import pytest
from people import person_in
from schemas import finished, kinds, learned, round_trip

from duosynth import DuosynthWarning, Synthesizer

PEOPLE, ROWS = 300, 3600
RNG = np.random.default_rng(0)
WHO = np.arange(ROWS) % PEOPLE
SERIALS = RNG.choice(900_000, ROWS, replace=False) + 100_000
TAX_CODES = pd.Series([f"RSSMRA{n % 97:02}T{n}" for n in SERIALS[WHO]])
HOMES = pd.Series([f"5{n / 1e6:.5f}, 9.{n}" for n in SERIALS[WHO]])


@pytest.mark.parametrize(
    "name", ["fiscal_code", "tax_code", "taxpayer_code", "policy_code", "loan_cd"]
)
def test_long_codes_of_people_and_their_files_are_invented(name):
    assert not round_trip(pd.DataFrame({name: TAX_CODES}))[1][name].isin(TAX_CODES).any()


def test_long_codes_of_unknown_things_get_a_notice():
    with pytest.warns(DuosynthWarning, match="'codice_code' is read as a category"):
        learned(pd.DataFrame({"codice_code": TAX_CODES}))


def test_short_codes_and_those_of_products_and_places_stay_without_a_notice():
    short = [f"{1000 + n}L" for n in WHO]
    real = pd.DataFrame({"tax_code": short, "product_code": TAX_CODES, "zip_code": TAX_CODES})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert set(kinds(learned(real)).values()) == {"category"}


def with_keys(coarse, fine):
    """Four values of the fine key, of three rows each, to each of the coarse."""
    keys = {fine: [f"R{n}" for n in SERIALS[np.arange(ROWS) % (4 * PEOPLE)]]}
    keys[coarse] = [f"K{n}" for n in SERIALS[WHO]]
    return pd.DataFrame({**keys, "Standort": HOMES, "is_fraud": np.arange(ROWS) % 7 == 0})


@pytest.mark.parametrize("person", ["Kundennummer", "asiakas"])
def test_of_two_keys_with_unknown_names_the_one_with_values_of_its_own_is_the_person(person):
    assert person_in(with_keys(person, "Rechnungsnummer")) == (person,)


@pytest.mark.parametrize("place", ["store_id", "merchant_id"])
def test_a_place_does_not_take_the_place_of_a_key_with_an_unknown_name(place):
    assert person_in(with_keys(place, "asiakas")) == ("asiakas",)


@pytest.mark.parametrize(
    ("coarse", "fine", "person"),
    [("team_id", "employee_id", "employee_id"), ("network_id", "client_ip", "network_id")],
)
def test_no_third_key_gains_where_one_lies_within_another(coarse, fine, person):
    shops = np.random.default_rng(1).integers(1000, 1200, ROWS)
    assert person_in(with_keys(coarse, fine).assign(merchant_id=shops)) == (person,)


@pytest.mark.parametrize("person", ["subscriber_id", "employee_id", "msisdn"])
def test_a_person_outranks_their_ip_addresses(person):
    assert person_in(with_keys(person, "client_ip").drop(columns="Standort")) == (person,)


@pytest.mark.parametrize(
    "form", ["Dr_{}_{}.pdf", "C:\\Users\\{}\\Scans\\{}.pdf", '{{"by":"{}","seq":{}}}']
)
@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_names_inside_codes_are_not_kept(form, case):
    names = list(map(case, ["Okafor", "Haddad", "Lindqvist", "Papadopoulos", "Şahin"]))
    real = pd.DataFrame({"file": [form.format(names[n % 5], n) for n in SERIALS]})
    made = round_trip(real)[1]["file"]
    assert not made.str.contains("|".join(names)).any()
    assert made.str.fullmatch(form.replace("\\", r"\\").format("[A-Za-z]+", r"\d{6}")).all()


def test_leading_words_extensions_and_short_capitals_are_kept():
    forms = ["/refund/EUR-{}.pdf", "/order/USD-{}.jpeg"]
    made = round_trip(pd.DataFrame({"ref": [forms[n % 2].format(n) for n in SERIALS]}))[1]["ref"]
    assert set(made.str.replace(r"\d{6}", "{}", regex=True)) == set(forms)


@pytest.mark.parametrize("spell", [int, "E{}".format, lambda n: f"{'AB'[n % 2]}-{n}"])
@pytest.mark.parametrize("seen", [ROWS, ROWS // 2])
def test_no_invented_manager_is_a_real_employee(spell, seen):
    rng = np.random.default_rng(0)
    staff = pd.Series(list(map(spell, rng.permutation(ROWS) + 10_000)))
    real = pd.DataFrame({"employee_id": staff, "manager_id": rng.choice(staff[:150], ROWS)})
    schema = learned(real[:seen])
    schema = schema if seen == ROWS else schema.avoiding(real)
    made = finished(schema, np.zeros((ROWS, 1)))
    assert not made.isin(set(staff)).any(axis=None)


def test_words_stay_words_though_a_few_are_another_keys_numbers():
    titles = [*("Ab" + "c" * (n % 9) + chr(97 + n % 26) for n in range(200)), "21", "300"]
    real = pd.DataFrame({"user_id": WHO + 1, "title": np.resize(titles, ROWS)})
    made = round_trip(real, columns={"title": {"kind": "key"}})[1]
    assert made["title"].str.isalpha().all()


def test_a_key_keeps_its_length_among_longer_numbers_that_it_meets_by_chance():
    terminals = np.random.default_rng(0).integers(1000, 10_000, 100)
    real = pd.DataFrame({"txn_id": range(30_000), "terminal_id": np.resize(terminals, 30_000)})
    assert round_trip(real)[1]["terminal_id"].max() <= 10_000


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Account Name", ["MR J KOWALSKI"]),
        ("Account Name", ["Mary Smith"]),
        ("customer_name", ["Tymoteusz Matus"]),
        ("Card Number", ["4111111111111111"]),
        ("Account Number", [12345678]),
        ("account_no", [12345678, 55512034, 90817263]),
        ("AT_PHYSN_NPI", [1_003_000_126 + 7_919_003 * n for n in range(60)]),
    ],
)
def test_a_statements_holder_and_accounts_are_invented_however_few(name, values):
    real = pd.DataFrame({name: values * 60})
    assert not Synthesizer(seed=0).fit(real).sample()[name].isin(values).any()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("gl_account_number", [40001000, 40002000]),
        ("store_name", ["Main Street"]),
        ("card_no", [1]),
        ("card_name", ["Visa Gold"]),
        ("terminal_id", [41000017]),
        ("account_no", [4000100, 4000200]),
    ],
)
def test_a_few_values_that_are_nobodys_stay(name, values):
    real = pd.DataFrame({name: values * 60})
    assert Synthesizer(seed=0).fit(real).sample()[name].isin(values).all()


def test_a_few_logins_get_a_notice():
    real = pd.DataFrame({"Created By": ["jclark", "awhite", "nmoore", "spatel", "lyoung"] * 60})
    with pytest.warns(DuosynthWarning, match="names or logins"):
        Synthesizer(seed=0).fit(real)


def test_a_shops_own_account_is_pointed_out_and_can_be_made_blank():
    n = np.arange(2_000)
    refund = n % 7 == 0
    payers = np.where(refund, "shop@example.org", [f"ann{i % 300}@example.org" for i in n])
    real = pd.DataFrame({"payer": payers, "type": np.where(refund, "refund", "sale")})
    with pytest.warns(DuosynthWarning, match="14% of the rows.* 'type' does not come back"):
        Synthesizer(seed=0).fit(real)
    mended = Synthesizer(seed=0, recipe={"read": {"missing": ["shop@example.org"]}}).fit(real)
    assert (mended.sample()["type"] == "refund").mean() == pytest.approx(1 / 7, abs=0.02)
