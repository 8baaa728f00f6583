import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opendp import mod
from scipy import stats

from duosynth.engines.dp import noise
from duosynth.engines.dp.accountant import Accountant, OverspentError
from duosynth.engines.dp.vault import CodedVault, Vault
from duosynth.synthesizer.private.views import Labels

ONE = np.zeros(1, np.int64)


def test_the_noise_is_as_wide_as_its_cost_says():
    mechanism = noise.gaussian(0.002)
    drawn = np.array(mechanism.release(np.zeros(5000, np.int64)))
    assert mechanism.rho == pytest.approx(0.002)
    assert drawn.std() == pytest.approx(math.sqrt(1 / (2 * 0.002)), rel=0.06)
    assert drawn.dtype.kind == "i"


def test_selection_is_the_exponential_mechanism_at_the_stated_cost():
    # It is ε²/8 zero-concentrated, and favours a score that is higher by g by exp(εg/2).
    rho, gap, draws = 0.02, 5, 1500
    wins = sum(noise.noisy_max(rho).release(np.array([0, gap])) for _ in range(draws))
    odds = math.exp(math.sqrt(8 * rho) * gap / 2)
    assert stats.binomtest(wins, draws, odds / (1 + odds)).pvalue > 1e-7


@given(st.floats(1e-7, 50), st.floats(1e-14, 1e-4))
def test_a_threshold_costs_no_more_than_was_asked(rho, delta):
    mechanism = noise.thresholded(rho, delta)
    assert mechanism.rho <= rho
    assert mechanism.delta <= delta


def test_opendps_switch_is_left_as_it_was():
    noise.gaussian(0.123)
    assert "contrib" not in mod.GLOBAL_FEATURES


def test_classes_spend_in_parallel_and_shared_queries_charge_them_all():
    accountant = Accountant(1, 1e-6)
    part = noise.gaussian(accountant.rho * 0.45)
    accountant.run("shared", part, ONE)
    accountant.run("own", part, ONE, [0])
    accountant.run("own", part, ONE, [1])
    for labels in ([0], [1], [None], [2, 0]):
        with pytest.raises(OverspentError):
            accountant.run("more", part, ONE, labels)
    accountant.run("own", part, ONE, [2])
    assert accountant.left() == pytest.approx(accountant.rho * 0.1)


def test_thresholds_cannot_spend_more_than_half_of_delta():
    accountant = Accountant(1, 1e-6)
    mechanism = noise.thresholded(1e-4, 4e-7)
    accountant.run("keys", mechanism, {})
    with pytest.raises(OverspentError):
        accountant.run("keys", mechanism, {})


class Eavesdropper(Accountant):
    """Keeps the exact answers that go into the noise."""

    def __init__(self):
        super().__init__(100, 1e-4)
        self.exact = []

    def run(self, purpose, mechanism, exact, labels=(None,)):
        self.exact.append(exact)
        return super().run(purpose, mechanism, exact, labels)


ROWS = st.lists(st.tuples(*[st.integers(0, 2)] * 3), min_size=1, max_size=40)


@given(ROWS)
def test_one_row_moves_a_marginal_or_a_score_by_at_most_one(rows):
    groups = {0: np.array([0, 1, 1]), 1: np.arange(3)}
    expected = {(0, 1): dict.fromkeys(range(3), np.linspace(0.2, 3.7, 6))}

    def exact_answers(rows):
        accountant, codes = Eavesdropper(), np.array(rows, np.uint8).reshape(-1, 3).T
        vault = CodedVault([codes[:2, codes[2] == label] for label in range(3)], accountant)
        for label in range(3):
            vault.marginal("", label, (0, 1), groups, 0.1)
        vault.contest("", groups, expected, {(0, 1): 2.5})([(0, 1)], 0.1)
        return np.concatenate(accountant.exact[:3]), accountant.exact[3]

    (counts, score), (fewer, other_score) = exact_answers(rows), exact_answers(rows[1:])
    assert np.abs(counts - fewer).sum() == 1
    assert np.abs(score - other_score).max() <= 1


def test_a_value_held_by_fewer_than_a_crowd_never_comes_out_however_slight_the_noise():
    frame = pd.DataFrame({"town": ["Ayr"] * 4 + ["Bath"] * 20 + ["Cork"] * 30})
    found = Vault(frame, Accountant(100, 1e-4)).frequent("", Labels("town"), 40, 1e-5, crowd=5)
    assert found == {"Cork": 30, "Bath": 20}
    assert list(found) == ["Cork", "Bath"]
