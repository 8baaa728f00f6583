"""The private report's section on a kde-shift model."""

import json

import numpy as np
import pytest
from helpers import mixed_table

from duosynth.recipe.model import Recipe
from duosynth.report.pairing import pairing_section
from duosynth.synthesizer.fitting import fit_model
from duosynth.synthesizer.pairing import paired_features


def pairing(frame, **options):
    recipe = Recipe(**{"engine": "kde-shift", "target": "is_fraud"} | options)
    return paired_features(fit_model(frame, recipe, 0), frame, 0)


def test_release_shows_the_pairs_of_both_tables(cli, tmp_path):
    mixed_table(600).to_csv("data.csv", index=False)
    model = ["--engine", "kde-shift", "--set", "residual=0", "--seed", 0]
    cli("release", "data.csv", "--target", "is_fraud", "--out", "out", *model)
    found = json.loads((tmp_path / "out/private/report.json").read_text())["origin"]["pairing"]
    assert "amount" in found["real"]["selected"]
    for table in ("real", "synthetic"):
        pair = found[table]["pairs"][0]
        assert (pair["y"], pair["x"]) == ("tenure", "age")
        assert 0.9 < pair["real"] < 0.96 < 0.99 < pair["synthetic"]
    assert 'alt="tenure against age' in (tmp_path / "out/private/report.html").read_text()


def test_the_real_side_shows_only_cells_that_several_rows_share(table):
    frame = table.copy()
    frame.loc[0, ["age", "tenure"]] = 20, 39.0
    (picture, *_) = pairing(frame, settings={"pairs": "tenure~age"}).pictures
    counts = np.array(picture.real_rows)
    assert counts[counts > 0].min() >= 5
    assert counts.sum() > 0.8 * len(frame)
    assert counts[np.digitize(39, picture.y.edges) - 1, np.digitize(20, picture.x.edges) - 1] == 0


@pytest.mark.parametrize(
    "options",
    [
        {"target": None},
        {"single": True},
        {"settings": {"pairs": "score~channel"}},
        {"prepare": {"label_encode": ["channel"]}},
    ],
)
def test_any_model_can_be_drawn_and_names_stay_text(table, options):
    found = pairing(table.rename(columns={"age": "<i>$age$"}), **options)
    section = pairing_section(found)
    assert section.count("<img") == len(found.real.pairs) > 0
    assert ">tenure</td>" in section
    assert "<i>$age" not in section
