"""What a release does with whatever else is in its folder."""

import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest

from duosynth import DuosynthError, release
from duosynth.core.progress import showing

QUICK = {"target": "is_fraud", "engine": "kde-shift", "classifiers": "decision-tree", "seed": 0}


@pytest.fixture
def again(cli, released, source):
    shutil.copytree(released.private.parent, "out")
    flags = ["--target", "is_fraud", "--classifiers", "decision-tree", "--seed", 918273645]
    return lambda: cli("release", source, *flags, "--out", "out", "--force")


def test_a_release_that_appears_during_the_run_survives(cli, released, source):
    def display(step, total):
        shutil.copytree(released.private.parent, "out", dirs_exist_ok=True)
        return nullcontext(lambda steps: None)

    with showing(display), pytest.raises(DuosynthError, match="already holds"):
        release(source, out="out", **QUICK)
    assert cli("verify", "out").returncode == 0
    assert Path("out/share/synthetic.csv").read_bytes() == released.synthetic.read_bytes()


def test_force_keeps_added_files_out_of_the_new_bundle(cli, again):
    mine = ["private/signoff.pdf", "share/notes/a.txt", "share/synthetic.xlsx"]
    Path("out/share/notes").mkdir()
    for name in mine:
        Path("out", name).write_text(name)
    run = again()
    (kept,) = Path("out").glob("kept-*")
    assert (run.returncode, str(kept) in run.stderr, kept.stat().st_mode & 0o777) == (
        0,
        True,
        0o700,
    )
    assert sorted(path.read_text() for path in kept.rglob("*.*")) == mine
    assert cli("verify", "out").returncode == 0


def test_force_keeps_everything_if_the_manifest_is_damaged(again):
    Path("out/private/manifest.json").write_text("[")
    assert again().returncode == 0
    assert len(list(Path("out").glob("kept-*/*/*"))) == 7


def test_force_widens_no_permission_and_names_what_a_killed_run_left(again):
    modes = {Path("out/share"): 0o700, Path("out/share/synthetic.csv"): 0o600}
    for path, mode in modes.items():
        path.chmod(mode)
    Path("out/private").chmod(0o755)
    Path("out/.duosynth-left").mkdir()
    assert again().stderr.count(".duosynth-") == 1
    assert {path.name for path in Path("out").iterdir()} == {".duosynth-left", "private", "share"}
    modes[Path("out/private")] = 0o700
    assert {path: path.stat().st_mode & 0o777 for path in modes} == modes
