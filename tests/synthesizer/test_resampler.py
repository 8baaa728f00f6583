from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.pipeline import make_pipeline
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler

from duosynth import DuosynthError, Resampler

RNG = np.random.default_rng(0)
Y = np.repeat([0, 1], [240, 60])
X = RNG.normal(2 * Y[:, None], 1, (300, 2))


def test_real_rows_stay_and_new_ones_resemble_their_class():
    grown, labels = Resampler(random_state=0).fit_resample(X.astype("float32"), Y)
    assert (grown.dtype, labels.dtype) == (np.float32, Y.dtype)
    assert np.array_equal(grown[:300], X.astype("float32"))
    assert labels.tolist() == [*Y, *[1] * 180]
    assert np.abs(grown[300:].mean(axis=0) - 2).max() < 0.5


def test_a_clone_gives_the_same_rows():
    resampler = Resampler(sampling_strategy=0.5, random_state=3)
    first, second = (
        each.fit_resample(X.tolist(), Y.tolist()) for each in (resampler, clone(resampler))
    )
    assert first == second
    assert Counter(first[1]) == {0: 240, 1: 120}


def test_it_works_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), Resampler(random_state=0), LogisticRegression())
    assert cross_val_score(pipeline, X, Y, cv=2, scoring="recall", error_score="raise").min() > 0.8


def test_frames_keep_their_labels_and_dtypes():
    kinds = pd.Categorical(np.where(X[:, 1] > 1, "web", "shop"), ["web", "unused", "shop"])
    frame = pd.DataFrame({"y": X[:, 0], 5: kinds}, index=np.arange(300) * 2)
    labels = pd.Series(np.array(["ok", "fraud"])[Y], frame.index, "category", "label")
    grown, more = Resampler(sampling_strategy={"fraud": 70}).fit_resample(frame, labels)
    pd.testing.assert_series_equal(grown.dtypes, frame.dtypes)
    assert (more.name, more.dtype) == ("label", labels.dtype)
    assert more.value_counts().to_dict() == {"ok": 240, "fraud": 70}
    assert grown.notna().all(axis=None)


@pytest.mark.parametrize("spell", [lambda n: pd.Categorical(f"K{k}" for k in n), np.asarray])
def test_added_rows_have_real_keys_of_their_class(spell):
    frame = pd.DataFrame({"x": X[:, 0], "card_id": spell(np.arange(300) % 90 + 100)})
    keys = Resampler(random_state=0).fit_resample(frame, Y)[0]["card_id"]
    assert keys.dtype == frame["card_id"].dtype
    assert keys[:300].tolist() == frame["card_id"].tolist()
    assert keys[300:].isin(frame["card_id"][Y == 1]).all() and keys[300:].nunique() > 40


@pytest.mark.parametrize("days", [20, 100])
def test_dates_in_a_categorical_do_not_come_back_missing(days):
    dates = pd.Timestamp("1980") + pd.to_timedelta(np.arange(300) % days * 37, "D")
    frame = pd.DataFrame({"x": X[:, 0], "dob": pd.Categorical(dates), "zip": np.arange(300) % days})
    frame["card_id"] = [f"K{n}" for n in frame["zip"]]
    grown = Resampler(random_state=0, recipe={"audit": {"key": "card_id"}}).fit_resample(frame, Y)[
        0
    ]
    assert grown["dob"].dtype == "category" and grown["dob"].notna().all()


def test_polars_stays_polars():
    frame, labels = pl.DataFrame(X, ["a", "b"]), pl.Series("y", Y, pl.Int8)
    grown, more = Resampler(sampling_strategy="minority").fit_resample(frame, labels)
    assert (grown.schema, grown.height, more.dtype, more.sum()) == (frame.schema, 480, pl.Int8, 240)


@pytest.mark.parametrize(
    ("strategy", "labels", "message"),
    [
        ("auto", Y[:-1], "one label for each row"),
        ("auto", 0 * Y, "two classes"),
        ("majority", Y, "sampling_strategy must be"),
        ({7: 100}, Y, "sampling_strategy must be"),
        (0.1, Y, "fewer rows"),
        ("auto", np.arange(len(Y)) < 4, "Class True of y has fewer .* more rows.$"),
        ("auto", np.append([7], Y[1:]), "Class 7 of y .* skip it with recipe="),
    ],
)
def test_bad_input_is_refused(strategy, labels, message):
    with pytest.raises(DuosynthError, match=message):
        Resampler(sampling_strategy=strategy).fit_resample(X, labels)


def test_it_balances_each_bag_of_an_ensemble():
    bagging = BalancedBaggingClassifier(
        n_estimators=2, sampler=Resampler(), sampling_strategy="not majority", random_state=0
    )
    for bag in bagging.fit(X, Y).estimators_:
        assert bag["classifier"].tree_.value[0, 0].tolist() == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("step", [{"label_encode": ["0"]}, {"bins": {"0": {"quantiles": 4}}}])
def test_steps_that_would_give_added_rows_another_form_are_refused(step):
    with pytest.raises(DuosynthError, match="form of the real ones"):
        Resampler(recipe={"prepare": step}).fit_resample(X, Y)


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_a_numpy_generator_seeds_it_and_moves_on(generator):
    used, fresh = (Resampler(random_state=generator(0)) for _ in range(2))
    first, second, again = (each.fit_resample(X, Y)[0] for each in (used, used, fresh))
    assert np.array_equal(first, again) and not np.array_equal(first, second)
