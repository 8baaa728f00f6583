"""The adaptive loop, after AIM (McKenna et al., 2022): select, measure, refit.

Each class has its own measurements and its own model. The classes share the choice of marginals,
and the largest lends its dependencies to the others wherever their own counts are too noisy.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from duosynth.core.progress import progress
from duosynth.engines.dp.axes import Axis, model_groups
from duosynth.engines.dp.denoise import combine, margin_of, nearest_counts, rake, shrink
from duosynth.engines.dp.engine import DpEngine, Marginal
from duosynth.engines.dp.network import Network, Step
from duosynth.engines.dp.noise import sigma_for
from duosynth.engines.dp.one_way import OneWays, measure_one_ways
from duosynth.engines.dp.selection import MAX_MODEL_CELLS, candidates, select
from duosynth.engines.dp.vault import Clique, CodedVault, Noisy, tabulate
from duosynth.tables.matrix import Codes, Floats

SELECTING, MEASURING = "choosing combinations", "combinations of columns"
_ONE_WAY_SHARE = 0.6
_SELECTION_SHARE = 0.1
_MOST_CLIQUES = 72
_MOST_GROUPS = 20
_TRIAL_ROWS = 30_000
# Sums of rounded costs must not overshoot, so a hair of the budget is left unspent.
_NEARLY_ALL = 1 - 1e-6


@dataclass
class ClassModel:
    """One class's model. It is computed from noisy answers alone."""

    one_ways: OneWays
    measured: dict[Clique, Noisy] = field(default_factory=dict)
    expected: dict[Clique, Floats] = field(default_factory=dict)
    """What the model predicted for each clique before it was first measured."""
    potentials: dict[Clique, Floats] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)

    def margin(self, index: int, groups: dict[int, Codes]) -> Noisy:
        """One field's counts by group, from every measurement that includes it."""
        best, sizes = self.one_ways.grouped(index, groups[index]), _sizes(groups)
        for clique, measured in self.measured.items():
            if index in clique:
                cells = measured.counts.reshape([sizes[f] for f in clique])
                sigma = measured.sigma * math.sqrt(cells.size / sizes[index])
                best = combine(best, Noisy(margin_of(cells, clique.index(index)), sigma))
        return Noisy(nearest_counts(best.counts, self.one_ways.rows), best.sigma)

    def network(self, groups: dict[int, Codes]) -> Network:
        """The distribution of the groups. A field that is in no clique stands alone."""
        linked = {child for step in self.steps for child in step.children}
        alone = [
            Step.from_joint((), (f,), self.one_ways.grouped(f, own).counts[None])
            for f, own in groups.items()
            if f not in linked
        ]
        return Network(_sizes(groups), (*self.steps, *alone))


@dataclass(frozen=True)
class _Plan:
    labels: list[int]
    """The classes large enough to measure combinations of fields, largest first."""
    picks: int
    groups: int
    sigma: float


def learn(
    engines: Sequence[DpEngine], vault: CodedVault, axes: Sequence[Axis], sizes: Noisy
) -> list[float]:
    """Fit an engine for each class with all the budget that is left. Gives the classes' sizes."""
    rounds = engines[0].settings.rounds
    budget = vault.accountant.left() * _NEARLY_ALL
    plan = _plan(sizes.counts, budget * (1 - _ONE_WAY_SHARE), len(axes), rounds)
    models = _start(vault, axes, sizes, plan, budget)
    groups = _groups(axes, models, plan)
    rounds = min(rounds, plan.picks)
    with progress("Measuring marginals", rounds) as advance:
        for remaining in range(rounds, 0, -1):
            rho = vault.accountant.left(plan.labels[0]) * _NEARLY_ALL / remaining
            if _measure_round(vault, groups, models, plan, math.ceil(plan.picks / rounds), rho):
                _refit(groups, models, models[plan.labels[0]])
            advance(1)
    for engine, model in zip(engines, models, strict=True):
        marginals = [
            Marginal(fields=tuple(engine.fields[f].name for f in clique), sigma=counts.sigma)
            for clique, counts in model.measured.items()
        ]
        network = model.network(groups).refined(list(groups.values()), model.one_ways.shares)
        engine.adopt(network, axes, marginals)
    return [model.one_ways.rows for model in models]


def _plan(rows: Floats, rho: float, fields: int, rounds: int) -> _Plan:
    """How many marginals, and how fine, the rows can carry above the noise."""
    signal = max(rows.max(), 0) / sigma_for(rho)
    # Each further marginal is weaker than the last and makes all of them noisier, hence the root.
    bearable = min(signal / 25, math.sqrt(signal) / 3)
    picks = int(min(bearable, 2 * fields, _MOST_CLIQUES)) if rounds and fields > 1 else 0
    sigma = sigma_for(rho / max(picks, 1))
    groups = int(np.clip(math.sqrt(max(rows.max(), 0) / (7 * sigma)), 2, _MOST_GROUPS))
    largest_first = np.argsort(-rows, kind="stable").tolist()
    able = [c for c in largest_first if rows[c] >= min(rows.max(), groups**2 * sigma)]
    return _Plan(able if picks else [], picks, groups, sigma)


