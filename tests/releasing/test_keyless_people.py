"""Customers whose key was removed, but whose details repeat in each of their rows."""

import numpy as np
import pandas as pd
import pytest

from duosynth import DuosynthWarning, Synthesizer, evaluate, release
from duosynth.recipe.model import load_recipe
from duosynth.synthesizer.inspection import inspect_table

DETAILS = ["dob", "zip", "income", "gender"]
QUICK = {"audit": {"classifiers": "lightgbm", "attack_rows": 200}}
pytestmark = pytest.mark.filterwarnings("ignore::duosynth.DuosynthWarning")


def purchases(people=60, rows=2400, seed=0):
    rng = np.random.default_rng(seed)
    customers = pd.DataFrame(
        {
            "dob": pd.Timestamp("1950") + pd.to_timedelta(rng.integers(0, 18_000, people), "D"),
            "zip": rng.integers(10_000, 99_999, people),
            "income": rng.lognormal(10.6, 0.5, people).round(),
            "gender": rng.choice(["F", "M"], people),
        }
    )
    frame = customers.take(rng.integers(0, people, rows)).reset_index(drop=True)
    fraud = (rng.random(rows) < 0.2).astype(int)
    return frame.assign(amount=rng.lognormal(4 + fraud, 1).round(2), is_fraud=fraud)


def person_in(frame, **options):
    return inspect_table(frame, load_recipe(target="is_fraud", **options)).schema.owner


def test_their_details_stay_out_of_the_sample(tmp_path):
    real = purchases()
    with pytest.warns(DuosynthWarning, match="'gender' are taken to be one"):
        Synthesizer(target="is_fraud", seed=0).fit(real).save(tmp_path / "model.duosynth")
    rows = Synthesizer.load(tmp_path / "model.duosynth").sample(seed=0)
    assert rows.merge(real[["dob", "zip"]].drop_duplicates()).empty
    assert rows["income"].isin(real["income"]).mean() < 0.02


def test_release_holds_out_whole_people(tmp_path):
    done = release(purchases(), target="is_fraud", out=tmp_path / "out", seed=0, recipe=QUICK)
    assert done.report.to_dict()["customer"] == ", ".join(DETAILS)
    assert "each row for a different person" not in (done.private / "report.html").read_text(
        "utf-8"
    )


def test_a_report_on_single_rows_says_so(released):
    assert "each row for a different person" in (released.private / "report.html").read_text(
        "utf-8"
    )


def test_the_audit_distrusts_a_split_of_their_rows():
    real = purchases(rows=3600)
    report = evaluate(real[:1200], real[1200:2400], real[2400:], target="is_fraud", recipe=QUICK)
    assert report.verdict != "pass"
    assert "rows of the same people" in " ".join(report.to_dict()["privacy"]["reasons"])


def test_they_are_found_beside_repeated_rows_a_shop_key_and_a_few_moves():
    real, rng = purchases(), np.random.default_rng(1)
    real["terminal_id"] = [f"T{n:05}" for n in rng.integers(0, 200, len(real))]
    real.loc[:30, "zip"] = 12_345
    assert person_in(pd.concat([real, real[:1000]], ignore_index=True)) == tuple(DETAILS)


def test_a_key_that_stands_for_them_is_preferred():
    real = purchases(people=150)
    real["customer_id"] = [f"C{n:05}" for n in real.groupby(DETAILS).ngroup()]
    assert person_in(real) == ("customer_id",)


def test_towns_and_one_off_customers_are_no_repeating_people():
    towns = purchases().drop(columns=["dob", "gender"]).rename(columns={"income": "median_income"})
    assert person_in(towns.assign(lat=towns["zip"] / 1e3, age=np.arange(len(towns)) % 60)) == ()
    assert person_in(purchases(people=100_000)) == ()


def test_the_recipe_can_say_that_they_are_no_people():
    assert person_in(purchases(), audit={"key": False}) == ()


