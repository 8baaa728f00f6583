import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from duosynth import DuosynthError, Synthesizer
from duosynth.core.archive import read_archive, write_archive
from duosynth.engines.kde.density import Density


def paired_table(rows=1200):
    """`signal` tells the class; b follows a, d follows c less closely, and `odd` follows none."""
    rng = np.random.default_rng(0)
    label = np.arange(rows) % 2
    a, c, odd, *noise = rng.normal(size=(6, rows))
    columns = {"a": a, "c": c, "signal": label + noise[0], "odd": odd}
    return pd.DataFrame(columns | {"b": 2 * a + noise[1], "d": noise[2] - c, "label": label})


def fit(frame=None, target="label", **settings):
    model = Synthesizer("kde-shift", target=target, settings=settings, seed=0)
    return model.fit(paired_table() if frame is None else frame)


def structure(model):
    found = model.details()["generators"][0]
    return found["independent"], [(pair["y"], pair["x"]) for pair in found["pairs"]]


def test_selected_features_stand_alone_and_the_rest_pair_by_correlation():
    model = fit()
    assert structure(model) == (["signal", "odd"], [("b", "a"), ("d", "c")])
    found = [pair["correlation"] for pair in model.details()["generators"][0]["pairs"]]
    assert found == pytest.approx([2 / 5**0.5, -(0.5**0.5)], abs=0.03)


def test_with_no_target_every_feature_is_paired():
    independent, pairs = structure(fit(paired_table().drop(columns="label"), target=None))
    assert (independent, len(pairs)) == ([], 3)


@pytest.mark.parametrize("pairs", ["a ~ signal, c~d", {"a": "signal", "c": "d"}])
def test_named_pairs_win_over_selection(pairs):
    assert structure(fit(pairs=pairs)) == ([], [("a", "signal"), ("c", "d"), ("b", "odd")])


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ("a~singal", "Did you mean 'signal'"),
        ("a~b,a~c", "one pair only"),
        ({"a": "a"}, "one pair only"),
        ("a,b", "PREDICTED~PREDICTOR"),
        (3, "PREDICTED~PREDICTOR"),
    ],
)
def test_bad_pairs_are_explained(pairs, message):
    with pytest.raises(DuosynthError, match=message):
        fit(pairs=pairs)


@pytest.mark.parametrize("residual", [0, 0.5, 1])
def test_residual_scales_the_scatter_around_the_line(residual):
    rows = fit(residual=residual).sample(4000, rate=1).query("-2 < a < 2")
    line = np.polyfit(rows["a"], rows["b"], 1)
    assert line[0] == pytest.approx(2, abs=0.15)
    assert (rows["b"] - np.polyval(line, rows["a"])).std() == pytest.approx(residual, abs=0.12)


def test_the_papers_method_inflates_accuracy_and_the_default_does_not():
    def accuracy(rows):
        tree = DecisionTreeClassifier(random_state=0)
        return cross_val_score(tree, rows[["a", "b"]], rows["label"]).mean()

    real = paired_table()[["a", "b", "label"]].assign(b=lambda t: t["b"] + 0.4 * t["label"])
    assert accuracy(fit(real, residual=0, pairs="b~a").sample()) > accuracy(real) + 0.3
    assert accuracy(fit(real, pairs="b~a").sample()) == pytest.approx(accuracy(real), abs=0.05)


def test_scatter_that_grows_along_x_is_kept():
    x = np.linspace(0, 1, 2000)
    frame = pd.DataFrame({"x": x, "y": x * np.random.default_rng(0).normal(size=len(x))})
    rows = fit(frame, target=None).sample()
    assert rows.query("x > 0.8")["y"].std() > 4 * rows.query("x < 0.2")["y"].std()


def test_the_shift_moves_the_mean_by_half_its_scale():
    plain, shifted = (fit(shift=shift).sample(5000)["odd"].mean() for shift in (0, 1))
    assert shifted - plain == pytest.approx(0.5, abs=0.05)


def test_a_wider_bandwidth_spreads_the_rows():
    narrow, wide = (fit(bandwidth=width).sample()["odd"].std() for width in (0.1, 4))
    assert wide > 1.2 * narrow


def test_the_grid_agrees_with_an_exact_kernel_density():
    values = np.random.default_rng(0).uniform(size=2000) ** 2
    exact = stats.gaussian_kde(values, bw_method=0.9 * len(values) ** -0.2)
    shares = np.linspace(0.01, 0.99, 15)
    points = Density.estimate(values, bandwidth=1).quantiles(shares)
    assert [exact.integrate_box_1d(-1, p) for p in points] == pytest.approx(shares, abs=0.002)


def test_a_lone_value_leaves_no_bump_in_the_grid():
    values = np.append(np.random.default_rng(0).normal(size=499), 50)
    assert Density.estimate(values, bandwidth=0.1).edges.max() < 15


@given(st.lists(st.floats(-1e15, 1e15, width=64), min_size=1, max_size=80), st.floats(0.01, 100))
def test_any_values_give_a_density_that_loads(values, bandwidth):
    density = Density.restore(Density.estimate(np.array(values), bandwidth).state())
    assert np.isfinite(density.draw(20, np.random.default_rng(0))).all()


def test_the_model_file_does_not_grow_with_the_rows(tmp_path):
    for rows in (2000, 20_000):
        fit(paired_table(rows)).save(tmp_path / str(rows))
    assert (tmp_path / "20000").stat().st_size < 1.05 * (tmp_path / "2000").stat().st_size


def test_a_file_whose_pairs_overlap_is_refused(tmp_path):
    fit().save(tmp_path / "m")
    state = read_archive(tmp_path / "m")
    first, second = state.parts["engine"].parts["0"].data["pairs"]
    first["x"] = second["x"]
    write_archive(state, tmp_path / "m")
    with pytest.raises(DuosynthError, match="pairs do not match"):
        Synthesizer.load(tmp_path / "m")


def test_a_value_of_three_people_in_a_class_of_blanks_does_not_come_back():
    rng = np.random.default_rng(0)
    real = pd.DataFrame(
        {"y": np.arange(3000) < 150, "customer_id": np.arange(3000) % 1000 + 10_000}
    )
    real.loc[:29, "refund"] = rng.normal(0, 100, 30).round(2)
    real.loc[real["customer_id"] >= 10_997, "refund"] = 37.13
    drawn = Synthesizer("kde-shift", target="y", seed=0).fit(real).sample(10_000)
    assert drawn["refund"].count() > 50 and not (drawn["refund"] == 37.13).any()


def test_numbers_too_large_to_square_are_refused_until_they_are_bounded():
    frame = paired_table()
    frame.loc[::10, "a"] = 1e300
    with pytest.raises(DuosynthError, match="'a' has numbers beyond"):
        fit(frame)
    bounded = Synthesizer("kde-shift", recipe={"columns": {"a": {"max": 9}}}, seed=0).fit(frame)
    assert bounded.sample(100)["a"].max() <= 9


def test_numbers_too_small_to_square_are_drawn():
    frame = paired_table()[["a", "b"]] * [1e-200, 1]
    drawn = fit(frame, target=None).sample(2000) / [1e-200, 1]
    assert drawn.std().tolist() == pytest.approx([1, 5**0.5], rel=0.15)
