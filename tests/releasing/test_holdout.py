import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from people import DETAILS, QUICK, purchases

from duosynth import DuosynthError, DuosynthWarning, release
from duosynth.recipe.model import load_recipe
from duosynth.releasing.holdout import split_by_coin, split_table
from duosynth.tables.io.api import load_table


def split(frame, seed=0, **options):
    recipe = load_recipe(target="y", **options)
    return split_table(load_table(frame, recipe), recipe, seed)


def classes_of(sizes):
    labels = np.repeat([f"c{i}" for i in range(len(sizes))], sizes)
    return pd.DataFrame({"row": np.arange(len(labels)) / 7, "y": labels})


def payments(rows=3000, customers=400, terminals=300):
    rng = np.random.default_rng(0)
    customer = rng.integers(0, customers, rows)
    return pd.DataFrame(
        {
            "terminal_id": [f"T{n:06d}" for n in rng.integers(0, terminals, rows)],
            "customer_id": [f"C{n:06d}" for n in customer],
            "age": 18 + customer % 60,
            "y": (rng.random(rows) < 0.05).astype(int),
        }
    )


@given(st.lists(st.integers(5, 60), min_size=2, max_size=4), st.floats(0.01, 0.99), st.integers(0))
def test_each_class_gives_its_share_and_keeps_a_crowd_for_training(sizes, share, seed):
    assume(max(sizes) > 5)
    frame = classes_of(sizes)
    parts = split(frame, seed, holdout_share=share, audit={"key": False})
    assert sorted([*parts.train.frame["row"], *parts.holdout["row"]]) == list(frame["row"])
    for label, size in enumerate(sizes):
        held = (parts.holdout["y"] == f"c{label}").sum()
        assert abs(held - min(max(share * size, 1), size - 5)) <= 0.5


def test_a_table_with_no_row_to_spare_is_refused():
    with pytest.raises(DuosynthError, match="larger table"):
        split(classes_of([5, 5]))


def test_the_seed_alone_picks_the_rows():
    frame = classes_of([200, 40])
    assert split(frame, 1).holdout.equals(split(frame, 1).holdout)
    assert not split(frame, 1).holdout.equals(split(frame, 2).holdout)


def test_whole_customers_are_held_out_and_each_class_gets_its_share():
    frame = payments()
    parts = split(frame)
    assert parts.person == ("customer_id",)
    assert set(parts.holdout["customer_id"]).isdisjoint(parts.train.frame["customer_id"])
    shares = parts.holdout["y"].value_counts() / frame["y"].value_counts()
    assert shares.between(0.28, 0.32).all()


def test_without_a_telling_name_the_key_that_fixes_other_columns_is_the_customer():
    frame = payments().rename(columns={"terminal_id": "a_id", "customer_id": "b_id"})
    assert split(frame).person == ("b_id",)


def test_the_recipe_names_the_key_or_switches_it_off():
    named = split(payments(), audit={"key": "TERMINAL_ID"})
    assert set(named.holdout["terminal_id"]).isdisjoint(named.train.frame["terminal_id"])
    off = split(payments(), audit={"key": False})
    assert not off.person
    assert set(off.holdout["customer_id"]) & set(off.train.frame["customer_id"])


def test_rows_with_no_key_fall_on_both_sides():
    frame = payments()
    frame.loc[:999, "customer_id"] = None
    parts = split(frame, audit={"key": "customer_id"})
    assert 230 < parts.holdout["customer_id"].isna().sum() < 370


def test_a_key_that_would_put_a_class_on_one_side_is_passed_over_or_refused():
    frame = payments().drop(columns="terminal_id")
    frame.loc[frame["y"] == 1, "customer_id"] = "C999999"
    with pytest.warns(DuosynthWarning, match="Held out single rows"):
        assert split(frame).holdout["y"].sum() == round(0.3 * frame["y"].sum())
    with pytest.raises(DuosynthError, match="key = false"):
        split(frame, audit={"key": "customer_id"})


def test_coin_flips_fix_no_count():
    table = load_table(classes_of([900, 100]), load_recipe())
    counts = [len(split_by_coin(table, 0.3).holdout) for _ in range(30)]
    assert len(set(counts)) > 5
    assert 280 < np.mean(counts) < 320


def test_a_release_has_as_many_customers_and_terminals_as_the_whole_table(tmp_path):
    real = payments()
    made = release(real, target="y", engine="kde-shift", out=tmp_path, seed=0, recipe=QUICK)
    rows = pd.read_csv(made.synthetic)
    for key in ("customer_id", "terminal_id"):
        assert rows[key].nunique() == pytest.approx(real[key].nunique(), rel=0.08)


@pytest.mark.filterwarnings("ignore::duosynth.DuosynthWarning")
@pytest.mark.parametrize("other_key", [False, True])
@pytest.mark.parametrize("details", [False, True])
def test_a_customer_key_that_was_passed_over_is_a_doubt_if_it_fixes_details(
    tmp_path, other_key, details
):
    real = purchases(people=300)
    real["customer_id"] = "C" + real["zip"].astype(str)
    fraudster = real.index[real["is_fraud"] == 1]
    real.loc[fraudster, [*DETAILS, "customer_id"]] = real.loc[fraudster[0]][
        [*DETAILS, "customer_id"]
    ].tolist()
    if other_key:
        real["terminal_id"] = [f"T{n % 200:05}" for n in range(len(real))]
    real = real if details else real.drop(columns=DETAILS)
    made = release(real, target="is_fraud", engine="kde-shift", out=tmp_path, seed=0, recipe=QUICK)
    found = made.report.to_dict()
    assert ("same people" in " ".join(found["privacy"]["reasons"])) == details
    assert found["customer"] == ("terminal_id" if other_key and not details else None)
