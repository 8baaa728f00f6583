import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from helpers import mixed_table
from rich.text import Text

from duosynth import Synthesizer

DUOSYNTH = [sys.executable, "-m", "duosynth"]
FIT = ["fit", "real.csv", "--target", "is_fraud", "--out", "m.duosynth"]
HEAVY = {"numpy", "pandas", "pyarrow", "scipy", "sklearn", "lightgbm", "numba", "torch", "pydantic"}


@pytest.fixture
def real(cli):
    frame = mixed_table(400)
    frame.to_csv("real.csv", index=False)
    return frame


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.duosynth"
    Synthesizer(target="is_fraud", seed=0).fit(mixed_table(400)).save(path)
    return path


def imported_by(*arguments):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    return {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}


def test_help_imports_no_heavy_library():
    imported = imported_by("-m", "duosynth", "--help")
    assert "typer" in imported
    assert not imported & HEAVY


def test_help_asks_for_no_value_after_a_switch(cli):
    words = Text.from_ansi(cli("release", "--help").stdout).plain.split()
    after = [words[words.index(switch) + 1] for switch in ("--force", "--strict", "--help")]
    assert after == ["Replace", "Treat", "Show"]


def test_fit_then_sample_repeats_by_seed_and_says_that_it_is_unaudited(cli, real):
    assert cli(*FIT, "--seed", 1).returncode == 0
    runs = [cli("sample", "m.duosynth", "--out", f"{n}.csv", "--seed", n % 2) for n in range(3)]
    assert "unaudited" in runs[0].stderr
    assert "unaudited" not in runs[0].stdout
    assert Path("0.csv").read_bytes() == Path("2.csv").read_bytes() != Path("1.csv").read_bytes()
    rows = pd.read_csv("0.csv")
    assert rows.dtypes.equals(pd.read_csv("real.csv").dtypes)
    assert (len(rows), rows["is_fraud"].sum()) == (400, 60)


def test_flags_win_over_the_recipe_key_by_key(cli, real):
    Path("r.toml").write_text('target = "channel"\n[settings]\nrounds = 1\nleaf_rows = 30')
    assert cli(*FIT, "--recipe", "r.toml", "--set", "rounds=2").returncode == 0
    loaded = Synthesizer.load("m.duosynth")
    settings = loaded.details()["settings"]
    assert (settings["rounds"], settings["leaf_rows"]) == (2, 30)
    assert loaded.sample(10, rate=1)["is_fraud"].all()


