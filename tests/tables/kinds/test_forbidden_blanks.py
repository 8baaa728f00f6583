"""Blanks that may not come back, and junk among numbers: neither becomes the column's minimum."""

import numpy as np
import pandas as pd
import pytest
from schemas import finished, learned, round_trip

from duosynth import Synthesizer

ROWS = 2_000
NEVER_BLANK = {"missing": False}


def days(counts):
    return pd.to_timedelta(counts, unit="D")


def heap(cells):
    return cells.value_counts().max() / len(cells)


@pytest.mark.parametrize("blank", [None, "junk"])
def test_blanks_take_values_like_their_own_class(blank):
    rng = np.random.default_rng(0)
    labels, gone = rng.integers(0, 2, ROWS), rng.random(ROWS) < 0.3
    income = pd.Series(rng.normal(50_000 + 40_000 * labels, 5_000).round())
    if blank:
        income = income.astype(int).astype(str).mask(gone, [f"err {i}" for i in range(ROWS)])
    real = pd.DataFrame({"income": income if blank else income.mask(gone)})
    schema = learned(real, labels, columns={"income": {"kind": "number", **NEVER_BLANK}})
    made = finished(schema, schema.encode(real, rng, labels).values)["income"].astype(float)
    assert made.notna().all()
    filled = made[gone].groupby(labels[gone])
    assert filled.mean().tolist() == pytest.approx([50_000, 90_000], abs=1_000)
    assert filled.std().tolist() == pytest.approx([5_000, 5_000], rel=0.2)


def test_junk_in_a_declared_number_counts_as_missing():
    scores = np.random.default_rng(0).normal(700, 50, ROWS).astype(int)
    real = pd.DataFrame({"score": [str(v) if i % 10 else f"err {i}" for i, v in enumerate(scores)]})
    rows = round_trip(real, columns={"score": {"kind": "number"}})[1]
    assert rows["score"].isna().tolist() == [i % 10 == 0 for i in range(ROWS)]


def test_filling_many_blanks_does_not_make_the_few_known_values_common():
    rng = np.random.default_rng(0)
    known = rng.lognormal(8, 0.5, 40).round(2)
    real = pd.DataFrame({"loss": np.append(known, [np.nan] * ROWS)})
    model = Synthesizer(seed=0, recipe={"columns": {"loss": NEVER_BLANK}}).fit(real)
    made = model.sample(5_000)["loss"]
    assert made.isin(known).mean() < 0.01
    assert made.median() == pytest.approx(np.median(known), rel=0.15)


@pytest.mark.parametrize("start", ["filled", "blank too", "blank too, and forbidden"])
def test_a_time_that_follows_another_is_filled_by_a_usual_gap(start):
    rng = np.random.default_rng(0)
    opened = pd.Series(pd.Timestamp("2020-01-01") + days(rng.integers(0, 1_500, ROWS)))
    closed, gone = opened + days(rng.integers(1, 30, ROWS)), rng.random(ROWS) < 0.3
    real = pd.DataFrame({"opened": opened.mask(gone & (start != "filled")), "closed": closed})
    real["closed"] = closed.mask(gone)
    columns = {"closed": NEVER_BLANK} | ({"opened": NEVER_BLANK} if "forbidden" in start else {})
    rows = round_trip(real, columns=columns)[1]
    waits = (rows["closed"] - rows["opened"]).dt.days.dropna()
    assert rows[list(columns)].notna().all(axis=None)
    assert heap(rows["closed"]) < 0.02
    assert heap(waits) < 0.08
    assert waits.between(0, 30).all()


def test_a_declared_curve_has_usual_values_where_its_source_is_blank():
    rng = np.random.default_rng(0)
    net = pd.Series(rng.lognormal(4, 0.5, ROWS).round(2)).mask(rng.random(ROWS) < 0.3)
    real = pd.DataFrame({"net": net, "gross": (1.2 * net).round(2)})
    rows = round_trip(real, columns={"gross": NEVER_BLANK}, rules={"add": ["net -> gross"]})[1]
    assert rows["gross"].notna().all()
    assert heap(rows["gross"]) < 0.02
