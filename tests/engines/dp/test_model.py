import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from duosynth import DuosynthError, Synthesizer
from duosynth.core.archive import read_archive, write_archive
from duosynth.engines.base import FitContext
from duosynth.engines.dp.denoise import shrink
from duosynth.engines.dp.vault import Noisy
from duosynth.engines.registry import blueprint
from duosynth.tables.matrix import Field, Matrix


def linked_table(rows=12_000, frauds=600):
    """Each of three columns mostly follows the other two, and `coin` follows nothing."""
    rng = np.random.default_rng(0)
    fraud = np.arange(rows) < frauds
    a, b = rng.integers(0, 2, (2, rows))
    size = rng.normal(50, 10, rows).round()
    return pd.DataFrame(
        {
            "a": a == 1,
            "b": b == 1,
            "both": (a & b) == 1,
            "size": size,
            "twice": 2 * size + rng.integers(-3, 4, rows),
            "coin": rng.random(rows) < np.where(fraud, 0.95, 0.5),
            "is_fraud": fraud,
        }
    )


@pytest.fixture(scope="module")
def model():
    settings = {"epsilon": 2, "rounds": 2}
    return Synthesizer("dp", target="is_fraud", settings=settings).fit(linked_table())


def test_pairs_and_triples_are_chosen_and_learned(model):
    rows = model.sample(5000, rate=0, seed=0)
    assert rows["size"].corr(rows["twice"]) > 0.85
    # No model of pairs in a tree gets this: it would be right for 5 rows in 6.
    assert (rows["both"] == (rows["a"] & rows["b"])).mean() > 0.95
    assert abs(rows["coin"].corr(rows["size"])) < 0.08


def test_a_tiny_class_keeps_its_own_columns_and_borrows_how_they_relate(model):
    frauds = model.sample(3000, rate=1, seed=0)
    assert model.details()["generators"][1]["marginals"] == []
    assert frauds["coin"].mean() > 0.7
    assert frauds["size"].corr(frauds["twice"]) > 0.6


@pytest.mark.parametrize(
    "alter",
    [
        lambda data: data["links"].reverse(),
        lambda data: data["links"].pop(),
        lambda data: data["links"][0][1].append(99),
        lambda data: data["sizes"].__setitem__(0, 3),
        lambda data: data["sizes"].__setitem__(0, 2.0),
    ],
)
def test_an_altered_network_is_refused(model, tmp_path, alter):
    model.save(tmp_path / "m")
    state = read_archive(tmp_path / "m")
    alter(state.parts["engine"].parts["0"].parts["network"].data)
    write_archive(state, tmp_path / "m")
    with pytest.raises(DuosynthError, match="Refused"):
        Synthesizer.load(tmp_path / "m")


def test_the_engine_takes_no_rows_from_outside_the_vault():
    fields = (Field(name="x"),)
    with pytest.raises(DuosynthError, match="outside its privacy budget"):
        blueprint("dp", {}).build(fields).fit(Matrix(fields, np.zeros((9, 1))), FitContext(0))


@given(
    st.lists(st.tuples(st.floats(-1e4, 1e4), st.floats(0.01, 1e4)), min_size=1), st.floats(0.1, 99)
)
def test_shrunk_counts_are_counts_with_the_expected_total(cells, sigma):
    measured, expected = np.array(cells).T
    estimate = shrink(Noisy(measured, sigma), expected)
    assert estimate.min() >= 0
    assert estimate.sum() == pytest.approx(expected.sum())


def test_shrinking_drops_noise_and_keeps_a_real_difference():
    expected = np.array([5.0, 100, 100, 95])
    assert shrink(Noisy(expected + np.array([20, -15, 10, -15]), 25), expected) == pytest.approx(
        expected
    )
    assert shrink(Noisy(np.array([280.0, 20, -10, 10]), 25), expected)[0] > 260
