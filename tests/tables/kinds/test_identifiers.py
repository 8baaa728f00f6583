"""Identifiers are recognised by content, and invented in the same shape."""

import copy
import ipaddress
import re
import tomllib
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest
from faker import Faker
from hypothesis import given
from hypothesis import strategies as st
from schemas import finished, kinds, learned, round_trip

from duosynth import DuosynthWarning, Synthesizer
from duosynth.recipe.model import load_recipe
from duosynth.synthesizer.inspection import inspect_table
from duosynth.tables.invention.serials import Serials, shuffled
from duosynth.tables.schema import Schema

ROWS = 400


def passes_luhn(number):
    digits = [int(c) for c in reversed(str(number)) if c.isdigit()]
    return sum(sum(divmod(d * (1 + at % 2), 10)) for at, d in enumerate(digits)) % 10 == 0


def passes_iban_check(iban):
    return int("".join(str(int(c, 36)) for c in iban[4:] + iban[:4])) % 97 == 1


# How to make a real value, the shape of an invented one, and a further check on it.
PERSONAL = {
    "name": (lambda f: f"{f.first_name()} {f.last_name()}", r"[A-Z][a-z]+ [A-Z][a-z]+", bool),
    "email": (lambda f: f.email(), r"[a-z.]+@example\.(com|org|net)", bool),
    "phone": (lambda f: f.numerify("+44 7### ######"), r"\+44 7\d{3} \d{6}", bool),
    "card": (lambda f: f.credit_card_number("visa16"), r"4\d{15}", passes_luhn),
    "card as integer": (lambda f: int(f.credit_card_number("visa16")), r"4\d{15}", passes_luhn),
    "iban": (lambda f: f.iban(), r"GB\d\d[A-Z]{4}\d{14}", passes_iban_check),
    "ipv4": (lambda f: f.ipv4(), r"[\d.]+", ipaddress.IPv4Address),
    "ipv6": (lambda f: f.ipv6(), r"2001:db8:.*", ipaddress.IPv6Address),
    "uuid": (lambda f: f.uuid4(), r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab].{16}", bool),
    "device": (lambda f: f.lexify("?" * 13).upper(), r"[A-Z]{13}", bool),
    "ssn": (lambda f: f.ssn(), r"\d{3}-\d\d-\d{4}", bool),
    "account": (lambda f: f.numerify("AC-0#######"), r"AC-0\d{7}", bool),
    "two prefixes": (
        lambda f: f.random_element(["CUS", "MER"]) + f.numerify("######"),
        r"(CUS|MER)\d{6}",
        bool,
    ),
    "very long": (lambda f: f.numerify("9" + "#" * 24), r"9\d{24}", bool),
    "address": (lambda f: f"{f.building_number()} {f.last_name()} Road", r"\d+ \w+ \w+", bool),
    "free text": (lambda f: f.sentence(9), r"[A-Z][a-z]+( [a-z]+){3,}\.", bool),
}


@pytest.fixture(scope="module")
def people():
    fake = Faker()
    fake.seed_instance(0)
    values = {
        name: dict.fromkeys(make(fake) for _ in range(ROWS + 30))
        for name, (make, *_) in PERSONAL.items()
    }
    return pd.DataFrame({name: list(cells)[:ROWS] for name, cells in values.items()})


@pytest.mark.parametrize("what", PERSONAL)
def test_personal_data_is_recognised_without_its_name_and_invented(people, what):
    real = people[what].rename("c1").to_frame()
    schema = learned(real)
    made = finished(schema, np.zeros((5 * ROWS, 1)), batch=700)["c1"]
    _, shape, check = PERSONAL[what]
    assert kinds(schema) == {"c1": "identifier"}
    assert made.dtype == real["c1"].dtype and made.is_unique and set(made).isdisjoint(real["c1"])
    assert made.astype(str).str.fullmatch(shape).all() and all(map(check, made))


