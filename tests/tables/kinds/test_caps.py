"""Sparse amounts that are never above another, in too few rows for the search for orders."""

import numpy as np
import pandas as pd
import pytest
from schemas import finished, learned


def payments():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"amount": rng.lognormal(4, 1, 1_000).round(2)}), rng


@pytest.mark.parametrize("otherwise", [np.nan, 0])
@pytest.mark.parametrize("least", [0.3, 1])
def test_a_few_dozen_refunds_stay_within_their_amounts_and_stay_refunds(least, otherwise):
    real, rng = payments()
    refunds = (real["amount"] * rng.uniform(least, 1, len(real))).round(2)
    real = real.assign(refund=refunds.where(real.index < 25, otherwise))
    schema = learned(real)
    rows = finished(schema, rng.permuted(schema.encode(real, rng).values, axis=0))
    assert not (rows["refund"] > rows["amount"]).any()
    assert (rows["refund"] > 0).sum() == 25


def test_a_few_small_numbers_are_not_capped_by_an_unrelated_amount():
    real, rng = payments()
    real["postage"] = rng.lognormal(0, 0.5, len(real)).round(2) * (real.index < 25)
    assert (real["postage"] <= real["amount"]).all()
    assert not learned(real).rules


def test_a_declared_least_refund_does_not_raise_the_small_amounts():
    real, _ = payments()
    real["refund"] = real["amount"].where((real.index < 30) & (real["amount"] >= 20))
    assert learned(real).rules
    assert learned(real, columns={"refund": {"min": 20}}).column("amount").low < 10