def _start(
    vault: CodedVault, axes: Sequence[Axis], sizes: Noisy, plan: _Plan, budget: float
) -> list[ClassModel]:
    """A class too small for combinations of fields spends everything on single ones."""
    models: dict[int, ClassModel] = {}
    for label in np.argsort(-sizes.counts, kind="stable").tolist():
        rho = budget * (_ONE_WAY_SHARE if label in plan.labels else 1)
        size = Noisy(sizes.counts[[label]], sizes.sigma)
        one_ways = measure_one_ways(vault, axes, label, size, rho)
        if not models:
            axes = [axis.like(own) for axis, own in zip(axes, one_ways.shares, strict=True)]
        models[label] = ClassModel(one_ways)
    return [models[label] for label in sorted(models)]


def _groups(axes: Sequence[Axis], models: list[ClassModel], plan: _Plan) -> dict[int, Codes]:
    rows = np.array([model.one_ways.rows for model in models])
    least = plan.groups * plan.sigma / rows.sum()
    groups = {}
    for index, axis in enumerate(axes):
        # Square roots give a small class some say in where the groups are cut.
        shares = np.average([m.one_ways.shares[index] for m in models], 0, np.sqrt(rows))
        groups[index] = model_groups(axis, shares, plan.groups, least)
    return groups


def _measure_round(
    vault: CodedVault,
    groups: dict[int, Codes],
    models: list[ClassModel],
    plan: _Plan,
    picks: int,
    rho: float,
) -> list[Clique]:
    # JAX takes seconds to load, and a table too small for combinations never needs it.
    from duosynth.engines.dp.inference import model_cells

    sizes, largest = _sizes(groups), models[plan.labels[0]]
    picks = min(picks, len(sizes) - 1)
    sigma = sigma_for(rho * (1 - _SELECTION_SHARE) / picks)
    pool = candidates(sizes, list(largest.measured), largest.one_ways.rows / sigma)
    expected = _predict(pool, groups, {label: models[label] for label in plan.labels})
    # Shrinkage removes about half of the error that the noise in a measurement would bring.
    handicap = {c: 0.4 * sigma * sum(map(len, expected[c].values())) for c in pool}
    pick = vault.contest(SELECTING, groups, expected, handicap)
    chosen = select(
        lambda cliques: pick(cliques, rho * _SELECTION_SHARE / picks),
        pool,
        picks,
        lambda new: model_cells(sizes, [*largest.measured, *new]) <= MAX_MODEL_CELLS,
    )
    for clique in chosen:
        for label in plan.labels:
            model, each = models[label], rho * (1 - _SELECTION_SHARE) / len(chosen)
            counts = vault.marginal(MEASURING, label, clique, groups, each)
            earlier = model.measured.get(clique)
            model.measured[clique] = counts if earlier is None else combine(earlier, counts)
            model.expected.setdefault(clique, expected[clique][label])
    return chosen


def _predict(
    cliques: list[Clique], groups: dict[int, Codes], models: dict[int, ClassModel]
) -> dict[Clique, dict[int, Floats]]:
    """Each model's counts on each clique, from rows drawn from it."""
    sizes, rng = _sizes(groups), np.random.default_rng(0)
    predicted: dict[Clique, dict[int, Floats]] = {clique: {} for clique in cliques}
    for label, model in models.items():
        codes = model.network(groups).sample(_TRIAL_ROWS, rng)
        for clique in cliques:
            counts = tabulate([codes[f] for f in clique], [sizes[f] for f in clique])
            predicted[clique][label] = counts.astype(float) * (model.one_ways.rows / _TRIAL_ROWS)
    return predicted


def _refit(groups: dict[int, Codes], models: list[ClassModel], largest: ClassModel) -> None:
    from duosynth.engines.dp.inference import graph_of

    graph = graph_of(_sizes(groups), tuple(sorted(largest.measured)))
    for model in sorted(models, key=lambda model: model is not largest):
        rows = model.one_ways.rows
        alone: list[Clique] = [clique for clique in graph.cliques if len(clique) == 1]
        singles = {clique: model.margin(clique[0], groups) for clique in alone}
        logs = {clique: np.log(single.counts + 0.01) for clique, single in singles.items()}
        if model is largest:
            start, expected = logs | model.potentials, model.expected
        else:
            start = graph.fit(largest.potentials, singles, rows)
            expected = {c: shares * rows for c, shares in graph.marginals(start).items()}
        joint = {
            c: Noisy(rake(shrink(m, expected[c]), [singles[f,].counts for f in c]), m.sigma)
            for c, m in model.measured.items()
        }
        model.potentials = graph.fit(start, singles | joint, rows) if joint else start
        model.steps = graph.steps(model.potentials)


def _sizes(groups: dict[int, Codes]) -> tuple[int, ...]:
    return tuple(int(own.max()) + 1 for own in groups.values())