def test_no_identifier_is_in_the_model_file(people, tmp_path):
    real = pd.concat([people] * 6)  # repeated, so that none is spared merely for being rare
    model = Synthesizer(seed=0).fit(real)
    model.save(tmp_path / "m.duosynth")
    with zipfile.ZipFile(tmp_path / "m.duosynth") as archive:
        stored = b"".join(map(archive.read, archive.namelist())).decode("latin-1")
    assert not [cell for cell in people.to_numpy().ravel() if str(cell) in stored]
    assert not model.sample().isin(people.to_dict("list")).any(axis=None)


@pytest.mark.parametrize("spell", [int, "TX{:06d}".format, "user_{}".format, "{:04d}-K".format])
def test_dense_keys_move_clear_of_rows_that_were_never_seen(spell):
    every = pd.Series(map(spell, range(1, 1301)), name="c1")
    schema, made = round_trip(every[:900].to_frame(), batch=250)
    assert kinds(schema) == {"c1": "identifier"}
    assert made["c1"].is_unique and set(made["c1"]).isdisjoint(every)


def test_keys_of_a_table_too_large_to_hold_avoid_the_rows_left_out():
    real = pd.DataFrame({"id": np.arange(20_000) + 10**6, "x": np.arange(20_000) % 3})
    model = Synthesizer(seed=0, recipe={"read": {"max_class_rows": 400}}).fit(real)
    assert not model.sample(400)["id"].isin(real["id"]).any()


def test_keys_that_outgrow_their_type_widen_it():
    made = round_trip(pd.DataFrame({"id": np.arange(250, dtype="uint8")}))[1]["id"]
    assert made.is_unique and made.min() > 250


@pytest.mark.parametrize("spell", ["{:06d}".format, "{:05X}".format])
def test_a_release_can_avoid_held_out_values_in_a_crowded_range(spell):
    numbers = np.random.default_rng(0).choice(10**6, 6000, replace=False)
    every = pd.DataFrame({"id": [spell(number) for number in numbers]})
    schema, rows = learned(every[:4000]), np.zeros((6000, 1))
    assert finished(schema, rows)["id"].isin(every["id"]).any()
    made = finished(schema.avoiding(every), rows)["id"]
    assert not made.isin(every["id"]).any() and set(made.str.len()) == {len(spell(0))}


def test_a_sample_far_larger_than_the_supply_stays_unique():
    real = pd.DataFrame({"id": [f"{a}{b}-{c}" for a in "ABCDEF" for b in "0123" for c in "xyz"]})
    made = finished(learned(real), np.zeros((60_000, 1)), batch=25_000)["id"]
    assert made.is_unique and not made.isin(real["id"]).any()


def test_frauds_still_cluster_on_a_few_terminals_that_also_serve_honest_rows():
    rng = np.random.default_rng(0)
    fraud = rng.random(8000) < 0.05
    terminal = np.where(
        fraud & (rng.random(8000) < 0.8), rng.integers(0, 10, 8000), rng.integers(0, 500, 8000)
    )
    real = pd.DataFrame({"terminal_id": terminal})
    made = round_trip(real, fraud, batch=3000)[1]["terminal_id"]

    def profile(keys):
        hot = keys[fraud].value_counts().head(10)
        shared = keys[~fraud].isin(hot.index).mean()
        return hot.sum() / fraud.sum(), shared, keys.nunique(), keys[~fraud].value_counts().std()

    assert profile(made) == pytest.approx(profile(real["terminal_id"]), rel=0.15)
    assert not made.isin(terminal).any()


