"""A frame's release is written as CSV. Its audit must see the frame's own values in that file."""

import numpy as np
import pandas as pd
import pytest

from duosynth import evaluate, release

QUICK = {"audit": {"classifiers": "decision-tree", "attack_rows": 100}}
VALUES = {
    "padded": ["POS  ", " WEB", "ATM"],
    "blank": ["", "NA", "?"],
    "accents": ["e\u0301", "e", "a"],
    "flags": ["TRUE", "false"],
    "numerals": ["1.50", "2", "3.0"],
    "days": pd.to_timedelta(range(-5, 60), "D"),
    "seconds": pd.to_timedelta(range(0, 10**5, 997), "s"),
    "weeks": pd.period_range("2020", periods=60, freq="W"),
    "born": pd.date_range("1980", periods=90).strftime("%Y%m%d").astype(int),
    "long": [2**60 + 1, 2**60 + 2, 2**60 + 3],
}


def table(names, rows=1500):
    rng = np.random.default_rng(0)
    columns = {n: pd.Series(VALUES[n]).sample(rows, replace=True, random_state=rng) for n in names}
    frame = pd.DataFrame({name: cells.array for name, cells in columns.items()})
    return frame.assign(amount=rng.lognormal(4, 1, rows).round(2), y=rng.random(rows) < 0.3)


def test_no_column_differs_for_having_been_written(tmp_path):
    made = release(table(VALUES), target="y", out=tmp_path, seed=0, recipe=QUICK)
    assert made.report.to_dict()["fidelity"]["resemblance"][0]["detector"]["auc"]["value"] < 0.56


@pytest.mark.parametrize("name", VALUES)
def test_copies_in_a_file_are_found_in_a_frame(name, tmp_path):
    real = table([name], 400)
    real[:250].to_csv(tmp_path / "copy.csv", index=False)
    report = evaluate(tmp_path / "copy.csv", real[:250], real[250:], target="y", recipe=QUICK)
    copies = next(c for c in report.to_dict()["privacy"]["checks"] if c["name"] == "copies")
    assert copies["risk"]["value"] > 0.95
