"""What a merge, a fill or an export has done to an identifier does not bring real ones back."""

import numpy as np
import pandas as pd
import pytest
from faker import Faker
from schemas import finished, kinds, learned, round_trip

from duosynth import DuosynthWarning

PEOPLE = 120
RNG = np.random.default_rng(0)
WHO = RNG.permutation(np.repeat(np.arange(PEOPLE), 8))
BLANK = np.arange(len(WHO)) % 10 == 0


def column(values):
    return pd.Series(np.asarray(values)[WHO])


def faked(make, locale="en_US"):
    fake = Faker(locale)
    fake.seed_instance(0)
    return column([make(fake) for _ in range(PEOPLE)])


SHORT = column(10_000 + RNG.permutation(9_000)[:PEOPLE])
LONG = column(RNG.integers(10**9, 10**10, PEOPLE)).mask(BLANK)
HASHED = column(RNG.integers(-(2**63), 2**63, PEOPLE)).mask(BLANK)
NAMES = faked(lambda fake: f"{fake.first_name()} {fake.last_name()}")
POLISH = faked(lambda fake: f"{fake.first_name()} {fake.last_name()}", "pl_PL")
SSNS = faked(lambda fake: fake.ssn()).where(WHO < 60)
REWORKED = {
    "merged": ("customer_id_x", SHORT),
    "exported": ("Customer ID (hashed)", SHORT),
    "merged number": ("cust_no_right", SHORT),
    "merged name": ("customer_name_y", POLISH),
    "transformed": ("remainder__customer_name", POLISH),
    "aliased": ("t.customer_name", POLISH),
    "long floats": ("customer_id", HASHED),
    "categorical long floats": ("customer_id", HASHED.astype("category")),
    "filled with the mean": ("account_number", LONG.fillna(LONG.mean())),
    "filled with a word": ("customer_id", SHORT.where(WHO < 60).astype(object).fillna("unknown")),
    "bare comma": ("customer_name", NAMES.str.upper().str.replace(" ", ",")),
    "two spaces": ("customer_name", NAMES.str.replace(" ", "  ")),
    "no-break space": ("customer_name", NAMES.str.replace(" ", "\u00a0")),
    "with a number": ("customer_name", NAMES + " (" + SHORT.astype(str) + ")"),
    "apostrophe": ("v1", "'" + SSNS),
    "formula": ("v1", '="' + SSNS + '"'),
    "bytes": ("v1", "b'" + SSNS + "'"),
}


@pytest.mark.parametrize(("name", "cells"), REWORKED.values(), ids=REWORKED)
def test_it_is_still_invented(name, cells):
    schema, made = round_trip(pd.DataFrame({name: cells}))
    assert kinds(schema) == {name: "key"}
    assert set(made[name].dropna()).isdisjoint(cells.dropna())
    assert made[name].nunique() == pytest.approx(cells.nunique(), rel=0.1)
    assert made[name].dtype.name == cells.dtype.name


MEASURED = pd.Series(RNG.integers(0, 140, len(WHO)))
NO_KEYS = {
    "a coordinate": ("user_x", MEASURED),
    "a reference point": ("ref_x", MEASURED),
    "merged products": (
        "name_x",
        MEASURED.map(lambda n: "Item " + "abcdefg"[n % 7] + "xyzuv"[n % 5]),
    ),
    "a bare word": ("card1", MEASURED.mask(BLANK).fillna(41.3)),
    "no data": ("elevation", MEASURED.mask(BLANK).fillna(-3.4028235e38)),
    "recurring and huge": ("wei", MEASURED * 1e17),
    "towns": (
        "city",
        pd.Series(["Austin,TX", "Dallas,TX", "Eugene,OR", "Madison,WI", "Jackson,MS"] * 99),
    ),
    "shops": ("name", "Wilson #" + (MEASURED % 40).astype(str)),
    "a count": ("num_left", pd.Series(RNG.integers(0, 5000, len(WHO)))),
    "filled with the mean": ("age", MEASURED.mask(BLANK).fillna(41.3)),
    "huge": ("mass", pd.Series(RNG.lognormal(60, 2, len(WHO)))),
    "a score with a word": ("id_check_score", MEASURED.astype(object).mask(BLANK, "failed")),
    "a product": ("name", "Model " + (MEASURED % 40).astype(str) + " Pro"),
}


@pytest.mark.parametrize(("name", "cells"), NO_KEYS.values(), ids=NO_KEYS)
def test_other_columns_are_not_taken_for_one(name, cells):
    assert not learned(pd.DataFrame({name: cells})).invented()


def test_long_floats_with_no_telling_name_get_a_notice_and_can_be_declared():
    real = pd.DataFrame({"v1": HASHED})
    with pytest.warns(DuosynthWarning, match='set kind = "key"'):
        learned(real)
    _, made = round_trip(real, columns={"v1": {"kind": "key"}})
    assert set(made["v1"].dropna()).isdisjoint(HASHED)


@pytest.mark.parametrize("case", ["merged", "filled with the mean", "filled with a word"])
@pytest.mark.filterwarnings("ignore::duosynth.DuosynthWarning")
def test_one_that_the_recipe_encodes_is_not_invented(case):
    name, cells = REWORKED[case]
    name = "merchant_id_x" if case == "merged" else "merchant_id"
    assert not learned(pd.DataFrame({name: cells}), prepare={"label_encode": name}).invented()


@pytest.mark.parametrize("odd", [0.25, np.inf])
def test_rows_that_were_not_learned_from_may_hold_any_number(odd):
    real = pd.DataFrame({"account_number": LONG.fillna(LONG.mean())})
    schema = learned(real).avoiding(pd.concat([real, pd.DataFrame({"account_number": [odd]})]))
    made = finished(schema, schema.encode(real, RNG).values)
    assert set(made["account_number"]).isdisjoint(real["account_number"])
