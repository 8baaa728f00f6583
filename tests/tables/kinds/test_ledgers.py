"""Several relations on the same columns, as ledgers and invoices have, hold together."""

import numpy as np
import pandas as pd
import pytest

from duosynth import Synthesizer

ROWS, RNG = 3000, np.random.default_rng(0)
AMOUNT, DEBIT = RNG.lognormal(4, 1, ROWS).round(2), RNG.random(ROWS) < 0.6
SIGNED = np.where(DEBIT, -AMOUNT, AMOUNT)
UNITS, PART = 1 + RNG.poisson(1.5, ROWS), RNG.uniform(0.03, 0.07, ROWS)
GROSS, TAX = (AMOUNT * UNITS).round(2), (AMOUNT * PART).round(2)
DISCOUNT, TERM = (4 * GROSS * PART).round(2), RNG.choice([3, 4, 6, 12], ROWS)

TABLES = {
    "a debit or a credit": (
        {"signed": SIGNED, "debit": AMOUNT * DEBIT, "credit": AMOUNT * ~DEBIT},
        ["abs(credit - debit - signed) < 0.005", "debit * credit == 0"],
    ),
    "a signed amount": ({"amount": AMOUNT, "signed": SIGNED}, ["abs(signed) == amount"]),
    "an invoice line": (
        {"price": AMOUNT, "units": UNITS, "gross": GROSS, "off": DISCOUNT, "net": GROSS - DISCOUNT},
        ["abs(price * units - gross) < 0.005", "abs(gross - off - net) < 0.005"],
    ),
    "instalments": (
        {
            "net": AMOUNT,
            "tax": TAX,
            "total": AMOUNT + TAX,
            "n": TERM,
            "each": (AMOUNT + TAX) / TERM,
        },
        ["abs(each - total / n) < 0.011", "each < net"],
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_every_relation_holds(name):
    columns, relations = TABLES[name]
    rows = Synthesizer(seed=0).fit(pd.DataFrame(columns).round(2)).sample(ROWS, seed=0)
    assert [relation for relation in relations if rows.eval(relation).mean() < 0.98] == []
