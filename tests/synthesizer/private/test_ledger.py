import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from duosynth import DuosynthError, Synthesizer
from duosynth.recipe.budget import BudgetOptions
from duosynth.synthesizer.private.ledger import charge


def spent(ledger):
    return [entry["epsilon"] for entry in json.loads(ledger.read_text())["entries"]]


def limited(ledger, spend, limit, **options):
    recipe = {"budget": {"ledger": str(ledger), "epsilon": limit}}
    return Synthesizer("dp", settings={"epsilon": spend, "rounds": 0}, recipe=recipe, **options)


def test_fits_add_up_and_one_past_the_limit_is_refused_before_the_table_is_read(table, tmp_path):
    ledger = tmp_path / "new" / "ledger.json"
    for _ in range(3):
        limited(ledger, 0.1, 0.3).fit(table[["age"]])
    with pytest.raises(DuosynthError, match=r"has spent ε = 0.3 of its limit of 0.3"):
        limited(ledger, 0.1, 0.3).fit(tmp_path / "no-such-table.csv")
    with pytest.raises(DuosynthError, match=r"--set epsilon=0.2 or less"):
        limited(ledger, 1, 0.5).fit(table)
    assert spent(ledger) == [0.1] * 3


def test_delta_has_a_limit_too(tmp_path):
    options = BudgetOptions(ledger=str(tmp_path / "l"), delta=1.5e-6)
    charge(options, 1, 1e-6)
    with pytest.raises(DuosynthError, match="δ = 1e-06 of its limit"):
        charge(options, 1, 1e-6)


def test_a_slip_costs_nothing_but_a_failure_that_saw_the_rows_is_charged(table, tmp_path):
    ledger = tmp_path / "ledger.json"
    for data, target in ((tmp_path / "absent.csv", "is_fraud"), (table, "is_frog")):
        with pytest.raises(DuosynthError):
            limited(ledger, 1, 5, target=target).fit(data)
    assert not ledger.exists()
    with pytest.raises(DuosynthError, match="only one class"):
        limited(ledger, 1, 5, target="is_fraud").fit(table.assign(is_fraud=0))
    assert spent(ledger) == [1]


def test_runs_at_the_same_time_cannot_overspend(tmp_path):
    ledger, link = tmp_path / "ledger.json", tmp_path / "link.json"
    link.symlink_to(ledger)

    def attempt(path):
        try:
            charge(BudgetOptions(ledger=str(path), epsilon=5), 1, 1e-6)
        except DuosynthError:
            return False
        return True

    with ThreadPoolExecutor(12) as pool:
        assert sum(pool.map(attempt, [ledger, link] * 6)) == 5
    assert spent(ledger) == [1] * 5


@pytest.mark.parametrize("text", ["", "{}", "age,amount\n1,2\n", '{"format": "duosynth-ledger"'])
def test_a_damaged_ledger_is_neither_trusted_nor_replaced(table, tmp_path, text):
    ledger = tmp_path / "ledger.json"
    ledger.write_text(text)
    with pytest.raises(DuosynthError, match="not a ledger"):
        limited(ledger, 1, 5).fit(table)
    assert ledger.read_text() == text


def test_a_ledger_refuses_an_engine_with_no_guarantee_and_a_limit_needs_a_ledger(table, tmp_path):
    with pytest.raises(DuosynthError, match="has no ε"):
        Synthesizer(recipe={"budget": {"ledger": str(tmp_path / "l")}}).fit(table)
    with pytest.raises(DuosynthError, match="needs a ledger"):
        Synthesizer("dp", recipe={"budget": {"epsilon": 1}})


@pytest.mark.parametrize(
    "slip",
    [
        {"rules": {"add": ["channel -> verified"]}},
        {"rules": {"add": ["age < amount"]}, "columns": {"age": {"kind": "identifier"}}},
        {"columns": {"age": {"min": 90, "max": 18}}},
        {"columns": {"age": {"categories": ["young"]}}},
        {"target": "is_fraud", "positive": 2, "columns": {"is_fraud": {"categories": [0, 1]}}},
    ],
)
def test_a_slip_in_what_is_declared_costs_nothing(table, tmp_path, slip):
    recipe = slip | {"budget": {"ledger": str(tmp_path / "ledger.json"), "epsilon": 5}}
    with pytest.raises(DuosynthError):
        Synthesizer("dp", recipe=recipe).fit(table)
    assert not (tmp_path / "ledger.json").exists()
