"""A loan's instalment agrees with its amount, rate and term."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from schemas import learned, scrambled_trip

from duosynth import Synthesizer

RULE = "due ~ amount, rate, term"


def payment(amount, percent, months):
    rate = percent / 1200
    return (amount * rate / (1 - (1 + rate) ** -months)).fillna(amount / months)


def loans(rows=1500, seed=0, terms=(12, 36, 60)):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "amount": rng.integers(20, 800, rows) * 50,
            "income": rng.lognormal(11, 0.4, rows).round(),
            "rate": rng.uniform(5, 28, rows).round(2) * (rng.random(rows) < 0.95),
            "term": rng.choice(terms, rows),
        }
    )
    return frame.assign(due=payment(frame["amount"], frame["rate"], frame["term"]).round(2))


def agrees(rows):
    return (payment(rows["amount"], rows["rate"], rows["term"]) - rows["due"]).abs() < 0.011


def rules(frame, **recipe):
    return [str(rule) for rule in learned(frame, **recipe).rules if rule.rule == "formula"]


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.sampled_from([1, 100, 12, 1200]),
    st.sampled_from([lambda t: t, lambda t: t // 12, lambda t: t.map(" {} months".format)]),
    st.sampled_from([(36,), (36, 60), (12, 24, 120, 360)]),
    st.sampled_from([np.round, np.ceil]),
)
def test_it_is_found_however_the_loan_is_written(rate_unit, spell_term, terms, rounded):
    frame = loans(400, terms=terms)
    due = rounded(100 * payment(frame["amount"], frame["rate"], frame["term"])) / 100
    frame = frame.assign(due=due, rate=frame["rate"] / rate_unit, term=spell_term(frame["term"]))
    assert rules(frame) == [RULE]


def test_it_holds_whatever_the_engine_draws():
    assert agrees(scrambled_trip(loans())[1]).mean() > 0.97  # the rest would pass a bound


def test_exceptions_keep_their_share_in_each_class(tmp_path):
    real, rng = loans(3000), np.random.default_rng(1)
    real["default"] = rng.random(len(real)) < 0.1
    eased = real["default"] & (rng.random(len(real)) < 0.4)
    real.loc[eased, "due"] = (real["due"] * rng.uniform(0.3, 0.8, len(real))).round(2)
    Synthesizer(target="default", seed=0).fit(real).save(tmp_path / "model.duosynth")
    rows = Synthesizer.load(tmp_path / "model.duosynth").sample(4000, rate=0.5, seed=0)
    shares = agrees(rows).groupby(rows["default"]).mean()
    assert shares[False] > 0.98
    assert shares[True] == pytest.approx(0.6, abs=0.12)


def test_the_recipe_can_add_or_drop_it():
    assert rules(loans(), rules={"discover": False, "add": [RULE]}) == [RULE]
    assert rules(loans(), rules={"drop": [RULE]}) == []


def test_a_plain_quotient_or_a_rough_payment_is_no_instalment():
    frame = loans().assign(flag=0)
    assert rules(frame.assign(due=(frame["amount"] / frame["term"]).round(2))) == [
        "due ~ amount, term"
    ]
    noise = np.random.default_rng(0).normal(1, 0.01, len(frame))
    assert rules(frame.assign(due=(frame["due"] * noise).round(2))) == []
