"""Columns that may not be blank, under added rules whose sources may."""

import numpy as np
import pandas as pd
import pytest
from schemas import round_trip

NEVER_BLANK = {"missing": False}


def days(counts):
    return pd.to_timedelta(counts, unit="D")


@pytest.mark.parametrize(("blank", "usual_tip"), [(np.nan, 10), (0, 0)])
def test_a_declared_total_is_filled_where_a_term_is_blank(blank, usual_tip):
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"bill": rng.normal(80, 5, 400), "tip": rng.normal(10, 1, 400)}).round(2)
    real.loc[::3, "tip"] = np.nan
    real["total"] = (real["bill"] + real["tip"].fillna(blank)).round(2)
    rules = {"add": ["total = bill + tip"]}
    rows = round_trip(real, columns={"total": NEVER_BLANK}, rules=rules)[1]
    tips, known = rows["total"] - rows["bill"], real["tip"].notna()
    assert rows["tip"].notna().equals(known)
    assert np.allclose(tips[known], rows["tip"][known])
    assert tips[~known].mean(skipna=False) == pytest.approx(usual_tip, abs=0.5)


def test_a_declared_count_of_days_is_filled_where_a_time_is_blank():
    rng = np.random.default_rng(0)
    opened = pd.Series(pd.Timestamp("2020-01-01") + days(rng.integers(0, 1_500, 400)))
    waits = pd.Series(rng.integers(1, 90, 400)).mask(rng.random(400) < 0.3)
    real = pd.DataFrame({"opened": opened, "closed": opened + days(waits), "wait": waits})
    rules = {"add": ["opened, closed -> wait"]}
    rows = round_trip(real, columns={"wait": NEVER_BLANK}, rules=rules)[1]
    assert rows["wait"].notna().all()
    assert rows["wait"].value_counts(normalize=True).max() < 0.08
