"""Dates that cannot be read are pointed out, and nothing else is taken for them."""

import pandas as pd
import pytest

from duosynth import DuosynthWarning, read_table

MOMENTS = pd.date_range("2024-01-13 05:44:34", periods=40, freq="173h", tz="America/New_York")
UNREAD = [
    "%Y-%m-%d %H:%M:%S %Z",
    "%m/%d/%y %I:%M %p %Z",
    "%a, %d %b %Y %H:%M:%S %Z",
    "%a %b %d %H:%M:%S UTC %Y",
    "%a %b %d %Y %H:%M:%S GMT%z (Eastern Standard Time)",
    "%A, %B %d, %Y",
    "%B %dth, %Y at %I:%M %p",
    "%b %d %H:%M:%S",
    "%b  %d %Y  %I:%M%p",
    "%d-%b-%y %I.%M.%S.%f %p AMERICA/NEW_YORK",
    "%Y-%m-%d %H:%M:%S.%f %z %Z",
    "%Y-%m-%dT%H:%M:%S%z[America/New_York]",
    "%Y%m%dT%H%M%SZ",
    "%Y-%m-%d-05:00",
    "[%d/%b/%Y:%H:%M:%S %z]",
    "%H:%M %d.%m.%Y",
    "%d. März %Y",
    "%Y年%m月%d日",
    "%d/%m/%Y à %H:%M",
    "%Y%m%d%H%M%S.000[-5:EST]",
    "%Hh%M",
]
NO_DATES = [
    "Paid on %Y-%m-%d",
    "%Y-%m-%d %H:%M:%S login failed",
    "%d %b %Y REFUND",
    "INV-%Y-%m-%d",
    "%Y-%m-%d-%H%M",
    "%Y%m%d-%H%M%S",
    "%Y-%m-%d-A%H",
    "%dMAR%yX",
    "1.%m.%d",
    "5.%m.%d-%H.%M.%S",
    "10.%m.%d.%H",
    "10.%m.%d.%H:80%y",
    "%Y.%m.%d-rc1",
    "%d Market Street",
    "%d-%M-%S",
]


@pytest.fixture(params=["file", "frame"])
def table(request, saved):
    def of(cells):
        frame = pd.DataFrame({"n": 1, "x": cells})
        return frame if request.param == "frame" else saved(frame.to_csv(index=False))

    return of


@pytest.mark.parametrize("shape", UNREAD)
def test_dates_in_a_spelling_that_is_not_read_are_pointed_out(shape, table, read_quietly):
    cells = MOMENTS.strftime(shape).tolist()
    with pytest.warns(DuosynthWarning, match="'x'.*like dates, but no one format"):
        assert read_table(table(cells))["x"].tolist() == cells
    assert read_quietly(table(cells), text=["x"])["x"].tolist() == cells


@pytest.mark.parametrize("shape", NO_DATES)
def test_codes_versions_and_sentences_raise_no_alarm(shape, table, read_quietly):
    cells = [cell.replace(".0", ".") for cell in MOMENTS.strftime(shape)]
    assert read_quietly(table(cells))["x"].tolist() == cells


def test_words_in_a_frames_first_row_are_pointed_out_but_not_refused():
    days = ["unknown", *MOMENTS.strftime("%Y-%m-%d")]
    with pytest.warns(DuosynthWarning, match="among its dates, 1 of"):
        assert read_table(pd.DataFrame({"opened": days, "closed": days}))["opened"].tolist() == days
