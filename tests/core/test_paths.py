from pathlib import Path

import pytest
from helpers import mixed_table

from duosynth import DuosynthError, Synthesizer, compare, release

QUICK = '[audit]\nclassifiers = ["decision-tree"]\nattack_rows = 100\n'


@pytest.mark.filterwarnings("ignore::duosynth.DuosynthWarning")
def test_a_tilde_means_the_home_folder_everywhere(tmp_path, monkeypatch):
    home, here = tmp_path / "home", tmp_path / "here"
    home.mkdir()
    here.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(here)
    (home / "recipe.toml").write_text(QUICK)
    mixed_table(400).to_csv(home / "real.csv", index=False)
    options = {"target": "is_fraud", "recipe": "~/recipe.toml", "seed": 0}

    Synthesizer(**options).fit("~/real.csv").save("~/model.duosynth")
    Synthesizer.load("~/model.duosynth").sample_to("~/made.csv", 10)
    release("~/real.csv", out="~/released", **options)
    compare("~/real.csv", out="~/compared", engines=["trees"], **options)

    assert {"model.duosynth", "made.csv", "released", "compared"} < {p.name for p in home.iterdir()}
    assert not any(here.iterdir())


@pytest.mark.parametrize("kind", [str, Path])
def test_a_url_is_not_taken_for_a_folder(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    real, url = mixed_table(200), kind("s3://ann:secret@bucket/x")
    model = Synthesizer("kde-shift", target="is_fraud").fit(real)
    for write in (model.save, lambda out: release(real, target="is_fraud", out=out)):
        with pytest.raises(DuosynthError, match="upload") as refusal:
            write(url)
        assert "secret" not in str(refusal.value)
    assert not any(tmp_path.iterdir())
    Path("run:").mkdir()
    model.save(kind("run:/m"))
