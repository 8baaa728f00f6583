"""Leaks that lie beside the cells and classes which the main attacks compare."""

import numpy as np
import pandas as pd
import pytest
from faker import Faker
from helpers import mixed_table

from duosynth import evaluate

QUICK = {"attack_rows": 200, "classifiers": "lightgbm", "lightgbm": {"n_estimators": 5}}
UNREAD = "No check reads that"


def privacy(synthetic, train, holdout, target="is_fraud", audit=None, columns=None, **options):
    recipe = {"audit": QUICK | (audit or {}), "columns": columns or {}}
    report = evaluate(synthetic, train, holdout, target=target, seed=0, recipe=recipe, **options)
    return report.to_dict()["privacy"]


def check(found, name):
    return next(c for c in found["checks"] if (c["name"], c["scope"]) == (name, "all"))


def says(found, words):
    return any(words in reason for reason in found["reasons"])


def claims(rows, seed):
    rng, fake = np.random.default_rng(seed), Faker("en_US")
    fake.seed_instance(seed)
    names = pd.Series([f"{fake.first_name()} {fake.last_name()}" for _ in range(rows)])
    digits = pd.Series(rng.integers(2 * 10**9, 10**10, rows)).astype(str)
    phones = "(" + digits.str[:3] + ") " + digits.str[3:6] + "-" + digits.str[6:]
    mailboxes = pd.Series([f"u{n:x}" for n in rng.integers(2**40, size=rows)])
    return mixed_table(rows, seed, 0.2).assign(
        name=names,
        phone=phones,
        email=mailboxes + "@mail.test",
        note="Spoke to " + names + " on " + phones + " about the claim",
    )


TRAIN, HOLDOUT, FRESH = claims(700, 0), claims(300, 1), claims(700, 2)
MASKINGS = {
    "a country's code": ("phone", "+1" + TRAIN["phone"].str.replace(r"\D", "", regex=True)),
    "surname first": ("name", TRAIN["name"].str.replace(r"(\w+) (\w+)", r"\2, \1", regex=True)),
    "another domain": ("email", TRAIN["email"].str.replace("mail.test", "example.com")),
    "a note less its name": ("note", "Spoke to [NAME] on " + TRAIN["phone"] + " about the claim"),
    "another column": ("note", "Please write to " + TRAIN["email"] + " about the claim"),
}


@pytest.mark.parametrize("masking", MASKINGS)
def test_real_identifiers_fail_though_masked_in_part(masking):
    column, cells = MASKINGS[masking]
    found = check(privacy(FRESH.assign(**{column: cells}), TRAIN, HOLDOUT), "identifiers")
    assert found["status"] == "fail"
    assert found["risk"]["value"] > 0.9


def test_names_that_meet_by_chance_are_no_leak():
    found = privacy(FRESH, TRAIN, HOLDOUT)
    attempts = check(found, "identifiers")["attempts"]
    assert any("two words" in each["name"] and each["attack"]["value"] for each in attempts)
    assert all(each["risk"]["low"] == 0 for each in attempts)
    assert not says(found, "only the holdout has")


def test_identifiers_drawn_from_both_real_tables_bar_a_pass():
    real = pd.concat([TRAIN, HOLDOUT])["email"].sample(len(FRESH), random_state=0).to_numpy()
    found = privacy(FRESH.assign(email=real), TRAIN, HOLDOUT)
    assert says(found, "real values of column 'email' that only the holdout has")


def test_phone_numbers_that_meet_by_chance_are_not_taken_for_the_holdouts():
    def numbered(frame, numbers):
        return frame.assign(phone=[f"(212) 555-{n:04}" for n in numbers[: len(frame)]])

    real, made = (np.random.default_rng(seed).permutation(10_000) for seed in (0, 1))
    found = privacy(numbered(FRESH, made), numbered(TRAIN, real), numbered(HOLDOUT, real[::-1]))
    assert not says(found, "only the holdout has")


def test_masked_addresses_of_customers_in_both_real_tables_fail():
    def with_regulars(frame):
        return frame.assign(email=TRAIN["email"][frame.index % 150].to_numpy())

    train, holdout, made = map(with_regulars, (TRAIN, HOLDOUT, FRESH))
    made["email"] = made["email"].str.replace("mail.test", "example.com")
    assert check(privacy(made, train, holdout), "identifiers")["status"] == "fail"