def test_a_repeating_key_is_recognised_by_content_and_measurements_are_not():
    rng, rows = np.random.default_rng(0), 20_000
    activity = rng.gamma(2, 1, 1000)
    real = pd.DataFrame(
        {
            "key": rng.choice(1000, rows, p=activity / activity.sum()),
            "uniform": rng.integers(0, 1000, rows),
            "weight": rng.lognormal(12, 0.5, rows).astype(int),
            "c2": rng.integers(1_600_000_000, 1_700_000_000, rows),
            "num_cards": rng.poisson(300, rows),
            "logins_per_user": rng.poisson(300, rows),
        }
    )
    found = kinds(learned(real.rename(columns={"key": "c1"})))
    assert found.pop("c1") == "key" and set(found.values()) == {"number"}


@given(st.integers(1, 3000), st.integers(0, 2**63 - 1))
def test_shuffling_is_a_permutation(size, seed):
    assert sorted(shuffled(np.arange(size), size, seed)) == list(range(size))


@given(st.sets(st.integers(0, 49_999), min_size=1, max_size=500))
def test_serial_numbers_rule_out_few_values_and_none_that_is_taken(taken):
    serials = Serials.avoiding(np.array(list(taken)), 50_000, len(taken), np.random.default_rng(0))
    supply = set(serials.pick(np.arange(serials.capacity), 3)[0].tolist())
    assert len(supply) == serials.capacity <= 50_000 / 8 and supply.isdisjoint(taken)


def leaves(node, path=()):
    """The path of every entry, taking only the first of a list of plain values."""
    yield path
    if isinstance(node, list):
        node = dict(enumerate(node if node and isinstance(node[0], dict) else node[:1]))
    for key, child in node.items() if isinstance(node, dict) else ():
        yield from leaves(child, (*path, key))


@pytest.mark.parametrize(
    ("name", "spell", "kind"),
    [
        ("c1", "C{:05d}", "key"),
        ("c1", "user_{}", "key"),
        ("c1", "shade_{:03d}", "category"),
        ("product", "P{:05d}", "category"),
        ("c1", "{:05d}", "category"),
        ("customer_name", None, "key"),
        ("river_name", None, "category"),
        ("home_address", "Hauptstraße {}", "key"),
        ("vehicle", "{} Honda Civic", "category"),
    ],
)
def test_keys_are_told_from_categories_with_as_many_values(name, spell, kind):
    words = [f"Q{a}{b}{'x' * n}" for a in "aeiouy" for b in "bcdfg" for n in range(5)]
    values = words if spell is None else [spell.format(number) for number in range(150)]
    assert kinds(learned(pd.DataFrame({name: values * 6}))) == {name: kind}


def recurring(pattern):
    faker = Faker()
    faker.seed_instance(0)
    return pd.DataFrame({"c1": [faker.bothify(pattern).upper() for _ in range(200)] * 6})


@pytest.mark.parametrize(
    "pattern", ["?? ## ## ## ?", "??## ???", "??##???", "??? ####", "???-####", "### ### ###"]
)
def test_codes_written_in_short_groups_are_keys(pattern):
    real = recurring(pattern)
    assert not round_trip(real)[1]["c1"].isin(real["c1"]).any()


def test_short_codes_in_groups_get_a_notice():
    with pytest.warns(DuosynthWarning, match="number plates"):
        assert kinds(learned(recurring("??? ###"))) == {"c1": "category"}


def test_codes_in_short_groups_stay_categories_if_the_recipe_uses_them():
    assert kinds(learned(recurring("??## ???"), audit={"sensitive": ["c1"]})) == {"c1": "category"}


@pytest.mark.parametrize(
    "pattern",
    [
        "#### cc",
        "EUR ####",
        "SHELL ####",
        "#h ##m",
        "##000 - ##999",
        "Mon ####-####",
        "###/## R##",
        "sku_###",
        "shop??_##",
    ],
)
def test_a_number_with_a_unit_or_a_word_is_no_key(pattern):
    assert kinds(learned(recurring(pattern))) == {"c1": "category"}


def recurring_numbers(name):
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.choice(rng.choice(90_000, 150, replace=False), 4000)})


