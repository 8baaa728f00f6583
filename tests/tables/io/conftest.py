import warnings

import pytest

from duosynth import DuosynthWarning, read_table, write_table


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes as a file, exactly."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def written(tmp_path):
    """The text that `write_table` makes of a frame."""

    def write(frame, name="out.csv"):
        write_table(frame, tmp_path / name, force=True)
        return (tmp_path / name).read_bytes().decode()

    return write


@pytest.fixture
def read_quietly():
    """`read_table`, failing if it gives a notice."""

    def read(source, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("error", DuosynthWarning)
            return read_table(source, **options)

    return read