def test_more_classes_hardly_weaken_the_search_of_all_rows():
    def least_copies(classes):
        train, holdout, made = (
            t[["amount", "age", "score", "tenure"]].assign(kind=t.index % classes)
            for t in (TRAIN, HOLDOUT, FRESH)
        )
        found = privacy(pd.concat([train[:35], made[35:]]), train, holdout, "kind")
        return check(found, "copies")["attempts"][0]["risk"]["low"]

    assert least_copies(7) == pytest.approx(least_copies(2), abs=0.001)


def test_a_second_small_class_cannot_be_copied_whole():
    def with_insiders(rows, seed):
        table = mixed_table(rows, seed, 0.2)
        kind = np.where(table.pop("is_fraud") == 1, "staged", "honest")
        return table.assign(kind=np.where(table.index % 125, kind, "insider"))

    train, holdout, fresh = with_insiders(5000, 0), with_insiders(2000, 1), with_insiders(5000, 2)
    copied = fresh.mask(train["kind"] == "insider", train)
    leaky, clean = (privacy(t, train, holdout, "kind", positive="staged") for t in (copied, fresh))
    assert check(leaky, "copies")["status"] == "fail"
    assert "in class 'insider'" in check(leaky, "copies")["reason"]
    assert check(clean, "copies")["status"] == "pass"


def policies(seed, rows, *, details):
    """The same 300 customers, whatever the seed."""
    who = np.random.default_rng(seed).integers(300, size=rows)
    own = np.random.default_rng(0).integers(10_000 if details else 4, size=300)
    keys = [f"C{100_000 + 37 * n}" for n in who]
    return mixed_table(rows, seed, 0.2).assign(customer_id=keys, sum_insured=own[who] * 10)


@pytest.mark.parametrize(
    ("details", "key", "doubted"),
    [(True, None, True), (True, "customer_id", True), (True, False, False), (False, None, False)],
)
def test_a_split_by_row_bars_a_pass_where_customers_have_details(details, key, doubted):
    train, holdout, made = (policies(seed, 1200, details=details) for seed in (1, 2, 3))
    audit = {} if key is None else {"key": key}
    found = privacy(made.drop(columns="customer_id"), train, holdout, audit=audit)
    assert says(found, "rows of the same people, going by column 'customer_id'") == doubted


def test_shops_in_both_real_tables_are_no_people():
    shops = [
        policies(seed, 1200, details=True).rename(columns={"customer_id": "store_id"})
        for seed in (1, 2, 3)
    ]
    assert not says(privacy(*shops), "rows of the same people")


@pytest.mark.parametrize("real_rows", [0, 50])
def test_a_hidden_sheet_bars_a_pass_unless_it_is_empty(tmp_path, real_rows):
    with pd.ExcelWriter(path := tmp_path / "made.xlsx", engine="xlsxwriter") as book:
        FRESH.to_excel(book, index=False)
        TRAIN[:real_rows].to_excel(book, sheet_name="source", index=False, header=False)
        book.sheets["source"].hide()
    assert says(privacy(path, TRAIN, HOLDOUT), UNREAD) == bool(real_rows)


@pytest.mark.parametrize("in_folder", [False, True])
def test_an_unnamed_index_bars_a_pass_unless_it_counts_rows(tmp_path, in_folder):
    part = tmp_path / "made.parquet"
    FRESH.set_axis(TRAIN["phone"].to_numpy()).to_parquet(part)
    assert says(privacy(tmp_path if in_folder else part, TRAIN, HOLDOUT), UNREAD)
    FRESH.sample(frac=1, random_state=0).to_parquet(part)
    assert not says(privacy(tmp_path if in_folder else part, TRAIN, HOLDOUT), UNREAD)


def test_unused_categories_bar_a_pass_only_if_they_are_protected(tmp_path):
    def listing(column, extra):
        made = FRESH.astype({column: "category"})
        made[column] = made[column].cat.add_categories(extra)
        made.to_parquet(tmp_path / "made.parquet")
        return says(privacy(tmp_path / "made.parquet", TRAIN, HOLDOUT), UNREAD)

    assert listing("email", TRAIN["email"][:3])
    assert not listing("channel", ["carrier pigeon"])


def test_unused_categories_that_the_recipe_lists_are_public():
    grades = pd.CategoricalDtype(["A", "B", "D"])
    train, holdout, made = (
        t.assign(grade=pd.Categorical(np.where(t.index % 2, "A", "B"), dtype=grades))
        for t in (TRAIN, HOLDOUT, FRESH)
    )
    train.loc[0, "grade"] = "D"
    assert says(privacy(made, train, holdout), UNREAD)
    listed = {"grade": {"categories": ["A", "B", "D"]}}
    assert not says(privacy(made, train, holdout, columns=listed), UNREAD)
