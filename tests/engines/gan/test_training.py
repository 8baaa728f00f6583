"""The training loop, through the public interface."""

import json
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import mixed_table

from duosynth import DuosynthError, DuosynthWarning, Synthesizer
from duosynth.core.archive import read_archive, write_archive
from duosynth.core.progress import showing
from duosynth.engines.base import FitContext
from duosynth.engines.registry import blueprint
from duosynth.tables.matrix import Field, Matrix

GANS = ("tgan", "wtgan", "ctgan")
FRAME = mixed_table(300)[["amount", "score", "channel"]]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def small(engine, purpose="quick", **settings):
    path = Path(__file__).parents[1] / "settings" / f"{engine}.json"
    return json.loads(path.read_text())[purpose] | {"device": "cpu"} | settings


def fit(engine="ctgan", frame=FRAME, seed=0, checkpoints=None, **settings):
    model = Synthesizer(engine, settings=small(engine, **settings), seed=seed)
    return model.fit(frame, checkpoints=checkpoints)


def log_of(model):
    return model.details()["generators"][0]


def file_of(model, folder):
    model.save(folder / "model")
    return (folder / "model").read_bytes()


def fit_matrix(score=None, **settings):
    """A bare engine on one column whose values are all different."""
    table = Matrix((Field(name="x"),), np.random.default_rng(0).normal(size=(400, 1)))
    engine = blueprint("ctgan", small("ctgan", **settings)).build(table.fields)
    return engine.fit(table, FitContext(seed=0, score=score)), table


class Killed(BaseException):
    pass


@contextmanager
def counting_steps(kill_after=None):
    steps = []

    @contextmanager
    def display(description, total):
        def advance(count):
            if description.startswith("Training"):
                steps.append(count)
                if sum(steps) == kill_after:
                    raise Killed

        yield advance

    with showing(display):
        yield steps


def test_progress_and_losses_cover_every_epoch():
    with counting_steps() as steps:
        log = log_of(fit(epochs=3))
    assert (log["stopped_by"], log["kept_epoch"], log["steps_per_epoch"]) == ("epochs", 3, 7)
    assert sum(steps) == 21
    assert len({(epoch["generator_loss"], epoch["critic_loss"]) for epoch in log["history"]}) == 3


@pytest.mark.parametrize(("engine", "watched"), [("tgan", "generator"), ("ctgan", "critic")])
def test_training_stops_at_the_first_epoch_within_the_loss_threshold(engine, watched):
    losses = [abs(epoch[f"{watched}_loss"]) for epoch in log_of(fit(engine, epochs=4))["history"]]
    log = log_of(fit(engine, epochs=50, loss_threshold=min(losses)))
    assert (log["stopped_by"], len(log["history"])) == ("loss_threshold", np.argmin(losses) + 1)


def test_a_time_limit_stops_within_an_epoch_and_leaves_a_usable_model(tmp_path):
    with pytest.warns(DuosynthWarning, match="time limit"), counting_steps() as steps:
        model = fit(epochs=1000, time_limit=1e-9, snapshots=[500])
    assert (log_of(model)["stopped_by"], sum(steps)) == ("time_limit", 1)
    model.save(tmp_path / "m")
    assert len(Synthesizer.load(tmp_path / "m").sample(10)) == 10


def test_training_leaves_the_callers_tiny_numbers_alone():
    fit_matrix()
    assert np.float32(1e-30) * np.float32(1e-10) > 0


def test_the_best_scoring_epoch_is_kept_and_validation_rows_are_not_trained_on():
    scores, seen = iter([1.0, 3.0, 2.0]), []

    def score(generated, validation):
        seen.append(validation.values)
        return next(scores)

    settings = {"epochs": 3, "min_steps": 250, "snapshots": [2, 3], "validation_share": 0.25}
    engine, table = fit_matrix(score, **settings)
    assert (engine.details()["kept_epoch"], engine.details()["validation_rows"]) == (2, 100)
    assert np.array_equal(engine.sample(50, 1), engine.at_epoch(2).sample(50, 1))
    assert not np.array_equal(engine.sample(50, 1), engine.at_epoch(3).sample(50, 1))

    held = np.isin(table.values, seen[0])
    altered = replace(table, values=np.where(held, 1e6, table.values))
    models = [
        blueprint("ctgan", small("ctgan", validation_share=0.25))
        .build(table.fields)
        .fit(rows, FitContext(seed=0, score=lambda *_: 0.0))
        for rows in (table, altered)
    ]
    assert np.array_equal(*(model.sample(50, 1) for model in models))


