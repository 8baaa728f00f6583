"""An invented column is blank in the rows where a real one would be."""

import numpy as np
import pandas as pd
import pytest

from duosynth import Resampler, Synthesizer

ROWS = 3000


@pytest.fixture(scope="module")
def real():
    rng = np.random.default_rng(0)
    online = rng.random(ROWS) < 0.4
    return pd.DataFrame(
        {
            "channel": np.where(online, "online", "shop"),
            "terminal_id": pd.Series(rng.integers(0, 60, ROWS)).map("T{:05}".format).mask(online),
            "order_ref": pd.Series(range(ROWS)).map("R-{:07}".format).where(online),
            "amount": rng.lognormal(3, 1, ROWS).round(2),
            "fraud": rng.random(ROWS) < 0.1,
        }
    )


def agreement(rows):
    online = rows["channel"] == "online"
    return ((rows["terminal_id"].isna() == online) & (rows["order_ref"].notna() == online)).mean()


def test_blanks_follow_the_channel_after_saving(real, tmp_path):
    Synthesizer(target="fraud", seed=0).fit(real).save(tmp_path / "model")
    rows = Synthesizer.load(tmp_path / "model").sample(seed=0)
    assert agreement(rows) == 1
    assert rows.dtypes.equals(real.dtypes)
    assert rows["terminal_id"].nunique() == pytest.approx(60, abs=6)
    assert rows["order_ref"].dropna().is_unique
    assert not rows["terminal_id"].dropna().isin(real["terminal_id"]).any()


def test_they_follow_a_condition(real):
    rows = Synthesizer(target="fraud", seed=0).fit(real).sample(200, where="channel=shop")
    assert agreement(rows) == 1


def test_they_follow_it_in_resampled_rows(real):
    grown, _ = Resampler(random_state=0).fit_resample(real.drop(columns="fraud"), real["fraud"])
    assert agreement(grown) == 1
    assert grown["terminal_id"].dropna().isin(real["terminal_id"]).all()


def test_a_resampled_row_borrows_from_one_real_row(real):
    X = real.drop(columns="fraud").assign(customer_id=np.arange(ROWS) % 400)
    grown, _ = Resampler(random_state=0).fit_resample(X, real["fraud"])
    keys = ["customer_id", "terminal_id", "order_ref"]
    assert len(grown[keys].drop_duplicates()) == len(X[keys].drop_duplicates())
