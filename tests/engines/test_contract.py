"""What every engine must do. A registered engine is picked up here by name."""

import json
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from duosynth import DuosynthError, Synthesizer
from duosynth.core.archive import read_archive, write_archive
from duosynth.engines.registry import ENGINES, blueprint

pytestmark = pytest.mark.parametrize("engine", ENGINES)


def settings_for(engine, purpose="quick"):
    """From settings/ENGINE.json: "quick" for checks of form, "learns" for checks of quality."""
    path = Path(__file__).with_name("settings") / f"{engine}.json"
    return json.loads(path.read_text())[purpose] if path.exists() else {}


def is_private(engine):
    return blueprint(engine, settings_for(engine)).engine_type.traits.private


def fit(engine, frame, purpose="quick", **options):
    options = {"target": "is_fraud", "seed": 0} | options
    return Synthesizer(engine, settings=settings_for(engine, purpose), **options).fit(frame)


@cache
def fitted(engine):
    return fit(engine, mixed_table(), "learns")


def test_rows_have_the_tables_columns_types_and_values(engine, table):
    rows = fitted(engine).sample(600)
    assert rows.dtypes.to_dict() == table.dtypes.to_dict()
    assert list(rows) == list(table)
    assert set(rows["channel"]) <= set(table["channel"])
    assert rows.drop(columns="score").notna().all().all()
    assert 0.05 < rows["score"].isna().mean() < 0.4


def test_row_and_class_counts_are_exact(engine, table):
    assert fitted(engine).sample(333, rate=0.4)["is_fraud"].value_counts()[1] == 133
    assert len(fitted(engine).sample(1)) == 1
    if not is_private(engine):
        counts = fitted(engine).sample()["is_fraud"].value_counts()
        assert counts.equals(table["is_fraud"].value_counts())


def test_rows_train_a_model_that_works_on_real_rows(engine):
    def features(frame):
        return np.c_[np.log(frame["amount"].clip(lower=1)), frame["channel"] == "online"]

    rows, real = fitted(engine).sample(2000, seed=1), mixed_table(seed=1)
    model = LogisticRegression().fit(features(rows), rows["is_fraud"])
    assert roc_auc_score(real["is_fraud"], model.decision_function(features(real))) > 0.9


def test_a_saved_model_samples_the_same_rows(engine, tmp_path):
    fitted(engine).save(tmp_path / "m.duosynth")
    loaded = Synthesizer.load(tmp_path / "m.duosynth")
    pd.testing.assert_frame_equal(loaded.sample(200, seed=3), fitted(engine).sample(200, seed=3))
    assert not loaded.sample(200, seed=4).equals(loaded.sample(200, seed=3))
    assert json.dumps(loaded.details()) == json.dumps(fitted(engine).details())
    with zipfile.ZipFile(tmp_path / "m.duosynth") as archive:
        assert {Path(name).suffix for name in archive.namelist()} <= {".json", ".bin"}


def test_a_seed_gives_the_same_bytes_on_any_number_of_threads(engine, tmp_path, monkeypatch):
    if is_private(engine):
        pytest.skip("private noise never comes from the seed")
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("DUOSYNTH_THREADS", threads)
        model = fit(engine, mixed_table(500))
        model.save(tmp_path / threads)
        results.append(((tmp_path / threads).read_bytes(), model.sample(300).to_csv()))
    assert results[0] == results[1]


def test_altered_arrays_are_refused_or_harmless(engine, tmp_path):
    """Alterations with valid checksums, which only the engine's own checks can catch."""
    path, rng, refused = tmp_path / "m.duosynth", np.random.default_rng(0), 0
    for attempt in range(24):
        fitted(engine).save(path)
        state = read_archive(path)
        slots = list(array_slots(state.parts["engine"]))
        arrays, name = slots[rng.integers(len(slots))]
        if attempt % 2:
            arrays[name] = arrays[name].ravel()[:-1]
        else:
            wild = np.nan if arrays[name].dtype.kind == "f" else 2**31 - 1
            arrays[name].flat[rng.integers(arrays[name].size)] = np.array(wild).astype(
                arrays[name].dtype
            )
        write_archive(state, path)
        try:
            assert len(Synthesizer.load(path).sample(20)) == 20
        except DuosynthError:
            refused += 1
    assert refused >= 12


def array_slots(state):
    yield from ((state.arrays, name) for name, array in state.arrays.items() if array.size)
    for part in state.parts.values():
        yield from array_slots(part)


def test_one_persons_values_reach_neither_rows_nor_file(engine, tmp_path):
    frame = mixed_table(600)
    frame.loc[0, ["channel", "amount"]] = "zeppelin", 98765.43
    model = fit(engine, frame)
    rows = model.sample(3000)
    assert "zeppelin" not in set(rows["channel"])
    assert rows["amount"].max() < 50_000
    model.save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        contents = b"".join(archive.read(name) for name in archive.namelist())
    for secret in (b"zeppelin", b"98765.43", np.float64(98765.43).tobytes()):
        assert secret not in contents


def test_no_target(engine):
    frame = mixed_table(400)
    rows = fit(engine, frame, target=None).sample(150)
    assert rows.shape == (150, frame.shape[1])


def test_many_classes_and_a_small_one(engine):
    frame = mixed_table(600)[["amount", "channel"]]
    frame["kind"] = np.repeat(["a", "b", "c"], [360, 200, 40])
    counts = fit(engine, frame, target="kind").sample(1000, rate=0.2)["kind"].value_counts()
    assert (counts.sum(), counts["c"], set(counts.index)) == (1000, 200, {"a", "b", "c"})


def test_single_fits_one_generator(engine):
    model = fit(engine, mixed_table(400, rate=0.4), single=True)
    assert len(model.details()["generators"]) == 1
    assert 0 < len(model.sample(100)) <= 100


def test_a_column_that_is_constant_or_empty_within_a_class(engine):
    frame = mixed_table(600, rate=0.4)[["amount", "score", "is_fraud"]]
    frame.loc[frame["is_fraud"] == 1, ["amount", "score"]] = 25.0, np.nan
    frauds = fit(engine, frame).sample(200, rate=1)
    assert frauds["amount"].notna().all()
    assert frauds["score"].isna().mean() > 0.5


def test_settings_are_checked_and_searchable(engine):
    kind = blueprint(engine, settings_for(engine)).engine_type
    assert kind.search_space or kind.traits.private  # a search would void the guarantee
    assert set(kind.search_space) <= set(kind.settings_type.model_fields)
    with pytest.raises(DuosynthError, match="no_such_setting"):
        Synthesizer(engine, settings={"no_such_setting": 1})
