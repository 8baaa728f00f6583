"""Invented codes keep the real ones' length, even where those leave little room."""

import string

import numpy as np
import pandas as pd
import pytest
from schemas import finished, kinds, learned, round_trip

LETTERS = np.array(list(string.ascii_uppercase))


def spelled(style, rng, count):
    """That many distinct codes, in order: `A` stands for a letter and `9` for a digit."""
    slots = {"A": LETTERS, "9": list(string.digits)}
    letters = [rng.choice(slots.get(slot, [slot]), 4 * count) for slot in style]
    codes = pd.unique(np.array(["".join(code) for code in zip(*letters, strict=True)]))
    return np.sort(codes[:count])


@pytest.mark.parametrize(
    ("name", "style", "count"),
    [
        ("zip", "99999", 14_000),
        ("postcode", "9999", 2500),
        ("country", "AA", 40),
        ("country", "AA", 150),
        ("airport", "AAA", 2500),
        ("diagnosis_code", "A99.9", 3000),
        ("branch_code", "B999", 250),
    ],
)
def test_rare_codes_give_way_to_others_of_their_shape(name, style, count):
    rng = np.random.default_rng(0)
    codes = spelled(style, rng, count)
    real = pd.Series([*codes, *codes, *codes[:8].repeat(count // 4)], name=name)
    made = round_trip(real.to_frame(), columns={name: {"kind": "category"}})[1][name]
    invented = made[~made.isin(codes[:8])]
    assert invented.str.fullmatch(style.replace("A", "[A-Z]").replace("9", r"\d")).all()
    assert not invented.isin(codes).any()
    assert invented.nunique() > count / 10


def test_a_few_short_identifiers_get_no_suffix():
    real = pd.DataFrame({"id": spelled("AA", np.random.default_rng(0), 30)})
    made = round_trip(real, columns={"id": {"kind": "identifier"}})[1]["id"]
    assert made.str.fullmatch("[A-Z]{2}").all()
    assert made.is_unique


def test_crowded_zips_keep_their_towns_even_with_more_real_ones_to_avoid():
    """A town's people are spread over its zips, so that it needs them all to be a crowd."""
    rng = np.random.default_rng(0)
    zips = rng.permutation(np.arange(1000, 10_000))[:2400]
    at = np.append(np.arange(len(zips)), np.arange(0, 2000).reshape(-1, 5)[::20].repeat(20))
    whole = pd.DataFrame(
        {"zip": zips[at], "city": [f"town {n // 5}" for n in at], "state": at // 200}
    ).astype({"state": str})
    fitted = whole[at < 2000]
    schema = learned(fitted)
    values = schema.encode(fitted, rng).values
    made = finished(schema.avoiding(whole), values)
    assert made["zip"].between(1000, 9999).all()
    assert made.groupby("zip")["city"].nunique().max() == 1
    assert made["city"].tolist() == fitted["city"].tolist()


@pytest.mark.parametrize(("marks", "length"), [("C1", 12), ("C1", 18), ("NY", 12), ("0123", 12)])
def test_payment_histories_are_categories_and_serial_numbers_are_not(marks, length):
    rng = np.random.default_rng(0)
    late = rng.random((6000, length)) < rng.beta(0.5, 5, (6000, 1))
    months = np.array(list(marks))[late * rng.integers(1, len(marks), late.shape)]
    real = pd.DataFrame({"paid": ["".join(row) for row in months]})
    real["other"] = [f"{n:012}" for n in rng.integers(0, 300, 6000)]
    schema, made = round_trip(real)
    assert kinds(schema) == {"paid": "category", "other": "key"}
    assert (made["paid"] == real["paid"]).mean() > 0.6
    assert made["paid"].str.fullmatch(f"[{marks}]{{{length}}}").all()


@pytest.mark.parametrize("mean_rows", [2, 6])
def test_the_history_of_a_customer_with_several_rows_stays_out(mean_rows):
    rng = np.random.default_rng(0)
    late = rng.random((2000, 24)) < rng.beta(0.5, 3, (2000, 1))
    histories = pd.Series(["".join(row) for row in np.where(late, "1", "C")], name="paid")
    real = histories.repeat(rng.geometric(1 / mean_rows, 2000)).reset_index(drop=True)
    own = histories.drop_duplicates(keep=False)
    assert not round_trip(real.to_frame())[1]["paid"].isin(own).any()
