import pytest

from duosynth import DuosynthWarning
from duosynth.core.compiling import compiled


def test_code_that_cannot_be_cached_still_runs():
    """Numba has no place for a function without a file, as for one in a read-only folder."""
    with pytest.warns(DuosynthWarning, match="NUMBA_CACHE_DIR"):
        doubled = compiled()(eval("lambda x: 2 * x"))
    assert doubled(21) == 42
