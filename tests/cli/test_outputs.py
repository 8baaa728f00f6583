"""An output never costs an input, and one that cannot be written costs no work."""

import os
import sqlite3
from contextlib import closing, nullcontext
from pathlib import Path

import pytest
from helpers import mixed_table

from duosynth import DuosynthError, Synthesizer
from duosynth.core.progress import showing

TARGET = "--target is_fraud"
MODEL = Path(__file__).parents[1] / "formats" / "v1" / "kde-shift.duosynth"
LONG = "x" * 300


@pytest.fixture
def real(cli):
    frame = mixed_table(400, rate=0.25)[["amount", "channel", "is_fraud"]]
    frame.to_csv("real.csv", index=False)
    return frame


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    "command",
    [
        "fit real.csv --out real.csv",
        "fit link.csv --out out/../real.csv",
        "fit sqlite:///out/private/real.db#t --out out/private/real.db",
        "fit real.csv --recipe r.toml --out r.toml",
        "inspect real.csv --write-recipe real.csv",
        "sample out/base.csv --out out/base.csv",
        "bias-variants out/base.csv --group amount>50 --out out",
        f"evaluate real.csv --train real.csv --holdout out/report.json {TARGET} --out out",
        f"compare out/report.json {TARGET} --engines kde-shift --out out",
        f"compare real.csv --holdout out/work/seed.json {TARGET} --engines kde-shift --out out",
        f"tune out/report.json {TARGET} --trials 1 --out out",
        f"noise-sweep out/report.json {TARGET} --out out",
        f"release sqlite:///out/private/real.db#t {TARGET} --out out",
    ],
)
def test_force_never_replaces_what_the_command_reads(cli, real, command):
    Synthesizer("kde-shift", target="is_fraud").fit(real).save("out/base.csv")
    Path("link.csv").symlink_to("real.csv")
    Path("r.toml").write_text("seed = 1")
    for name in ("report.json", "work/seed.json", "private/manifest.json"):
        Path("out", name).parent.mkdir(exist_ok=True)
        real.to_json(Path("out", name), orient="records", lines=True)
    with closing(sqlite3.connect("out/private/real.db")) as database:
        real.to_sql("t", database, index=False)
    before = files()
    run = cli(*command.split(), "--force")
    assert (run.returncode, "itself" in run.stderr) == (2, True)
    assert files() == before


def test_only_a_winner_replaces_the_recipe_that_a_search_started_from(cli, real):
    pytest.importorskip("optuna")
    recipe, mine = Path("recipe.toml"), "strict = true  # mine\n[limits]\nmembership = 0"
    recipe.write_text(mine)
    tune = f"tune real.csv {TARGET} --engine kde-shift --trials 1 --out . --force --recipe".split()
    assert "No trial can be released" in cli(*tune, recipe).stderr
    assert recipe.read_text() == mine
    assert cli(*tune, recipe, "--criterion", "synthetic-synthetic").returncode == 0
    assert "seed" in recipe.read_text()
    Path("other.toml").write_text(mine)
    assert cli(*tune, "other.toml").returncode == 2
    assert not recipe.exists()


@pytest.mark.parametrize("out", ["real.csv/m", LONG, f"new/{LONG}", f"new/{LONG}/m"], ids=range(4))
@pytest.mark.parametrize("command", ["fit", f"compare {TARGET} --engines kde-shift"])
def test_an_unwritable_output_is_refused_before_the_table_is_read(cli, real, command, out):
    before = files()
    run = cli(*command.split(), "absent.csv", "--out", out)
    assert (run.returncode, "Cannot write" in run.stderr) == (2, True)
    assert files() == before


def test_a_name_that_is_too_long_is_not_blamed_on_the_disk(cli):
    assert "Choose another name" in cli("simulate", "--out", f"{LONG}.csv").stderr


def test_a_tilde_that_names_no_user_is_part_of_the_name(cli):
    assert cli("simulate", "--rows", 100, "--out", "~$draft.csv").returncode == 0
    assert Path("~$draft.csv").is_file()
    assert cli("inspect", "~$draft.csv").returncode == 0


@pytest.mark.parametrize(
    "command",
    [
        ["simulate"],
        ["fit", "real.csv"],
        ["sample", MODEL],
        ["release", "real.csv", *TARGET.split()],
    ],
    ids=lambda command: command[0],
)
def test_a_url_is_refused_as_an_output(cli, command):
    run = cli(*command, "--out", "s3://bucket/x.csv")
    assert (run.returncode, "upload" in run.stderr) == (2, True)
    assert not files()


def test_a_sample_goes_to_a_database_table(cli, real):
    pytest.importorskip("sqlalchemy")
    Synthesizer("kde-shift", target="is_fraud").fit(real).save("m")
    assert cli("sample", "m", "--out", "sqlite:///made.db#t").returncode == 0
    assert cli("inspect", "sqlite:///made.db#t").stdout.startswith("400 rows")


def test_a_file_that_appears_during_the_run_survives(real):
    def display(step, total):
        Path("rows.csv").write_text("theirs")
        return nullcontext(lambda steps: None)

    model = Synthesizer("kde-shift", target="is_fraud").fit(real)
    with showing(display), pytest.raises(DuosynthError, match="already exists"):
        model.sample_to("rows.csv")
    assert Path("rows.csv").read_text() == "theirs"


def test_force_spares_what_a_link_points_at_and_keeps_its_restrictions(cli):
    target = Path("data/rows")
    target.parent.mkdir()
    target.touch(0o600)
    Path("link.csv").symlink_to(target)
    assert cli("simulate", "--rows", 100, "--out", "link.csv", "--force").returncode == 0
    assert not target.read_text()
    assert Path("link.csv").lstat().st_mode & 0o777 == 0o600


def test_force_replaces_no_pipe(cli):
    os.mkfifo("pipe")
    Path("link.csv").symlink_to("pipe")
    assert cli("simulate", "--rows", 100, "--out", "link.csv", "--force").returncode == 2
    assert Path("pipe").is_fifo()