@pytest.mark.parametrize(
    ("file", "text", "flags", "advice"),
    [
        ("real.csv", None, [], "real.csv"),
        ("real.csv", "", [], "empty"),
        ("real.csv", "a,is_fraud\n", [], "empty"),
        ("real.csv", "a,is_fraud\n" + "7,0\n" * 30, [], "one class"),
        ("real.csv", "a,a,is_fraud\n" + "7,8,0\n7,9,1\n" * 30, [], "'a'"),
        ("real.csv", "a,is_fraud\n" + "7,0\n" * 30 + "7,1\n", [], "--drop-tiny-classes"),
        ("x", "", ["--target", "is_fruad"], "Did you mean 'is_fraud'?"),
        ("x", "", ["--engine", "tree"], "Did you mean 'trees'?"),
        ("x", "", ["--set", "leaf_row=9"], "leaf_rows"),
        ("x", "", ["--set", "leaf_rows=few"], "leaf_rows"),
        ("x", "", ["--set", "leaf_rows"], "KEY=VALUE"),
        ("x", "", ["--seed", "-1"], "seed"),
        ("x", "", ["--recipe", "absent.toml"], "absent.toml"),
        ("r.toml", "taget = 'a'", ["--recipe", "r.toml"], "target"),
        ("r.toml", "target = ", ["--recipe", "r.toml"], "not valid TOML"),
        ("r.toml", "format_version = 2", ["--recipe", "r.toml"], "format_version"),
        ("m.duosynth", "mine", [], "--force"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(cli, real, file, text, flags, advice):
    Path(file).unlink() if text is None else Path(file).write_text(text)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run = cli(*FIT, *flags)
    assert (run.returncode, run.stdout, run.stderr.count("Error:")) == (2, "", 1)
    assert advice in run.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.fixture
def ctrl_c_heeded():
    """A background job ignores Ctrl-C or a hangup, and its children would inherit that."""
    stops = (signal.SIGINT, signal.SIGHUP)
    before = {stop: signal.signal(stop, signal.default_int_handler) for stop in stops}
    yield
    for stop, handler in before.items():
        signal.signal(stop, handler)


def is_writing(folder):
    with suppress(FileNotFoundError):  # the check of --out makes a scratch folder and removes it
        return any(path.stat().st_size for path in folder.glob(".*/*"))


@pytest.mark.usefixtures("ctrl_c_heeded")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_sample_leaves_the_earlier_file(model, tmp_path, stop):
    (tmp_path / "rows.csv").write_text("earlier")
    command = [*DUOSYNTH, "sample", model, "--out", "rows.csv", "--rows", "100000000", "--force"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        while run.poll() is None and not is_writing(tmp_path):
            time.sleep(0.02)
        run.send_signal(stop)
        assert "Traceback" not in run.communicate()[1]
    assert run.returncode == 130
    assert list(tmp_path.iterdir()) == [tmp_path / "rows.csv"]
    assert (tmp_path / "rows.csv").read_text() == "earlier"


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet", "rows.xlsx"])
def test_a_write_that_runs_out_of_room_leaves_nothing(cli, model, name):
    cli("sample", model, "--out", "warm.csv", "--rows", 1)
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        run = cli("sample", model, "--out", f"new/{name}", "--rows", 5_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert run.returncode == 2
    assert "Cannot write" in run.stderr
    assert list(Path().iterdir()) == [Path("warm.csv")]


def test_only_a_dp_model_is_said_to_be_shareable(cli, real):
    pytest.importorskip("opendp")
    real[["channel", "is_fraud"]].to_csv("real.csv", index=False)
    assert "as private as the table" in cli(*FIT, "--engine", "kde-shift").stdout
    private = ["--engine", "dp", "--set", "rounds=0", "--set", "epsilon=20", "--force"]
    assert "guarantee covers" in cli(*FIT, *private).stdout


def test_a_hangup_does_not_stop_a_command_under_nohup(model, tmp_path):
    command = ["nohup", *DUOSYNTH, "sample", model, "--out", "rows.csv", "--rows", "100000"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if "Sampling" in line)
        run.send_signal(signal.SIGHUP)
        run.communicate()
    assert run.returncode == 0


def test_sample_says_that_it_applies_no_filter(cli, model):
    for value in ("true", "false"):
        Path("r.toml").write_text(f"[filters]\ndrop_copies = {value}")
        run = cli("sample", model, "--recipe", "r.toml", "--out", f"{value}.csv")
        assert (run.returncode, "Ignored [filters]" in run.stderr) == (0, value == "true")


def test_a_release_that_nobody_reads_finishes_with_its_verdicts_code(real):
    real[["amount", "is_fraud"]].to_csv("real.csv", index=False)
    flags = "--target is_fraud --engine kde-shift --classifiers decision-tree --seed 0 --strict"
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed:
        command = [*DUOSYNTH, "release", "real.csv", "--out", "out", *flags.split()]
        assert subprocess.run(command, stdout=closed, stderr=closed).returncode == 3
    assert Path("out/private/manifest.json").is_file()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    ("command", "code"), [("inspect real.csv --json", 2), ("simulate --rows 100 --out s.csv", 0)]
)
def test_a_full_standard_output_fails_only_a_command_whose_product_it_is(real, command, code):
    with Path("/dev/full").open("w") as full:
        run = subprocess.run([*DUOSYNTH, *command.split()], stdout=full, stderr=subprocess.PIPE)
    assert (run.returncode, run.stderr.count(b"No space left")) == (code, 1)
    assert b"Traceback" not in run.stderr
