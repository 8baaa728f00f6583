"""Numbers that lie in islands, with nothing between them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duosynth import Synthesizer
from duosynth.engines.trees.cells import Cells, Shared
from duosynth.tables.matrix import Field


def sample_of(real, **options):
    return Synthesizer(seed=0, **options).fit(real).sample(10_000)


def priced(rows, products, decimals=3, seed=0):
    """Product n costs about 1,000 times `rank[n]`."""
    rng = np.random.default_rng(seed)
    product, rank = rng.integers(products, size=rows), rng.permutation(products) + 1
    price = (1000 * rank[product] + rng.normal(0, 50, rows)).round(decimals)
    return pd.DataFrame({"product": [f"kind {n}" for n in product], "price": price}), rank


def off_every_island(price):
    return (price - price.round(-3)).abs() > 250


@pytest.mark.parametrize(("rows", "products", "most"), [(1500, 12, 0.06), (12_000, 40, 0.04)])
def test_a_price_stays_with_its_product(rows, products, most):
    real, rank = priced(rows, products)
    drawn = sample_of(real)
    usual = 1000 * rank[drawn["product"].str[5:].astype(int)]
    assert ((drawn["price"] - usual).abs() > 250).mean() < most


@pytest.mark.parametrize(("seed", "decimals"), [(0, 9), (1, 9), (3, 9), (0, 3)])
def test_places_stay_in_their_cities(seed, decimals):
    """Seeds 0 and 3 give cities with like ratios, and 3 decimals give many exact values."""
    rng = np.random.default_rng(seed)
    cities = np.column_stack([rng.permutation(20), rng.permutation(20)])
    rows = 8000 if decimals > 3 else 30_000
    places = cities[rng.integers(20, size=rows)] + rng.normal(0, 0.03, (rows, 2))
    drawn = sample_of(pd.DataFrame(places.round(decimals), columns=["latitude", "longitude"]))
    assert (np.abs(drawn.to_numpy()[:, None] - cities).max(axis=2).min(axis=1) > 0.2).mean() < 0.003


def test_a_fee_stays_close_to_its_share_of_a_price_on_an_island():
    real = priced(4000, 8)[0]
    real["fee"] = (real["price"] * np.random.default_rng(1).normal(0.1, 0.0001, 4000)).round(3)
    drawn = sample_of(real, recipe={"rules": {"discover": False}})
    assert ((drawn["fee"] / drawn["price"] - 0.1).abs() < 0.0003).mean() > 0.95


@settings(max_examples=8)
@given(st.integers(2, 30), st.sampled_from([0, 2, 9]), st.integers(0, 99))
def test_no_value_is_drawn_in_a_void_and_each_island_keeps_its_share(products, decimals, seed):
    real = priced(100 * products, products, decimals, seed)[0][["price"]]
    real, drawn = real["price"], sample_of(real)["price"]
    assert not off_every_island(drawn).any()
    shares = [price.round(-3).value_counts(normalize=True) for price in (real, drawn)]
    assert shares[0].sub(shares[1], fill_value=0).abs().max() < 0.02


def test_no_shore_is_one_persons_value():
    real = priced(600, 6)[0][["price"]]
    islands = [
        price.groupby(price.round(-3)) for price in (real["price"], sample_of(real)["price"])
    ]
    assert (islands[1].max() < islands[0].max()).all()
    assert (islands[1].min() > islands[0].min()).all()


def test_one_customers_many_rows_make_no_island():
    rng = np.random.default_rng(0)
    who = np.append(np.repeat(np.arange(1, 11), 25), 11 + np.arange(3000) // 3)
    usual = (5000 * np.arange(11) ** 1.3).round()
    noise, small = rng.normal(0, 5, 3250), rng.uniform(0, 900, 3250)
    amount = np.where(who < 11, usual.take(who, mode="clip") + noise, small)
    real = pd.DataFrame({"customer_id": who, "amount": amount.round(2)})
    recipe = {"columns": {"customer_id": {"kind": "key"}}, "audit": {"key": "customer_id"}}
    drawn = sample_of(real, recipe=recipe).query("amount > 2500")["amount"]
    assert (np.abs(np.subtract.outer(drawn.to_numpy(), usual)).min(axis=1) < 15).mean() < 0.03


def test_no_row_follows_from_two_stored_edges():
    """As one would if an edge were the average of another's five rows and one more."""
    for seed in range(100):
        values = priced(150 + seed, 4, decimals=12, seed=seed)[0]["price"].to_numpy()
        people = np.arange(len(values))
        known = Shared.learn(values, people)
        cells = Cells.learn(values, np.ones(len(values)), people, Field(name="price"), known)
        edges = np.union1d(cells.low, cells.high)
        guesses = np.subtract.outer(6 * edges, 5 * edges)
        assert np.abs(np.subtract.outer(guesses, values)).min() > 1e-8


def test_a_common_value_within_a_void_is_kept():
    real = priced(1200, 6)[0][["price"]]
    real.loc[:119, "price"] = 2500
    drawn = sample_of(real)["price"]
    assert (drawn == 2500).mean() == pytest.approx(0.1, abs=0.01)
    assert (drawn[off_every_island(drawn)] == 2500).all()


def test_more_voids_and_common_values_than_there_are_codes():
    real = priced(12_000, 150)[0][["price"]]
    real.loc[:1499, "price"] = 1000 * (np.arange(1500) % 60 + 1)
    drawn = sample_of(real)["price"]
    assert drawn.quantile([0.1, 0.5, 0.9]).to_numpy() == pytest.approx(
        real["price"].quantile([0.1, 0.5, 0.9]).to_numpy(), abs=2000
    )