@pytest.mark.parametrize("key", ["cc_num", "holding_ref"])
def test_a_shops_account_is_not_taken_for_the_person(key):
    real, rng = purchases(people=150), np.random.default_rng(1)
    real["merchant_account"] = [f"M{n:05}" for n in rng.integers(0, 200, len(real))]
    real[key] = [f"C{n:05}" for n in real.groupby(DETAILS).ngroup()]
    assert person_in(real) == (key,)
    assert person_in(real.drop(columns=["dob", "gender", "income"])) == (key,)


def test_a_customer_key_outranks_the_details_of_loans_and_shops():
    real, rng = purchases(people=300), np.random.default_rng(1)
    loan = real.groupby(DETAILS).ngroup()
    real["loan_id"], real["customer_id"] = (
        loan.map("L{:05}".format),
        (loan // 2).map("C{:05}".format),
    )
    assert person_in(real) == ("customer_id",)
    assert person_in(real.rename(columns={"loan_id": "card_id"})) == ("customer_id",)
    shop = rng.integers(0, 30, len(real))
    shops = real[["amount", "is_fraud"]].assign(store_city=shop + 1000, store_age=shop % 17)
    assert person_in(shops) == ()


def test_blank_cells_do_not_make_more_people():
    real = purchases()
    who = real.groupby(DETAILS).ngroup().to_numpy()
    real[DETAILS] = real[DETAILS].mask(np.random.default_rng(1).random((len(real), 4)) < 0.08)
    owners = inspect_table(real, load_recipe(target="is_fraud")).schema.owners_in(real)
    assert pd.crosstab(who, owners).max(axis=1).sum() > 0.995 * len(real)


def test_selection_keeps_what_tells_them_apart():
    recipe = {"prepare": {"select": {"trials": 1, "best_models": 1, "top_features": 1}}}
    real = purchases().assign(noise=np.arange(2400) % 7)
    rows = Synthesizer(target="is_fraud", seed=0, recipe=recipe).fit(real).sample(seed=0)
    assert "noise" not in rows
    assert rows["income"].isin(real["income"]).mean() < 0.02


@pytest.mark.parametrize("people", [25, 60])
def test_birth_dates_in_a_categorical_are_written(people, tmp_path):
    """Many are taken for timestamps. A few are categories, all too rare to keep."""
    real = purchases(people).astype({"dob": "category"})
    Synthesizer(target="is_fraud", seed=0).fit(real).sample_to(tmp_path / "rows.csv")
    assert pd.read_csv(tmp_path / "rows.csv")["dob"].notna().mean() == (people > 32)


def keyed(numbers):
    return pd.Series(numbers).map("K{:06}".format)


def with_who(people=150):
    real = purchases(people)
    return real, real.groupby(DETAILS).ngroup(), np.random.default_rng(1)


@pytest.mark.parametrize("other", ["salesperson_id", "to_account", "counterparty_account"])
def test_the_key_that_fixes_a_detail_outranks_another_partys(other):
    real, who, rng = with_who()
    real["policy_id"], real[other] = keyed(who), keyed(rng.integers(0, 200, len(real)))
    assert person_in(real) == person_in(real.drop(columns=["dob", "zip", "gender"]))
    assert person_in(real) == ("policy_id",)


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
    done = release(real, target="is_fraud", out=tmp_path / "out", seed=0, recipe=QUICK)
    assert done.report.to_dict()["customer"] == "account_id"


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
    done = release(real, target="is_fraud", out=tmp_path / "out", seed=0, recipe=recipe)
    assert "card_id" in done.report.to_dict()["customer"]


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
    done = release(real, target="is_fraud", out=tmp_path / "out", seed=0, recipe=QUICK)
    assert done.report.to_dict()["customer"].startswith("customer_id, ")


def test_tariff_cells_and_areas_are_no_people():
    real, _, rng = with_who()
    band, sex, area = (rng.integers(0, most, len(real)) for most in (12, 2, 40))
    plain = real[["amount", "is_fraud"]]
    assert person_in(plain.assign(age_band=band, sex=sex, tariff=2 * band + sex)) == ()
    assert person_in(plain.assign(zip=10_000 + area, area_income=30_000 + 37 * area)) == ()
