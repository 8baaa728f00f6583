import pytest
from helpers import mixed_table

from duosynth import release


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "secret-extract.csv"
    mixed_table(600)[["amount", "channel", "is_fraud"]].to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def released(source, tmp_path_factory):
    """One release for many tests: copy it before changing it."""
    out = tmp_path_factory.mktemp("release") / "out"
    return release(source, target="is_fraud", out=out, seed=918273645)
