"""Durations that were saved as text are durations again."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from duosynth import DuosynthWarning, Synthesizer, read_table, write_table

WAITS = pd.DataFrame({"n": np.arange(300) % 7, "wait": pd.to_timedelta(range(5, 905, 3), "s")})
SAVERS = {
    "pandas.csv": lambda frame, path: frame.to_csv(path, index=False),
    "pandas.jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "own.csv": lambda frame, path: write_table(frame, path, force=True),
    "own.jsonl": lambda frame, path: write_table(frame, path, force=True),
}


@pytest.mark.parametrize("name", SAVERS)
@given(st.lists(st.integers(-(10**8), 10**8), max_size=8), st.sampled_from([10**9, 10**6, 1001]))
def test_any_duration_survives_a_file(name, tmp_path, written, counts, nanoseconds):
    waits = pd.to_timedelta([count * nanoseconds for count in [*counts, 1]], "ns")
    SAVERS[name](pd.DataFrame({"n": 1, "wait": waits}), tmp_path / name)
    frame = read_table(tmp_path / name)
    assert frame["wait"].tolist() == waits.tolist()
    again = tmp_path / f"again-{name}"
    written(frame, again.name)
    assert read_table(again)["wait"].tolist() == waits.tolist()


@pytest.mark.parametrize(
    ("name", "shape"), [("pandas.csv", r"0 days 00:\d\d:\d\d"), ("pandas.jsonl", r"P0DT0H\d+M\d+S")]
)
def test_a_saved_model_writes_real_durations_in_their_spelling(name, shape, tmp_path):
    SAVERS[name](WAITS, tmp_path / name)
    Synthesizer(seed=0).fit(tmp_path / name).save(tmp_path / "m.duosynth")
    Synthesizer.load(tmp_path / "m.duosynth").sample_to(tmp_path / "out.csv", seed=0)
    made = pd.read_csv(tmp_path / "out.csv")["wait"]
    assert made.str.fullmatch(shape).all()
    assert pd.to_timedelta(made).dt.total_seconds().mean() == pytest.approx(453, abs=50)


@pytest.mark.parametrize(("unit", "shape"), [("s", r"0 days 00:0\d:[0-5]\d"), ("D", r"\d+ days")])
def test_a_frames_text_comes_back_as_text_of_real_durations(unit, shape):
    real = pd.DataFrame({"wait": pd.to_timedelta(range(300), unit).astype("str")})
    made = Synthesizer(seed=0).fit(real).sample(300)["wait"]
    assert made.str.fullmatch(shape).all()
    assert pd.to_timedelta(made).max() < pd.Timedelta(300, unit)


def test_a_frames_few_terms_stay_labels():
    terms = ["30 days", "60 days", "90 days"]
    assert read_table(pd.DataFrame({"terms": terms}))["terms"].tolist() == terms


def test_a_files_many_whole_days_are_numbers(saved, written):
    text = "n,wait\n" + "".join(f"1,{days} days\n" for days in range(-5, 50))
    frame = read_table(saved(text))
    assert frame["wait"].tolist() == list(range(-5, 50))
    assert written(frame) == text


def test_whole_days_may_stand_among_finer_durations(saved, written):
    frame = read_table(saved("n,wait\n1,3 days\n2,0 days 00:00:01\n"))
    frame.loc[1, "wait"] += pd.Timedelta(milliseconds=5)
    assert written(frame) == "n,wait\n1,3 days 00:00:00.000\n2,0 days 00:00:01.005\n"


@pytest.mark.parametrize(
    ("odd", "notice"), [("open", "among its durations, 1 of"), ("P0DT0H8M3S", "no one format")]
)
def test_what_keeps_a_column_from_being_durations_is_pointed_out(odd, notice, saved):
    with pytest.warns(DuosynthWarning, match=notice):
        read_table(saved(WAITS.to_csv(index=False) + f"1,{odd}\n"))


def test_padded_durations_in_a_frame_are_pointed_out():
    with pytest.warns(DuosynthWarning, match="like durations"):
        read_table(WAITS.assign(wait=WAITS["wait"].astype("str") + " "))


def test_a_target_spelled_as_durations_keeps_its_labels(tmp_path):
    slots = pd.to_timedelta([15, 30] * 50, "min")
    pd.DataFrame({"amount": range(100), "slot": slots}).to_csv(tmp_path / "a.csv", index=False)
    made = Synthesizer(target="slot", seed=0).fit(tmp_path / "a.csv").sample()
    assert set(made["slot"]) == {"0 days 00:15:00", "0 days 00:30:00"}
