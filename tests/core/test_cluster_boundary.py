"""What goes to a worker and what comes back. One worker of two threads, on loopback."""

import sys

import pytest
from helpers import mixed_table

from duosynth import DuosynthWarning, Synthesizer, compare

distributed = pytest.importorskip("distributed")

TINY_GAN = {"epochs": 2, "batch_size": 50, "min_steps": 1, "modes": 2}


@pytest.fixture(scope="module")
def address():
    off = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    off["scheduler_kwargs"]["dashboard"] = False
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", **off) as up:
        yield up.scheduler_address


def small():
    return mixed_table(400, rate=0.25)[["amount", "channel", "is_fraud"]]


def gan(address, **settings):
    pytest.importorskip("torch")
    return Synthesizer("ctgan", target="is_fraud", settings=TINY_GAN | settings, cluster=address)


def test_each_notice_of_overlapping_tasks_reaches_the_client_once(address):
    with pytest.warns(DuosynthWarning) as caught:
        gan(address, time_limit=1e-9).fit(small())
    notices = [str(notice.message) for notice in caught if "time limit" in str(notice.message)]
    assert [notice.split()[1] for notice in notices] == ["class-0", "class-1"]


def test_no_worker_writes_a_checkpoint(address, tmp_path):
    with pytest.warns(DuosynthWarning, match="Ignored --checkpoints"):
        assert len(gan(address).fit(small(), checkpoints=tmp_path).sample(5)) == 5
    assert not any(tmp_path.iterdir())


def test_a_comparison_fits_dp_on_the_client(address, tmp_path):
    pytest.importorskip("opendp")
    engines = ["kde-shift", "dp:rounds=0:epsilon=20"]
    recipe = {"target": "is_fraud", "audit": {"classifiers": "decision-tree", "attack_rows": 100}}
    table = compare(small(), engines=engines, recipe=recipe, cluster=address, out=tmp_path).table()
    assert table["f1"].notna().all()
    with distributed.Client(address, set_as_default=False) as client:
        loaded = client.run(lambda: "duosynth.synthesizer.private.learning" in sys.modules)
    assert list(loaded.values()) == [False]
