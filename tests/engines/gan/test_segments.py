"""Small clusters among many continuous columns."""

import numpy as np
import pandas as pd
import pytest
import torch

from duosynth import Synthesizer
from duosynth.engines.gan.segments import Segments
from duosynth.tables.matrix import Field, Matrix

QUICK = {"epochs": 1, "min_steps": 1, "batch_size": 400, "lstm_size": 8, "device": "cpu"}
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def clustered(rows=2000, columns=6):
    """One row in fifty is far out in every column at once."""
    values = np.random.default_rng(0).normal(size=(rows, columns))
    values[::50] += 8
    return values


def cluster_share(engine, folder, **settings):
    frame = pd.DataFrame(clustered(), columns=list("abcdef"))
    model = Synthesizer(engine, settings=QUICK | settings, seed=0).fit(frame)
    model.save(folder / "model", force=True)
    made = Synthesizer.load(folder / "model").sample(4000, seed=1)
    return ((made > 4).sum(axis=1) >= 4).mean()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.parametrize("engine", ["tgan", "wtgan"])
def test_a_small_cluster_keeps_its_share(engine, device, tmp_path):
    assert cluster_share(engine, tmp_path, device=device) == pytest.approx(0.02, abs=0.008)
    assert cluster_share(engine, tmp_path, device=device, segments=1) < 0.004


def segments_of(values):
    fields = tuple(Field(name=str(index), nullable=True) for index in range(values.shape[1]))
    return Segments.find(Matrix(fields, values), 256, np.random.default_rng(0))


def test_no_segment_is_small_enough_to_single_out_a_row():
    values = clustered()
    values[:3], values[5::7, 0] = -1e300, np.nan
    found = segments_of(values)
    assert len(found) > 2
    assert found.sizes.min() >= 20
    assert found.sizes.sum() == len(values)


@pytest.mark.parametrize("values", [clustered(150), clustered(columns=5), clustered().round()])
def test_few_rows_or_few_continuous_columns_make_one_segment(values):
    assert len(segments_of(values)) == 1
