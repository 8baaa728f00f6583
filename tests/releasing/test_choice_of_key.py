"""Which of several keys stands for the person, and what stands in for its blanks."""

import numpy as np
import pandas as pd
import pytest
from people import DETAILS, QUICK, person_in, purchases

from duosynth import DuosynthWarning, release
from duosynth.recipe.model import load_recipe
from duosynth.synthesizer.inspection import inspect_table


def keyed(numbers):
    return pd.Series(numbers).map("K{:06}".format)


def with_who(people=150):
    real = purchases(people)
    return real, real.groupby(DETAILS).ngroup(), np.random.default_rng(1)


def held_out_by(real, folder, **recipe):
    done = release(real, target="is_fraud", out=folder / "out", seed=0, recipe=QUICK | recipe)
    return done.report.to_dict()["customer"]


@pytest.mark.parametrize("other", ["salesperson_id", "to_account", "counterparty_account"])
def test_the_key_that_fixes_a_detail_outranks_another_partys(other):
    real, who, rng = with_who()
    real["policy_id"], real[other] = keyed(who), keyed(rng.integers(0, 200, len(real)))
    assert person_in(real) == person_in(real.drop(columns=["dob", "zip", "gender"]))
    assert person_in(real) == ("policy_id",)


@pytest.mark.parametrize(
    ("unique", "person"),
    [("ssn", ()), ("ApplicantID", ()), ("user_session_id", ("first_name",))],
)
def test_namesakes_are_not_one_person_where_each_row_has_its_own(unique, person):
    real, who, _ = with_who(300)
    names = [f"Q{a}{b}{c}" for a in "aeiouy" for b in "bcdfglmnpr" for c in "aeiou"]
    real = real[["amount", "is_fraud"]].assign(first_name=np.take(names, who))
    assert person_in(real.assign(**{unique: keyed(range(len(real)))})) == person


@pytest.mark.parametrize("kept", [["zip"], []])
@pytest.mark.parametrize("key", ["customer_id", "account_id"])
@pytest.mark.parametrize(
    ("thing", "detail"),
    [("article_id", "gender"), ("listing_id", "listing_age_days"), ("job_id", "job_fee")],
)
def test_a_things_age_or_gender_does_not_make_it_the_person(kept, key, thing, detail):
    real, who, rng = with_who()
    which = rng.integers(0, 300, len(real))
    real = real[[*kept, "amount", "is_fraud"]]
    real = real.assign(**{thing: keyed(which), detail: which % 3, key: keyed(who)})
    assert person_in(real) == (key,)