@pytest.mark.parametrize("fold", [str, str.lower, str.upper])
@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "key") for name in ("CustomerID", "ClientNum", "OrigAccountNo", "ClaimID")),
        *((name, "key") for name in ("PolicyNumber", "LoanNo", "Pid")),
        *((name, "number") for name in ("PaymentNumber", "NumberOfClaims", "Acid")),
        ("MerchantCategoryCode", "category"),
        *((name, "number") for name in ("AmountPaid", "Prepaid", "Casino", "Thyroid", "Valid")),
    ],
)
def test_a_name_means_the_same_once_a_database_has_folded_its_case(name, kind, fold):
    assert kinds(learned(recurring_numbers(fold(name)))) == {fold(name): kind}


def test_any_known_word_run_together_with_id_names_a_key():
    things = "account acct card claim client contract cust device loan member merchant order "
    things += "patient payee payment policy session shop store terminal ticket txn user vendor"
    real = pd.concat([recurring_numbers(f"{thing}id") for thing in things.split()], axis=1)
    assert kinds(learned(real)) == dict.fromkeys(real, "key")


@pytest.mark.parametrize("name", ["customerid", "ACCOUNTID"])
def test_no_real_customer_comes_back_under_a_folded_name(name):
    real = recurring_numbers(name)
    rows = Synthesizer(seed=0).fit(real).sample()
    assert not rows[name].isin(real[name]).any()


@pytest.mark.parametrize("shape", [1, 20])
def test_a_number_of_claims_is_no_claim_number(shape):
    rng = np.random.default_rng(0)
    counts = rng.negative_binomial(shape, 0.02 * shape**0.5, 5000)
    keys = (1000 + np.arange(300)).repeat(rng.geometric(0.05, 300))[:5000]
    real = pd.DataFrame({"prior_claim_num": counts, "claim_num": np.resize(keys, 5000)})
    assert kinds(learned(real)) == {"prior_claim_num": "number", "claim_num": "key"}


def test_an_altered_schema_is_refused_or_still_samples(people):
    rng = np.random.default_rng(0)
    start = pd.Series(rng.integers(10**9, 11 * 10**8, ROWS).view("M8[s]"))
    city = rng.integers(0, 6, ROWS)
    real = people[["card", "email"]].assign(
        user_id=rng.integers(0, 99, ROWS),
        start=start,
        end=start + rng.integers(0, 10**6, ROWS).view("m8[s]"),
        city=city.astype(str),
        land=(city // 3).astype(str),
        price=rng.random(ROWS).round(2),
    )
    data = learned(real).model_dump(mode="json")
    refused = 0
    for at, path in enumerate(list(leaves(data))[1:]):
        altered = node = copy.deepcopy(data)
        for key in path[:-1]:
            node = node[key]
        node[path[-1]] = (10**15, -1, "S999999999", [], None, "start")[at % 6]
        try:
            schema = Schema.model_validate(altered)
        except (ValueError, TypeError, LookupError, ArithmeticError):  # what loading refuses
            refused += 1
            continue
        values = [np.arange(9) % (field.levels or 9) for field in schema.fields()]
        assert len(finished(schema, np.column_stack(values).astype(float), np.arange(9) % 2)) == 9
    assert refused > 100


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("customer_code", 40, "key"),
        ("idcode", 40, "key"),
        ("state_id_code", 40, "category"),
        ("national_id_code", 150, "key"),
        ("BorrowerCode", 150, "key"),
        ("policyholder_code", 150, "key"),
        ("customer_code", 8, "category"),
        ("account_code", 1500, "key"),
        ("account_code", 300, "category"),
        ("merchant_code", 300, "category"),
        ("product_code", 150, "category"),
        ("customer_zip_code", 150, "category"),
    ],
)
@pytest.mark.parametrize("spell", ["CU{:07}".format, lambda number: 5000 + number])
def test_a_holders_code_is_a_key_and_other_codes_are_categories(name, values, kind, spell):
    numbers = np.random.default_rng(0).integers(0, values, 6000)
    assert kinds(learned(pd.DataFrame({name: map(spell, numbers.tolist())}))) == {name: kind}


