"""A small class beside a column's long list of values, and beside its far codes."""

import numpy as np
import pandas as pd
import pytest

from duosynth import Synthesizer
from duosynth.engines.trees.cells import Cells, learn_shared
from duosynth.tables.matrix import Field

RNG = np.random.default_rng(0)
LISTED = RNG.lognormal(10.8, 0.4, 400).round(3)
ODDS = 1 / np.arange(1, 401) ** 0.6
HONEST = RNG.choice(LISTED, 12_000, p=ODDS / ODDS.sum())


def cells_of(frauds, honest=HONEST):
    everyone = np.append(frauds, honest)
    shared, owners = learn_shared(everyone, np.arange(len(everyone))), np.arange(len(frauds))
    return Cells.learn(frauds, np.ones(len(frauds)), owners, Field(name="x"), shared)


def drawn_for(frauds, honest=HONEST):
    cells = cells_of(frauds, honest)
    return cells.draw(cells.encode(frauds.repeat(20)), None, np.random.default_rng(0))


def test_frauds_keep_to_a_long_list_as_honest_rows_do():
    real = pd.DataFrame({"area_income": HONEST, "y": np.arange(len(HONEST)) % 40 == 0})
    made = Synthesizer(target="y", seed=0).fit(real).sample(rate=0.5)
    popularity = made["area_income"].map(real["area_income"].value_counts()).fillna(0)
    honest, frauds = (popularity[made["y"] == label] for label in (False, True))
    assert (frauds == 0).mean() < 0.05
    assert frauds.median() == pytest.approx(honest.median(), rel=0.15)


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_a_class_keeps_its_own_share_of_listed_values(share):
    frauds = np.where(np.arange(400) < 400 * share, HONEST[:400], HONEST[:400] + 0.0005)
    assert np.isin(drawn_for(frauds), LISTED).mean() == pytest.approx(share, abs=0.06)


def test_which_listed_values_come_back_does_not_show_the_members():
    frauds, people = HONEST[:200], pd.Series(HONEST).value_counts()
    seldom = people.index[people.between(12, 40)]
    held, back = seldom.isin(frauds), seldom.isin(drawn_for(frauds))
    assert back[~held].mean() > 0.9 * back[held].mean() > 0.8


def test_a_price_that_only_honest_rows_pay_is_not_lent():
    subscription = np.median(LISTED) + 0.0001
    assert subscription not in drawn_for(HONEST[:300], np.append(HONEST, [subscription] * 4000))


@pytest.mark.parametrize("sign", [1, -1])
def test_no_amount_is_drawn_between_the_real_ones_and_far_codes(sign):
    rng, rows = np.random.default_rng(0), 6000
    balance = rng.lognormal(8, 1.2, rows).round()
    balance[:600], balance[600:660], balance[660:672] = 999999998, 999999997, 999999994
    real = pd.DataFrame({"balance": sign * balance, "y": np.arange(rows) % 30 == 0})
    made = Synthesizer(target="y", seed=0).fit(real).sample(rate=0.5)
    sizes = made["balance"].abs()
    assert set(sizes[sizes > 1e6]) == {999999998, 999999997}
    assert (sizes > 1e6).groupby(made["y"]).mean().tolist() == pytest.approx([0.112] * 2, abs=0.02)
