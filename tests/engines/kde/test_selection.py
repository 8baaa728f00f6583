"""Feature selection, against cases worked out from the definitions."""

from math import log2, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from duosynth.engines.kde.discretise import discretise
from duosynth.engines.kde.selection import (
    add_locally_predictive,
    best_first,
    merits,
    select_features,
    symmetrical_uncertainty,
)


def intervals(labels):
    return discretise(np.arange(len(labels), dtype=float), np.array(labels)).tolist()


def test_a_cut_is_made_only_where_it_pays_for_its_description():
    # Gain 1 against (log2 3 + log2 7 - 2) / 4 = 0.598.
    assert intervals([0, 0, 1, 1]) == [0, 0, 1, 1]
    # The best cut gains 0.311 against (log2 3 + log2 7 - 2 + 2 * 0.918) / 4 = 1.057.
    assert intervals([0, 1, 0, 1]) == [0, 0, 0, 0]
    # One odd label at the end: of 6 rows, 0.650 against 0.638; of 7 rows, 0.592 against 0.601.
    assert intervals([0] * 5 + [1]) == [0] * 5 + [1]
    assert intervals([0] * 6 + [1]) == [0] * 7


def test_each_side_of_a_cut_is_cut_again():
    labels = [0] * 10 + [1] * 10 + [2] * 10
    assert intervals(labels) == labels


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2)), min_size=1, max_size=60))
def test_intervals_depend_only_on_the_order_of_values(rows):
    values, labels = np.array(rows * 4).T
    found = discretise(values.astype(float), labels)
    assert (found == discretise(np.exp(values), labels)).all()
    assert (found[:, None] <= found)[values[:, None] <= values].all()


def test_symmetrical_uncertainty():
    half = np.array([0, 0, 1, 1])
    assert symmetrical_uncertainty(half, 1 - half) == pytest.approx(1)
    assert symmetrical_uncertainty(half, np.array([0, 1, 0, 1])) == pytest.approx(0)
    assert symmetrical_uncertainty(half, np.arange(4)) == pytest.approx(2 * 1 / (1 + 2))
    quarter = 2 - 0.75 * log2(3)
    expected = 2 * (1 + quarter - 1.5) / (1 + quarter)
    assert symmetrical_uncertainty(half, np.array([0, 0, 0, 1])) == pytest.approx(expected)
    assert symmetrical_uncertainty(half * 0, half * 0) == 0


def test_merit():
    relevance = np.array([0.5, 0.4, 0.3])
    between = np.array([[1, 0.2, 0.1], [0.2, 1, 0.6], [0.1, 0.6, 1]]).__getitem__
    assert merits([], relevance, between) == pytest.approx(relevance)
    assert merits([0], relevance, between)[1] == pytest.approx(0.9 / sqrt(2 + 2 * 0.2))
    assert merits([0, 1], relevance, between)[2] == pytest.approx(1.2 / sqrt(3 + 2 * 0.9))


def test_the_search_backtracks_where_a_greedy_one_would_stop():
    # Feature 0 is best alone (0.5) and worse with either other (0.95 / √3.8 = 0.487).
    # Features 1 and 2 together make 0.9 / √2 = 0.636, and all three 1.4 / √6.6 = 0.545.
    between = np.array([[1, 0.9, 0.9], [0.9, 1, 0], [0.9, 0, 1]])
    assert best_first(np.array([0.5, 0.45, 0.45]), between.__getitem__) == [1, 2]


def test_a_weak_feature_is_added_unless_a_chosen_one_explains_it():
    relevance = np.array([0.9, 0.1, 0.2, 0.15])
    between = np.array(
        [[1, 0.05, 0.3, 0.05], [0.05, 1, 0, 0.12], [0.3, 0, 1, 0], [0.05, 0.12, 0, 1]]
    )
    # 2 is closer to 0 than to the label. 3 joins before 1, and then rules 1 out.
    assert add_locally_predictive([0], relevance, between.__getitem__) == [0, 3]


def test_copies_noise_and_constants_are_not_selected():
    first, second, noise = np.tile(np.indices((2, 2, 2)).reshape(3, -1), 25)
    values = np.column_stack([noise, first, first, np.ones(200), second]).astype(float)
    assert select_features(values, first & second) == [1, 4]
    assert select_features(values[:, [0, 3]], first & second) == []