@pytest.mark.parametrize("key", ["customer_id", "policy_id"])
def test_an_employer_is_not_the_person(key):
    real, who, _ = with_who(400)
    real = real[["amount", "is_fraud"]].assign(employer_id=keyed(who // 3), **{key: keyed(who)})
    assert person_in(real.assign(employer=who // 3 * 7 % 50)) == (key,)


@pytest.mark.parametrize(
    ("key", "other"),
    [
        ("account_id", "article_id"),
        ("card_id", "card_acceptor_id"),
        ("bill_to_customer_id", "terminal_id"),
        ("broker_client_id", "terminal_id"),
    ],
)
def test_a_named_key_outranks_one_with_a_place_and_a_gender(key, other):
    real, who, rng = with_who()
    which = rng.integers(0, 300, len(real))
    theirs = {other: keyed(which), "gender": which % 2, "city": which % 45}
    if other == "card_acceptor_id":
        del theirs["gender"]
    assert person_in(real[["amount", "is_fraud"]].assign(**theirs, **{key: keyed(who)})) == (key,)


def test_a_few_tellers_do_not_displace_the_accounts(tmp_path):
    real, who, rng = with_who(200)
    tellers = keyed(rng.integers(0, 40, len(real)))
    real = real[["amount", "is_fraud"]].assign(user_code=tellers, account_id=keyed(who))
    assert held_out_by(real, tmp_path) == "account_id"


def test_an_account_that_all_guests_share_does_not_make_them_one_person():
    real, who, _ = with_who(200)
    guest = who % 3 == 0
    real = real[["amount", "is_fraud"]].assign(
        customer_id=keyed(who).mask(guest), account_id=keyed((who + 1).mask(guest, 0))
    )
    assert person_in(real) == ("customer_id",)


def test_an_income_in_local_money_is_a_detail():
    real = purchases()[["dob", "income", "amount", "is_fraud"]]
    assert len(person_in(real.rename(columns={"income": "income_local"}))) == 2


def test_an_account_outranks_the_figures_of_its_postcode():
    real, who, _ = with_who(400)
    area = who % 40
    real = real[["amount", "is_fraud"]].assign(zip=10_000 + area, census_income=30_000 + 37 * area)
    assert person_in(real.assign(account_id=keyed(who))) == ("account_id",)


def test_a_customer_outranks_their_sessions():
    real, who, rng = with_who()
    real["user_session_id"] = keyed(who * 10 + rng.integers(0, 5, len(real)))
    assert person_in(real.assign(customer_id=keyed(who))) == ("customer_id",)


@pytest.mark.parametrize("audit", [{}, {"key": "customer_id"}])
@pytest.mark.parametrize("all_have_cards", [True, False])
def test_a_guest_without_an_account_goes_by_their_card(audit, all_have_cards, tmp_path):
    real, who, _ = with_who(200)
    guest = who % 3 == 0
    real = real[["amount", "is_fraud"]].assign(
        customer_id=keyed(who).mask(guest),
        account_id=keyed(who + 1000).mask(guest),
        card_id=keyed(who + 2000).where(guest | all_have_cards),
    )
    recipe = {"audit": QUICK["audit"] | audit}
    owners = inspect_table(real, load_recipe(target="is_fraud", **recipe)).schema.owners_in(real)
    assert (pd.Series(owners).groupby(who).nunique() == 1).all()
    assert len(set(owners)) == 200
    assert "card_id" in held_out_by(real, tmp_path, **recipe)


def test_neither_a_payee_nor_a_session_displaces_their_details():
    real, who, rng = with_who()
    real["to_account"] = keyed(rng.integers(0, 200, len(real)))
    real["session_id"] = keyed(who * 10 + rng.integers(0, 5, len(real)))
    assert person_in(real) == tuple(DETAILS)


@pytest.mark.parametrize("details", [DETAILS, []])
def test_other_columns_stand_in_for_a_blank_key(details, tmp_path):
    real, who, rng = with_who()
    guest = (who % 5 == 0) | (rng.random(len(real)) < 0.4)
    real = real[[*details, "amount", "is_fraud"]].assign(customer_id=keyed(who).mask(guest))
    if not details:
        real["card_id"] = keyed(who)
    owners = inspect_table(real, load_recipe(target="is_fraud")).schema.owners_in(real)
    assert (pd.Series(owners).groupby(who).nunique() == 1).mean() > 0.98  # two share a birth date
    assert len(set(owners)) >= 147
    assert held_out_by(real, tmp_path).startswith("customer_id, ")


def test_tariff_cells_and_areas_are_no_people():
    real, _, rng = with_who()
    band, sex, area = (rng.integers(0, most, len(real)) for most in (12, 2, 40))
    plain = real[["amount", "is_fraud"]]
    assert person_in(plain.assign(age_band=band, sex=sex, tariff=2 * band + sex)) == ()
    assert person_in(plain.assign(zip=10_000 + area, area_income=30_000 + 37 * area)) == ()


@pytest.mark.parametrize("clerk", ["user_code", "user_id", "customer_code"])
def test_a_few_clerks_or_segments_do_not_take_the_holdout(clerk, tmp_path):
    real, _, rng = with_who()
    real[clerk] = keyed(rng.integers(0, 40, len(real)))
    assert held_out_by(real, tmp_path) == ", ".join(DETAILS)


def test_a_holdout_by_few_values_names_its_rival(tmp_path):
    real, who, rng = with_who()
    clerks = keyed(rng.integers(0, 40, len(real)))
    real = real[["amount", "is_fraud"]].assign(user_id=clerks, policy_id=keyed(who))
    with pytest.warns(DuosynthWarning, match="only 40 values. If 'policy_id' names the people"):
        held_out_by(real, tmp_path)


@pytest.mark.parametrize(
    ("key", "other"),
    [
        ("policy_id", "user_code"),
        ("policy_id", "employee_code"),
        ("account_id", "user_code"),
        ("customer_code", "terminal_id"),
        ("CUSTid", "terminal_id"),
        ("bill_to_account_id", "article_id"),
        ("sales_account_id", "rep_id"),
        ("issuer_card_id", "driver_id"),
    ],
)
def test_the_person_outranks_a_key_that_fixes_more(key, other):
    real, who, rng = with_who(200)
    which = rng.integers(0, 150, len(real))
    theirs = {other: keyed(which), "gender": which % 2, "branch": which % 9}
    assert person_in(real[["amount", "is_fraud"]].assign(**theirs, **{key: keyed(who)})) == (key,)


def test_a_users_code_is_the_person_once_the_recipe_calls_it_a_key():
    real, who, rng = with_who(200)
    tills = keyed(rng.integers(0, 150, len(real)))
    real = real[["amount", "is_fraud"]].assign(terminal_id=tills, user_code=keyed(who))
    assert person_in(real, columns={"user_code": {"kind": "key"}}) == ("user_code",)


def test_one_busy_card_does_not_stop_cards_standing_in_for_guests():
    real, who, _ = with_who(200)
    who[:150] = 3000
    real = real[["amount", "is_fraud"]].assign(
        customer_id=keyed(who).mask(who % 3 == 0), card_id=keyed(who + 5000)
    )
    assert person_in(real) == ("customer_id", "card_id")


def test_a_named_key_that_is_read_as_a_number_gets_a_notice():
    real, who, _ = with_who(200)
    real, audit = real[["amount", "is_fraud"]].assign(household=who), {"key": "household"}
    with pytest.warns(DuosynthWarning, match="'household', which is read as a number"):
        assert person_in(real, audit=audit) == ()
    assert person_in(real, audit=audit, columns={"household": {"kind": "key"}}) == ("household",)


def test_a_few_employees_with_a_job_do_not_take_the_holdout(tmp_path):
    real, who, rng = with_who()
    which = rng.integers(0, 40, len(real))
    real = real[["amount", "is_fraud"]].assign(employee_id=keyed(which), job=which % 6)
    real = real.assign(policy_id=keyed(who), plan=who % 5, cover=who % 7)
    assert held_out_by(real, tmp_path) == "policy_id"


@pytest.mark.parametrize(
    "recipe",
    [
        {},
        {"prepare": {"label_encode": ["Customer_Code"]}},
        {"rules": {"add": ["`customer_code` -> region"]}},
        {"audit": QUICK["audit"] | {"sensitive": ["customer_code"]}},
        {"audit": QUICK["audit"] | {"prevalence_by": ["customer_code"]}},
    ],
)
def test_a_code_stays_a_category_if_the_recipe_uses_it_as_one(recipe, tmp_path):
    real, who, _ = with_who(60)
    real = real[["amount", "is_fraud"]].assign(customer_code=keyed(who), region=keyed(who % 4))
    assert held_out_by(real, tmp_path, **recipe) == (None if recipe else "customer_code")


@pytest.mark.parametrize("other", ["user_agent", "customer_first_name", "customer_branch_id"])
def test_what_customers_share_does_not_outrank_them(other):
    real, who, _ = with_who(400)
    real = real[["amount", "is_fraud"]].assign(**{other: keyed(who // 3)}, customer_id=keyed(who))
    assert person_in(real) == ("customer_id",)


@pytest.mark.parametrize("other", ["created_by_username", "agent_username", "npi"])
def test_staff_and_doctors_outrank_neither_a_key_nor_details(other):
    real, who, rng = with_who(200)
    which = rng.integers(0, 150, len(real))
    real = real.assign(**{other: keyed(which)}, team=which % 9, site=which % 7)
    assert person_in(real) == tuple(DETAILS)
    assert person_in(real.drop(columns=DETAILS).assign(loan_id=keyed(who))) == ("loan_id",)


@pytest.mark.parametrize("name", ["imsi", "subscriber_imsi", "device_imei"])
def test_a_subscribers_number_outranks_the_cell_that_served_them(name):
    real, who, rng = with_who(400)
    cell = keyed(rng.integers(0, 150, len(real)))
    real = real[["amount", "is_fraud"]].assign(cell_id=cell, plan=who % 9, tariff=who % 7)
    assert person_in(real.assign(**{name: 234_150_000_000_000 + 7919 * who})) == (name,)


@pytest.mark.parametrize("other", ["provider_number", "provider_account", "called_account"])
def test_another_partys_number_does_not_outrank_a_key(other):
    real, who, rng = with_who(400)
    which = rng.integers(0, 150, len(real))
    real = real.assign(**{other: 100_003 + 4999 * which}, team=which % 9, policy_id=keyed(who))
    assert person_in(real) == ("policy_id",)
