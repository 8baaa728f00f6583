"""The guarantee itself: its arithmetic, its reach, and an audit that tries to break it."""

import math
import zipfile
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table
from opendp import measurements, mod
from scipy import optimize, stats

from duosynth import Synthesizer
from duosynth.engines.dp import noise
from duosynth.engines.dp.accountant import Accountant
from duosynth.engines.dp.vault import CodedVault, Vault


def fit(data, epsilon, rounds=0, **options):
    settings = {"epsilon": epsilon, "rounds": rounds}
    return Synthesizer("dp", settings=settings, seed=0, **options).fit(data)


def contents(model, path):
    model.save(path)
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def epsilon_of(rho, delta):
    """Canonne, Kamath and Steinke (2020), corollary 13, solved for ε."""

    def bound(order):
        return order * rho + math.log1p(-1 / order) - math.log(delta * order) / (order - 1)

    return optimize.minimize_scalar(bound, bounds=(1.001, 5000), method="bounded").fun


def chance_of_passing(scale, threshold):
    """For a key with a count of 1, under discrete Gaussian noise."""
    support = np.arange(-math.ceil(15 * scale), math.ceil(15 * scale) + threshold)
    weights = np.exp(-(support**2) / (2 * scale**2))
    return weights[1 + support >= threshold].sum() / weights.sum()


@pytest.fixture
def noise_drawn(monkeypatch):
    """The scale, threshold and classes of every draw, seen at OpenDP and not in the books."""
    made, drawn, labels = {}, [], []

    def watch(name, scale_at):
        make = getattr(measurements, name)

        def watched(*arguments):
            measurement = make(*arguments)
            made[id(measurement)] = (measurement, *arguments[scale_at:], None)[:3]
            return measurement

        monkeypatch.setattr(measurements, name, watched)

    def invoke(measurement, exact, real=mod.Measurement.__call__):
        drawn.append((*made[id(measurement)][1:], labels.pop()))
        return real(measurement, exact)

    def run(self, purpose, mechanism, exact, of=(None,), real=Accountant.run):
        labels.append(of)
        return real(self, purpose, mechanism, exact, of)

    for name, scale_at in (("gaussian", 2), ("gaussian_threshold", 2), ("noisy_max", 3)):
        watch(f"make_{name}", scale_at)
    for cached in (noise.gaussian, noise.thresholded, noise.noisy_max):
        cached.cache_clear()
    monkeypatch.setattr(mod.Measurement, "__call__", invoke)
    monkeypatch.setattr(Accountant, "run", run)
    return drawn


@pytest.mark.parametrize(("epsilon", "rounds"), [(0.5, 0), (4, 1)])
def test_the_noise_drawn_adds_up_to_the_claim(noise_drawn, epsilon, rounds):
    table = mixed_table(4000)[["age", "score", "channel", "is_fraud"]]
    guarantee = fit(table, epsilon, rounds, target="is_fraud")._model.description.guarantee
    rho = defaultdict(float)
    for scale, _, labels in noise_drawn:
        for label in labels:
            rho[label] += 1 / (2 * scale**2)
    thresholds = sum(chance_of_passing(s, t) for s, t, _ in noise_drawn if t is not None)
    assert 0 < thresholds <= guarantee.delta / 2
    for label in (0, 1):
        spent = epsilon_of(rho[None] + rho[label], guarantee.delta / 2)
        assert 0.999 * epsilon < spent <= epsilon
    assert sum(item.rho for item in guarantee.spending) == pytest.approx(rho[None] + rho[0], 1e-4)
    assert (guarantee.epsilon, guarantee.delta) == (epsilon, 1e-6)


def as_text_file(frame, path, **options):
    frame.to_csv(path, index=False, **options)
    return path