def test_one_repeat_does_not_make_unique_codes_categories():
    codes = [f"TRK{37 * max(number, 1):09}" for number in range(ROWS)]
    assert kinds(learned(pd.DataFrame({"tracking_code": codes}))) == {"tracking_code": "key"}


def long_numbers(name, lowest, highest):
    rng = np.random.default_rng(0)
    values = np.exp(rng.uniform(np.log(lowest), np.log(highest), 300)).astype(int)
    return pd.DataFrame({name: rng.choice(values, 4000)})


@pytest.mark.parametrize(
    ("name", "lowest", "highest"),
    [
        ("c1", 447e9, 448e9),
        ("npi", 1e9, 2e9),
        ("CUST_NBR", 1e5, 1e6),
        ("CUST_CD", 1e5, 1e6),
        ("called_number", 1e10, 1e13),
        ("to_account", 1e7, 1e12),
        ("home_phone", 1e8, 1e11),
        ("ip_address", 1e7, 4e9),
    ],
)
def test_phone_account_and_customer_numbers_that_recur_are_keys(name, lowest, highest):
    assert kinds(learned(long_numbers(name, lowest, highest))) == {name: "key"}


@pytest.mark.parametrize(
    ("name", "lowest", "highest"),
    [("population", 1e6, 9e6), ("last_purchase", 16e8, 17e8), ("balance_account", 1e6, 1e9)],
)
def test_other_long_numbers_that_recur_get_a_notice_until_declared(name, lowest, highest):
    real = long_numbers(name, lowest, highest)
    with pytest.warns(DuosynthWarning, match="common values come back"):
        assert kinds(learned(real)) == {name: "number"}
    with warnings.catch_warnings(action="error"):
        learned(real, columns={name: {"kind": "number"}})


@pytest.mark.parametrize("regulars", [15, 40])
def test_a_few_regular_callers_get_a_notice_that_a_recipe_can_follow(regulars):
    rng = np.random.default_rng(0)
    phones = rng.choice(10**8, 2000, replace=False) + 16 * 10**8
    real = pd.DataFrame({"A Party": [*phones[regulars:], *rng.choice(phones[:regulars], 1500)]})
    with pytest.warns(DuosynthWarning, match="common values come back") as caught:
        learned(real)
    section = re.search(r"\[columns.*\]", str(caught[0].message))[0]
    recipe = tomllib.loads(f'{section}\nkind = "key"')
    assert kinds(learned(real, **recipe)) == {"A Party": "key"}


def test_months_that_stay_numbers_get_no_notice():
    real = pd.DataFrame({"month": [*range(202401, 202413), *range(202501, 202513), 0] * 40})
    with warnings.catch_warnings(action="error"):
        assert kinds(learned(real)) == {"month": "number"}


MEASURES = """id_check_score users_per_device_id txn_count_by_card_id id_02 distance_to_ip CIF
n_clicks_ip claims_per_npi count_imei amount_per_vpa paid_drg txn_count_mcc orders_per_zip
avg_paid_cpt txn_by_asn"""


@pytest.mark.parametrize("name", MEASURES.split())
def test_a_measure_named_after_an_id_or_a_code_is_a_number(name):
    values = np.random.default_rng(0).lognormal(4, 1.1, 4000).astype(int)
    assert kinds(learned(pd.DataFrame({name: values}))) == {name: "number"}


@pytest.mark.parametrize("name", ["savings_account", "inflow_per_account", "data_usage_mobile"])
def test_a_large_measure_named_after_an_account_is_a_number(name):
    values = np.random.default_rng(0).lognormal(17.5, 1, 4000).astype(int)
    assert kinds(learned(pd.DataFrame({name: values}))) == {name: "number"}