def test_a_class_too_small_to_choose_an_epoch_trains_on_every_row():
    log = log_of(fit(epochs=2, validation_share=0.3))
    assert (log["validation_rows"], log["steps_per_epoch"], log["kept_epoch"]) == (0, 7, 2)


def test_a_snapshot_is_the_model_that_stopping_there_would_give():
    engine, _ = fit_matrix(epochs=4, snapshots=[2])
    restored = type(engine)(engine.outer_fields, engine.settings).restore(engine.state())
    assert np.array_equal(restored.at_epoch(2).sample(50, 1), fit_matrix(epochs=2)[0].sample(50, 1))
    with pytest.raises(DuosynthError, match="snapshots"):
        engine.at_epoch(3)


@pytest.mark.parametrize("engine", GANS)
def test_a_killed_run_resumes_to_the_same_bytes(engine, tmp_path):
    settings = {"epochs": 3, "snapshots": [1], "validation_share": 0.4}
    whole = fit(engine, **settings)
    per_epoch = log_of(whole)["steps_per_epoch"]
    with pytest.raises(Killed), counting_steps(kill_after=per_epoch + 2):
        fit(engine, checkpoints=tmp_path, **settings)
    with pytest.warns(DuosynthWarning, match="after epoch 1"), counting_steps() as steps:
        resumed = fit(engine, checkpoints=tmp_path, **settings)
    assert steps.count(1) == 2 * per_epoch
    assert file_of(resumed, tmp_path) == file_of(whole, tmp_path)


def test_a_finished_run_can_be_extended_but_not_shortened(tmp_path):
    fit(epochs=2, validation_share=0.4, checkpoints=tmp_path)
    extended = fit(epochs=3, validation_share=0.4, checkpoints=tmp_path)
    assert file_of(extended, tmp_path) == file_of(fit(epochs=3, validation_share=0.4), tmp_path)
    with pytest.raises(DuosynthError, match="past the 2 asked for"):
        fit(epochs=2, validation_share=0.4, checkpoints=tmp_path)


@pytest.mark.parametrize("change", [{"seed": 1}, {"dropout": 0.3}, {"frame": FRAME.iloc[1:]}])
def test_another_runs_checkpoint_is_neither_used_nor_lost(change, tmp_path):
    fit(checkpoints=tmp_path)
    with pytest.warns(DuosynthWarning, match="starts from the beginning"):
        other = fit(checkpoints=tmp_path, **change)
    assert file_of(other, tmp_path) == file_of(fit(**change), tmp_path)
    assert len(list(tmp_path.glob("*.checkpoint"))) == 2


def test_a_checkpoint_is_not_resumed_once_the_rows_have_owners(tmp_path):
    who, other = np.random.default_rng(0).integers(0, 100, (2, 600))
    frame = pd.DataFrame({"customer_id": who, "x": np.where(who < 15, 40, other)})

    def fit_with(keys):
        model = Synthesizer("ctgan", settings=small("ctgan"), seed=0)
        model.fit(frame.assign(customer_id=keys), checkpoints=tmp_path)

    fit_with(np.arange(600))
    with pytest.warns(DuosynthWarning, match="starts from the beginning"):
        fit_with(who)


def test_a_damaged_checkpoint_is_refused(tmp_path):
    fit(checkpoints=tmp_path)
    (path,) = tmp_path.glob("*.checkpoint")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(DuosynthError, match="Delete it"):
        fit(checkpoints=tmp_path)


