"""What a user of Windows meets, as far as any system can show it."""

import io
import sys
from pathlib import Path, PureWindowsPath

import pytest
from helpers import mixed_table

from duosynth import DuosynthError, read_table


def test_a_name_that_a_pipe_cannot_spell_is_escaped(cli, monkeypatch):
    mixed_table(100).rename(columns={"age": "国"}).to_csv("real.csv", index=False)
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    monkeypatch.setattr(sys, "stdout", pipe)
    assert cli("inspect", "real.csv").returncode == 0
    assert rb"\u56fd" in pipe.buffer.getvalue()


@pytest.mark.parametrize("path", [r"C:\Users\ann\ledger.json", r"C:\data\ledger.json"])
def test_backslashes_in_a_recipe_are_explained(cli, path):
    mixed_table(100).to_csv("real.csv", index=False)
    Path("r.toml").write_text(f'[budget]\nledger = "{path}"')
    run = cli("inspect", "real.csv", "--recipe", "r.toml")
    assert (run.returncode, "single quotes" in run.stderr) == (2, True)


def test_a_url_whose_slashes_a_path_has_turned_keeps_its_password():
    with pytest.raises(DuosynthError, match="is a URL") as refusal:
        read_table(PureWindowsPath("s3://ann:secret@bucket/real.csv"))
    assert "secret" not in str(refusal.value)