@pytest.mark.parametrize(
    "name", ["total_loss_claim_id", "cnt_customer_id", "pay_per_view_user_id", "emp_per_id"]
)
def test_a_key_with_a_word_of_counting_in_its_name_stays_a_key(name):
    assert kinds(learned(recurring_numbers(name))) == {name: "key"}


@pytest.mark.parametrize("name", ["total_loss_code", "pay_per_view_code", "total_loss_zip"])
def test_a_code_with_a_word_of_counting_in_its_name_stays_a_category(name):
    assert kinds(learned(recurring_numbers(name))) == {name: "category"}


@pytest.mark.parametrize("name", ["id_01", "users_per_device_id"])
def test_long_numbers_of_one_length_are_keys_under_a_measures_name(name):
    assert kinds(learned(long_numbers(name, 1e5, 9e5))) == {name: "key"}


@pytest.mark.parametrize("name", ["member_cd", "cust_nbr", "home_phone"])
def test_a_key_by_a_short_name_keeps_its_kind_if_the_recipe_uses_it(name):
    real = recurring_numbers(name)
    assert kinds(learned(real))[name] == "key"
    assert kinds(learned(real, audit={"prevalence_by": [name]}))[name] == "number"


@pytest.mark.parametrize(
    ("name", "ending", "kind"),
    [("username", "", "key"), ("last_login", "", "category"), ("payee_vpa", "@bank", "key")],
)
def test_a_username_that_repeats_is_a_key(name, ending, kind):
    fake = Faker()
    fake.seed_instance(0)
    users = [fake.lexify("?" * (4 + at % 5)).lower() + f"{at % 90}{ending}" for at in range(300)]
    assert kinds(learned(pd.DataFrame({name: users * 10}))) == {name: kind}


@pytest.mark.parametrize(
    ("name", "kind"), [("county", "category"), ("county_name", "category"), ("insured_name", "key")]
)
def test_places_named_after_people_stay_categories(name, kind):
    fake = Faker()
    fake.seed_instance(0)
    surnames = [fake.unique.last_name() for _ in range(60)]
    assert kinds(learned(pd.DataFrame({name: surnames * 10}))) == {name: kind}


@pytest.mark.parametrize("name", ["head_of_district", "sales_rep_region"])
def test_full_names_are_invented_under_a_header_that_ends_in_a_place(name):
    fake = Faker()
    fake.seed_instance(0)
    people = [f"{fake.first_name()} {fake.last_name()}" for _ in range(120)]
    assert kinds(learned(pd.DataFrame({name: people * 10}))) == {name: "key"}


def payees(people):
    trades = ("Market", "Fuel", "Books", "Cafe", "Motors", "Bakery")
    shops = [
        f"{owner} {trade}" for owner in ("City", "Rose", "Mary", "Star", "Oak") for trade in trades
    ]
    return pd.DataFrame({"paid_to": (shops + people) * 30})


@pytest.mark.parametrize(
    "form", ["{0:%G-W%V}", "{0:%Y-%m-%d}/{1:%Y-%m-%d}", "{0:%Y-%m-%d} to {1:%Y-%m-%d}"]
)
def test_years_of_weeks_are_no_keys(form):
    mondays = pd.date_range("2022-01-03", periods=160, freq="7D").repeat(10)
    real = pd.DataFrame({"billed": [form.format(day, day + pd.Timedelta("6D")) for day in mondays]})
    assert set(Synthesizer(seed=0).fit(real).sample()["billed"]) <= set(real["billed"])


def test_peoples_stays_and_addresses_among_weeks_are_still_keys():
    starts = pd.date_range("2022-01-03", periods=160, freq="7D").repeat(10)
    stays = starts.strftime("%F/") + (starts + pd.Timedelta("40D")).strftime("%F")
    mixed = starts.strftime("%G-W%V").where(starts.year < 2025, "ann@example.com")
    assert set(kinds(learned(pd.DataFrame({"stay": stays, "mixed": mixed}))).values()) == {"key"}


