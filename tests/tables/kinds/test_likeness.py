"""Past 250 categories, those that share a level are alike in the other columns."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from schemas import learned, round_trip

from duosynth import Synthesizer
from duosynth.tables.kinds.category import CategoryColumn

ITEMS = 750
"""125 have a level each, and the rest make 125 groups of 5."""
PRICES = np.random.default_rng(1).normal(4, 1.2, ITEMS)
AS_CATEGORY = {"item": {"kind": "category"}}
KEYED = {"columns": AS_CATEGORY | {"who": {"kind": "key"}}, "audit": {"key": "who"}}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def sales(rng, counts=12, *, tied=True):
    item = rng.permutation(np.repeat(np.arange(ITEMS), counts))
    amount = rng.lognormal(PRICES[item if tied else rng.permutation(item)], 0.1).round(2)
    return pd.DataFrame({"item": [f"{n:03d}" for n in item], "amount": amount})


def groups(real, labels=None, **recipe):
    """The items' numbers, a row for each group."""
    column = learned(real, labels, **{"columns": AS_CATEGORY} | recipe).column("item")
    return np.array([int(column.categories[code]) for code in column.grouped], int).reshape(-1, 5)


def test_items_of_one_price_share_a_level_and_come_back_as_themselves(rng):
    real = sales(rng)
    real.loc[::10, "amount"] = np.nan
    real["noise"] = rng.normal(size=len(real))
    schema, made = round_trip(real, columns=AS_CATEGORY)
    level = schema.encode(real, rng).values[:, 0]
    prices = pd.Series(PRICES[real["item"].astype(int)])[level >= 125]
    assert prices.groupby(level[level >= 125]).std().median() < 0.06
    assert made["item"].equals(real["item"])


def test_items_sold_through_one_channel_share_a_level(rng):
    real = sales(rng, tied=False)
    usual = (real["item"].astype(int) % 2 == 0) ^ (rng.random(len(real)) < 0.1)
    real["channel"] = np.where(usual, "web", rng.choice(["shop", "phone"], len(real)))
    assert (np.ptp(groups(real) % 2, axis=1) == 0).mean() > 0.95


def test_a_group_holds_items_about_as_common_with_the_commonest_first(rng):
    counts = rng.permutation(np.repeat([5, 6, 20, 24], [150, 150, 200, 250]))
    held = counts[groups(sales(rng, counts))]
    assert (held[:, 0] / held[:, -1]).max() == 1.2
    assert (np.diff(held) <= 0).all()


def test_chance_likeness_changes_nothing(rng):
    real = sales(rng, 5, tied=False)
    for n in range(10):
        real[f"flag_{n}"] = rng.random(len(real)) < 0.002
    real["met_by_luck"] = real["item"] == "700"
    assert not groups(real).size


def test_a_class_that_favours_rare_items_keeps_them_together(rng):
    counts = rng.integers(6, 20, ITEMS)
    real = sales(rng, counts)
    chosen = rng.random(len(real)) < 0.05
    assert groups(real, chosen).size
    assert not groups(real, chosen & (counts[real["item"].astype(int)] < 10)).size


def test_other_engines_keep_the_groups_by_frequency(rng):
    model = Synthesizer("kde-shift", seed=0, recipe={"columns": AS_CATEGORY}).fit(sales(rng))
    assert not model._model.description.codec.column("item").grouped


def test_one_customers_many_rows_make_no_likeness(rng):
    real = sales(rng, 6, tied=False).assign(who=lambda rows: rows.index // 2)
    real = pd.concat([real, sales(rng, 20).assign(who=9999)], ignore_index=True)
    assert groups(real.drop(columns="who")).size
    assert not groups(real, **KEYED).size


def test_the_rows_of_a_declared_item_with_few_people_do_not_place_it(rng):
    real = sales(rng, np.where(np.arange(ITEMS) < 50, 4, 12))
    few = real["item"].astype(int) < 50
    other = real.assign(amount=real["amount"].mask(few, rng.permutation(real["amount"])))
    declared = {"item": {"kind": "category", "categories": sorted(set(real["item"]))}}
    found = groups(real, columns=declared)
    assert found.size == 625
    assert (found == groups(other, columns=declared)).all()


@pytest.mark.parametrize(
    "damage",
    [
        lambda codes: codes[1:],
        lambda codes: [codes[1], *codes[1:]],
        lambda codes: [0, *codes[1:]],
        lambda codes: [ITEMS, *codes[1:]],
        lambda codes: [-1, *codes[1:]],
    ],
    ids=["short", "repeated", "has its own level", "unknown", "negative"],
)
def test_a_damaged_order_is_refused(rng, damage):
    stored = learned(sales(rng), columns=AS_CATEGORY).column("item").model_dump()
    with pytest.raises(ValidationError, match="grouped"):
        CategoryColumn.model_validate(stored | {"grouped": damage(stored["grouped"])})


def test_a_column_stored_without_an_order_goes_by_frequency(rng):
    real = sales(rng)
    stored = learned(real, columns=AS_CATEGORY).column("item").model_dump(exclude={"grouped"})
    cells = CategoryColumn.model_validate(stored).decode(np.array([[125, 0], [249, 4]]), rng)
    assert cells.tolist() == ["125", "749"]


def test_a_saved_model_keeps_each_items_price(rng, tmp_path):
    real = sales(rng).rename(columns={"item": "postal_code"})
    Synthesizer(seed=0).fit(real).save(tmp_path / "m.duosynth")
    made = Synthesizer.load(tmp_path / "m.duosynth").sample()
    assert np.corrcoef(np.log(made["amount"]), PRICES[made["postal_code"].astype(int)])[0, 1] > 0.9
