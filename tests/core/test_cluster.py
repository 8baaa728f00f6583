"""A real scheduler and two worker processes, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import mixed_table

from duosynth import Synthesizer

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    off = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    off["scheduler_kwargs"]["dashboard"] = False
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **off) as up:
        yield up


def tasks_done(cluster):
    return cluster.scheduler.n_tasks


def busy_worker(cluster):
    workers = list(cluster.scheduler.workers.values())
    return next((worker for worker in workers if len(worker.processing) > 1), None)


def fit_and_sample(folder, **options):
    model = Synthesizer(target="is_fraud", seed=0, **options).fit(mixed_table(3000))
    model.save(folder / "m.duosynth")
    model.sample_to(folder / "rows.csv", 50_000)
    return [(folder / name).read_bytes() for name in ("m.duosynth", "rows.csv")]


def test_the_bytes_are_a_local_runs_even_if_a_worker_is_killed_midway(cluster, tmp_path):
    local = fit_and_sample(tmp_path / "local")
    with ThreadPoolExecutor(1) as pool:
        remote = pool.submit(fit_and_sample, tmp_path / "remote", cluster=cluster.scheduler_address)
        while not remote.done() and not (
            tasks_done(cluster) > 6 and (victim := busy_worker(cluster))
        ):
            time.sleep(0.002)
        assert not remote.done(), remote.result()
        os.kill(victim.pid, signal.SIGKILL)
        assert remote.result() == local
    assert victim.address not in cluster.scheduler.workers


def test_sampling_and_tuning_take_the_flag(cluster, cli):
    mixed_table(900)[["amount", "channel", "is_fraud"]].to_csv("real.csv", index=False)
    model = ["real.csv", "--target", "is_fraud", "--engine", "kde-shift", "--seed", 0]
    assert cli("fit", *model, "--out", "m").returncode == 0
    found = []
    for name, flags in (("local", []), ("remote", ["--cluster", cluster.scheduler_address])):
        counts = [tasks_done(cluster)]
        for job in (
            ["sample", "m", "--rows", 40_000, "--seed", 0, "--out", f"{name}.csv"],
            ["tune", *model, "--trials", 2, "--out", name],
        ):
            assert cli(*job, *flags).returncode == 0
            counts.append(tasks_done(cluster))
        assert len(set(counts)) == (3 if flags else 1)
        trials = json.loads(Path(name, "report.json").read_text())["search"]["trials"]
        found.append((Path(f"{name}.csv").read_bytes(), [t | {"seconds": 0} for t in trials]))
    assert found[0] == found[1]


def test_an_address_with_no_scheduler_gets_advice(cli, monkeypatch):
    monkeypatch.setattr("duosynth.core.cluster._CONNECT_SECONDS", 0.2)
    mixed_table(100).to_csv("real.csv", index=False)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        run = cli("fit", "real.csv", "--out", "m", "--cluster", address)
    assert run.returncode == 2
    assert "dask scheduler" in run.stderr


def test_losing_the_last_worker_gets_a_notice_and_the_scheduler_one_message(tmp_path):
    Synthesizer("kde-shift", target="is_fraud").fit(mixed_table(200)).save(tmp_path / "m")
    off = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    off["scheduler_kwargs"]["dashboard"] = False
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", **off) as up:
        job = f"-m duosynth sample m --rows 100000000 --out r.csv --cluster {up.scheduler_address}"
        run = subprocess.Popen(
            [sys.executable, *job.split()], cwd=tmp_path, stderr=subprocess.PIPE, text=True
        )
        while run.poll() is None and tasks_done(up) < 3:
            time.sleep(0.02)
        up.scale(0)
        next(line for line in run.stderr if "no workers" in line)
    (message,) = run.communicate()[1].splitlines()
    assert (run.returncode, "scheduler went away" in message) == (2, True)