def test_people_among_shops_get_a_notice():
    people = ["JOHN SMITH", "Maria Garcia", "Priya Patel", "David R. Jones", "Anna Miller"]
    with pytest.warns(DuosynthWarning, match="'paid_to'.*people's names"):
        learned(payees(people))


def test_selecting_features_repeats_no_notice(recwarn):
    real = payees(["JOHN SMITH", "Maria Garcia", "Priya Patel", "David R. Jones", "Anna Miller"])
    real = real.assign(amount=real.index % 97 * 1.5, fraud=real.index % 7 == 0)
    recipe = {"prepare": {"select": {"keep": ["paid_to"]}}}
    Synthesizer(target="fraud", recipe=recipe, seed=0).fit(real)
    assert sum("people's names" in str(each.message) for each in recwarn) == 1


def test_a_few_shops_named_after_people_get_none():
    with warnings.catch_warnings(action="error"):
        assert kinds(learned(payees(["John Lewis", "Paul Smith"]))) == {"paid_to": "category"}


@pytest.mark.parametrize(
    ("name", "spell", "telling", "told"),
    [
        ("merchant", "M{:09}".format, True, True),
        ("merchant", "M{:09}".format, False, False),
        ("payer", "M{:09}".format, True, False),
        ("card2", lambda n: 100 + 7 * n, True, True),
        ("card", lambda n: 40_000_001 + 7 * n, True, False),
    ],
)
def test_a_notice_names_an_invented_column_that_a_model_needs(name, spell, telling, told, recwarn):
    inspect_table(frauds_by_shop(name, spell, telling, 50), load_recipe(target="fraud"))
    assert any("tell the classes apart" in str(each.message) for each in recwarn) == told


@pytest.mark.parametrize(
    ("name", "telling", "told"),
    [("dealer", True, True), ("dealer", False, False), ("patient", True, False)],
)
def test_so_it_does_codes_under_a_name_that_speaks_of_nobody(name, telling, told, recwarn):
    real = frauds_by_shop(name, lambda n: f"D{1100 + n}", telling, 120)
    inspect_table(real, load_recipe(target="fraud"))
    assert any("tell the classes apart" in str(each.message) for each in recwarn) == told


def frauds_by_shop(name, spell, telling, shops):
    rng = np.random.default_rng(0)
    shop = rng.integers(0, shops, 3000)
    fraud = rng.random(3000) < np.where(telling & (shop < shops // 10), 0.4, 0.03)
    return pd.DataFrame({name: list(map(spell, shop)), "fraud": fraud})


@pytest.mark.parametrize(
    ("name", "locale", "maker"),
    [
        ("Policyholder", "it_IT", "name"),
        ("Named Insured", "pl_PL", "name"),
        ("co_borrower", "tr_TR", "name"),
        ("debtor", "de_DE", "company"),
        ("login", "en_US", "user_name"),
    ],
)
def test_many_words_under_a_persons_role_are_invented(name, locale, maker):
    fake = Faker(locale)
    fake.seed_instance(0)
    real = pd.DataFrame({name: [getattr(fake, maker)() for _ in range(150)] * 8})
    assert not Synthesizer(seed=0).fit(real).sample()[name].isin(real[name]).any()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Insured", ["Self", "Spouse", "Dependent Child"]),
        ("client", [f"Firefox {version}" for version in range(60, 100)]),
        (
            "tenant",
            [f"{size} {trade}" for size in ("Tiny", "Small", "Large") for trade in "ABCDEFGH"],
        ),
        ("customer", [f"{n}-{n + 1}" for n in range(9)]),
    ],
)
def test_sorts_of_person_under_a_role_stay(name, values):
    real = pd.DataFrame({name: values * 30})
    assert Synthesizer(seed=0).fit(real).sample()[name].isin(values).all()