def test_the_model_file_depends_on_the_rows_only_through_the_noisy_answers(monkeypatch, tmp_path):
    """Given the same answers, a quite different table with the same header gives the same bytes."""
    first = mixed_table(3000).assign(
        at=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(3000), "h"),
        email=[f"person{i}@example.com" for i in range(3000)],
    )
    second = mixed_table(70, seed=1, rate=0.9).assign(
        age=[np.nan, 1.5] + [900] * 68,
        channel="zeppelin",
        verified=[None] + [True] * 69,
        is_fraud=[None] + [7] * 69,
        at=pd.Timestamp("1999-12-31"),
        email="nobody",
    )
    tape = []

    def through(query, hear):
        def patched(*arguments):
            if query.__name__ != "contest":
                return hear(lambda: query(*arguments))
            pick = query(*arguments)
            return lambda *choice: hear(lambda: pick(*choice))

        return patched

    def record(ask):
        tape.append(ask())
        return tape[-1].copy() if isinstance(tape[-1], dict) else tape[-1]

    def replay(ask):
        ask()  # so that it is charged
        return tape.pop(0)

    files = []
    for hear, path in (
        (record, as_text_file(first, tmp_path / "a.csv")),
        (replay, as_text_file(second, tmp_path / "b.csv", date_format="%d/%m/%Y", na_rep="NA")),
    ):
        with monkeypatch.context() as patch:
            for vault, names in (
                (Vault, ["count", "histogram", "distinct", "frequent"]),
                (CodedVault, ["marginal", "contest"]),
            ):
                for name in names:
                    patch.setattr(vault, name, through(getattr(vault, name), hear))
            files.append(contents(fit(path, 3, 1, target="is_fraud"), tmp_path / "m"))
    assert not tape
    assert files[0] == files[1]


def test_the_seed_does_not_fix_the_noise(table, tmp_path):
    first, second = (contents(fit(table, 1), tmp_path / "m") for _ in range(2))
    assert first != second


@pytest.mark.parametrize("epsilon", [1, 100])
def test_one_persons_category_extreme_precision_gap_and_class_never_show(epsilon, tmp_path):
    frame = mixed_table(4000, rate=0.3)[["age", "amount", "channel", "is_fraud"]].astype(object)
    frame.loc[0] = None, 98765.4321, "zeppelin", 0
    frame.loc[1] = -4000, 12.0, None, 7
    model = fit(as_text_file(frame, tmp_path / "t.csv"), epsilon, target="is_fraud")
    rows = model.sample(20_000)
    assert set(rows["channel"]) <= {"online", "store", "atm"}
    assert set(rows["is_fraud"]) == {0, 1}
    assert rows["age"].dropna().between(0, 256).all()
    assert rows["amount"].max() < 5000
    if epsilon == 100:  # with more noise, a gap or a decimal may be imagined, though rarely
        assert rows["age"].dtype == "int64"
        assert rows["amount"].round(2).equals(rows["amount"])
    stored = b"".join(contents(model, tmp_path / "m").values())
    assert not any(secret in stored for secret in (b"zeppelin", b"98765.4", b"-4000"))


def audited_epsilon(without, with_canary, statistic, trials=40, delta=1e-6, **options):
    """A lower bound on ε, at 99.9% confidence, from how well fits tell two tables apart."""

    def observe(table, fits):
        return np.array([statistic(fit(table, 1, **options)) for _ in range(fits)])

    cut = (observe(without, 8).mean() + observe(with_canary, 8).mean()) / 2
    false_alarms = int((observe(without, trials) > cut).sum())
    caught = int((observe(with_canary, trials) > cut).sum())
    least_caught = stats.binomtest(caught, trials).proportion_ci(0.999).low
    most_false = stats.binomtest(false_alarms, trials).proportion_ci(0.999).high
    return math.log(max(least_caught - delta, 1e-9) / most_false)


def rare_category():
    """The whole budget goes to one histogram, in which the canary is alone in its cell."""
    without = pd.DataFrame({"town": ["Ayr"] * 40})
    recipe = {"columns": {"town": {"categories": ["Ayr", "Bath"], "missing": False}}}
    return (
        without,
        pd.DataFrame({"town": ["Ayr"] * 40 + ["Bath"]}),
        lambda model: (model.sample(1000)["town"] == "Bath").mean(),
        {"recipe": recipe},
    )


def nothing_declared():
    """The canary is one more fraud, and the attack counts the frauds in the default sample."""
    table = pd.DataFrame({"town": ["Ayr", "Bath"] * 400, "fraud": ["no"] * 500 + ["yes"] * 300})
    return table[:-1], table, lambda m: (m.sample()["fraud"] == "yes").sum(), {"target": "fraud"}


@pytest.mark.parametrize("scenario", [rare_category, nothing_declared])
def test_an_audit_stays_under_the_claim_and_goes_over_it_without_the_noise(scenario, monkeypatch):
    *attack, options = scenario()
    assert audited_epsilon(*attack, **options) < 1

    gaussian, thresholded = noise.gaussian, noise.thresholded
    monkeypatch.setattr(noise, "gaussian", lambda rho: replace(gaussian(rho), release=list))
    monkeypatch.setattr(noise, "thresholded", lambda *a: replace(thresholded(*a), release=dict))
    assert audited_epsilon(*attack, **options) > 1
