"""Keys are about as many and as busy as in the whole table, though few of its rows were kept."""

import numpy as np
import pandas as pd
import pytest

from duosynth import Synthesizer, read_table, release

ROWS = 100_000
RECIPE = {"read": {"max_class_rows": 10_000}, "columns": {"customer_id": {"kind": "key"}}}
CUSTOMERS = {
    "regulars": lambda rng: rng.integers(0, ROWS // 20, ROWS),
    "passers-by": lambda rng: rng.integers(0, 5 * ROWS, ROWS),
    "both": lambda rng: np.where(
        rng.random(ROWS) < 0.3, ROWS + np.arange(ROWS), rng.integers(0, ROWS // 40, ROWS)
    ),
    "a few": lambda rng: rng.integers(0, 150, ROWS),
}


def payments(name):
    rng = np.random.default_rng(0)
    columns = {"customer_id": CUSTOMERS[name](rng) + 10**6, "online": rng.random(ROWS) < 0.5}
    return pd.DataFrame(columns | {"fraud": rng.random(ROWS) < 0.01})


def assert_as_busy(made, real):
    assert made["customer_id"].nunique() == pytest.approx(real["customer_id"].nunique(), rel=0.3)
    strangers = [
        1 - rows["customer_id"][rows["fraud"]].isin(rows["customer_id"][~rows["fraud"]]).mean()
        for rows in (made, real)
    ]
    assert strangers[0] == pytest.approx(strangers[1], abs=0.12)


@pytest.mark.parametrize("name", CUSTOMERS)
def test_a_sample_has_the_whole_tables_customers(name, tmp_path):
    real = payments(name)
    Synthesizer(target="fraud", seed=0, recipe=RECIPE).fit(real).save(tmp_path / "m.duosynth")
    assert_as_busy(Synthesizer.load(tmp_path / "m.duosynth").sample(seed=0), real)


@pytest.mark.parametrize("key", ["customer_id", False])
def test_a_release_has_them_whichever_way_rows_are_held_out(key, tmp_path):
    real, recipe = payments("regulars"), RECIPE | {"audit": {"key": key}}
    release(real, target="fraud", out=tmp_path, seed=0, recipe=recipe)
    assert_as_busy(read_table(tmp_path / "share" / "synthetic.csv"), real)
