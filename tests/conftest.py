import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import mixed_table
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

# Child processes test this tree's code too, and share the cores with the other test workers.
os.environ["PYTHONPATH"] = str(Path(__file__).parents[1] / "src")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_collection_finish():
    """The libraries' objects never become garbage, and searching them again and again is slow."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def table():
    """Shared between tests: copy it before changing it."""
    return mixed_table()


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run the command line inside this process, in a scratch folder."""
    from duosynth.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["duosynth", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(arguments, stop.value.code, *capsys.readouterr())

    return run