@pytest.mark.parametrize("engine", GANS)
def test_a_diverged_run_is_an_error(engine):
    with pytest.raises(DuosynthError, match=r"diverged.*Lower learning_rate"):
        fit(engine, learning_rate=1, critic_learning_rate=1, min_steps=40)


@pytest.mark.parametrize("engine", GANS)
def test_a_class_smaller_than_a_batch_learns_how_its_columns_go_together(engine):
    rng = np.random.default_rng(0)
    online = rng.random(50) < 0.5
    frame = pd.DataFrame({"online": online, "amount": rng.normal(np.where(online, 100, 20), 3)})
    rates = {"learning_rate": 0.004, "critic_learning_rate": 0.004}
    steps = {"epochs": 1, "min_steps": 200, "batch_size": 200}
    rows = fit(engine, frame, purpose="learns", modes=2, **rates, **steps).sample(1000)
    # So early in training the shares still swing widely, but neither kind may be lost.
    assert 0.03 < rows["online"].mean() < 0.97
    assert (rows["online"] == (rows["amount"] > 60)).mean() > 0.8


@pytest.mark.parametrize("columns", [["amount"], ["channel"]])
@pytest.mark.parametrize("engine", GANS)
def test_a_table_of_one_kind_of_column(engine, columns):
    assert fit(engine, FRAME[columns]).sample(200)[columns[0]].nunique() > 1


@pytest.mark.parametrize("engine", ["tgan", "wtgan"])
def test_the_papers_plain_softmax_outputs_still_train(engine):
    plain, default = (fit(engine, plain=plain).sample(100) for plain in (True, False))
    assert plain["amount"].notna().all()
    assert not plain.equals(default)


def test_pytorchs_global_state_neither_matters_nor_changes(tmp_path):
    original, files = torch.get_num_threads(), set()
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            random_state = torch.manual_seed(threads).get_state()
            model = fit(batch_size=500, generator_layers=[256], critic_layers=[256], min_steps=2)
            files.add((file_of(model, tmp_path), model.sample(300).to_csv()))
            assert torch.get_num_threads() == threads
            assert torch.equal(torch.get_rng_state(), random_state)
    finally:
        torch.set_num_threads(original)
    assert len(files) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epochs": 0}, "epochs"),
        ({"batch_size": 10**9}, "batch_size"),
        ({"critic_layers": []}, "critic_layers"),
        ({"epochs": 5, "snapshots": [6]}, "Raise `epochs`"),
        ({"generator_layers": [2048] * 8}, "narrower layers"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(DuosynthError, match=message):
        fit(**settings)


def test_a_file_whose_settings_do_not_match_its_weights_is_refused(tmp_path):
    fit().save(tmp_path / "m")
    state = read_archive(tmp_path / "m")
    state.data["settings"]["generator_layers"] = [2048] * 8
    write_archive(state, tmp_path / "m")
    with pytest.raises(DuosynthError, match="wrong type or shape"):
        Synthesizer.load(tmp_path / "m")


@pytest.mark.parametrize("engine", [*GANS, "duo-gan", "dw-gan"])
def test_without_pytorch_the_extra_is_named(engine, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(DuosynthError, match=r"pip install .*\[gan\]"):
        Synthesizer(engine)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_asking_for_a_missing_gpu_names_the_fix():
    with pytest.raises(DuosynthError, match="device=auto"):
        fit(device="cuda")


@needs_cuda
@pytest.mark.parametrize("engine", GANS)
def test_cuda_is_used_where_present_and_resumes(engine, tmp_path):
    fit(engine, device="auto", epochs=2, checkpoints=tmp_path)
    resumed = fit(engine, device="auto", epochs=4, checkpoints=tmp_path)
    whole = fit(engine, device="auto", epochs=4)
    assert log_of(resumed)["device"] == "cuda"
    assert log_of(resumed)["history"][-1] == pytest.approx(log_of(whole)["history"][-1], rel=1e-3)
    resumed.save(tmp_path / "m")
    assert Synthesizer.load(tmp_path / "m").sample(50, seed=1).equals(resumed.sample(50, seed=1))
