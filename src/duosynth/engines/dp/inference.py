"""The graphical model: mbi's junction tree and message passing, and a fit to noisy marginals.

mbi's own estimators compile their whole loop for each structure, which takes far longer than the
fit. Only its message passing is compiled here, once for a structure that all classes share.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import jax
import numpy as np

from duosynth.engines.dp.network import Step
from duosynth.engines.dp.vault import Clique, Noisy
from duosynth.tables.matrix import Floats

with warnings.catch_warnings():
    # On import, mbi advises changing process-wide JAX settings that this use does not need.
    warnings.filterwarnings("ignore", message="JAX ", category=UserWarning)
    from mbi import CliqueVector, Domain, Factor, junction_tree, marginal_oracles

Tables = dict[Clique, Floats]

_QUICK_COMPILE = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
_MOST_STEPS = 400
_MOMENTUM = 0.9


def model_cells(sizes: Sequence[int], cliques: Sequence[Clique]) -> int:
    """The size of the junction tree that exact inference on these cliques needs."""
    return sum(math.prod(sizes[f] for f in node) for node in _tree_nodes(sizes, cliques))


@lru_cache(maxsize=8)
def graph_of(sizes: tuple[int, ...], cliques: tuple[Clique, ...]) -> "Graph":
    return Graph(sizes, cliques)


class Graph:
    """A Markov random field with a potential on each clique, and on each field that is in one."""

    def __init__(self, sizes: tuple[int, ...], cliques: tuple[Clique, ...]) -> None:
        self._sizes = sizes
        self._domain = _domain(sizes, cliques)
        self._nodes = _tree_nodes(sizes, cliques)
        self.cliques = (*((field,) for field in self._domain.attributes), *cliques)
        self._cuts = np.cumsum([self._domain.size(clique) for clique in self.cliques])[:-1]
        self._infer = jax.jit(self._message_passing, compiler_options=_known_options())

    def fit(self, start: Tables, targets: Mapping[Clique, Noisy], rows: float) -> Tables:
        """Log-potentials whose marginals are nearest the targets, by mirror descent from `start`.

        What no target speaks of stays as `start` has it.
        """
        wanted = self._flat({clique: target.counts for clique, target in targets.items()})
        least = min(target.sigma for target in targets.values())
        trust = {c: np.full(len(t.counts), (least / t.sigma) ** 2) for c, t in targets.items()}
        # Least squares, eased on the few large cells, which would otherwise force tiny steps.
        weights = self._flat(trust) / (wanted + 5 * least + rows / 1000)

        def judge(potentials: Floats) -> tuple[float, Floats]:
            error = rows * np.asarray(self._infer(potentials.astype(np.float32))[0], float) - wanted
            return float(weights @ error**2), weights * error

        potentials, velocity, step = self._flat(start), np.zeros(len(wanted)), 0.1
        loss, gradient = judge(potentials)
        checked = loss
        for attempt in range(1, _MOST_STEPS + 1):
            move = _MOMENTUM * velocity - step * gradient
            new_loss, new_gradient = judge(potentials + move)
            if new_loss < loss:
                potentials, loss, gradient = potentials + move, new_loss, new_gradient
                velocity, step = move, step * 1.05
            else:
                velocity, step = np.zeros(len(wanted)), step * 0.6
            if attempt % 25 == 0:
                if checked - loss < 1e-5 * rows:
                    break
                checked = loss
        return self._tables(potentials)

    def marginals(self, potentials: Tables) -> Tables:
        shares = self._infer(self._flat(potentials).astype(np.float32))[0]
        return self._tables(np.asarray(shares, float))

    def steps(self, potentials: Tables) -> list[Step]:
        """The same distribution as conditional tables, one for each node of the junction tree."""
        beliefs = self._infer(self._flat(potentials).astype(np.float32))[1]
        steps: list[Step] = []
        drawn: set[int] = set()
        for node, belief in zip(self._nodes, beliefs, strict=True):
            parents = tuple(field for field in node if field in drawn)
            children = tuple(field for field in node if field not in drawn)
            joint = np.asarray(belief).transpose([node.index(f) for f in parents + children])
            height = math.prod(self._sizes[field] for field in parents)
            steps.append(Step.from_joint(parents, children, joint.reshape(height, -1)))
            drawn.update(children)
        return steps

    def _message_passing(self, flat: Any) -> tuple[Any, list[Any]]:
        factors = {node: Factor.zeros(self._domain.project(node)) for node in self._nodes}
        for clique, values in zip(self.cliques, jax.numpy.split(flat, self._cuts), strict=True):
            domain = self._domain.project(clique)
            factors[clique] = Factor(domain, values.reshape(domain.shape))
        potentials = CliqueVector(self._domain, tuple(factors), factors)
        found = marginal_oracles.message_passing_hugin(potentials)
        shares = jax.numpy.concatenate([found[clique].datavector() for clique in self.cliques])
        return shares, [found[node].values for node in self._nodes]

    def _flat(self, tables: Tables) -> Floats:
        parts = [tables.get(clique, np.zeros(self._domain.size(clique))) for clique in self.cliques]
        return np.concatenate(parts)

    def _tables(self, flat: Floats) -> Tables:
        return dict(zip(self.cliques, np.split(flat, self._cuts), strict=True))


@cache
def _known_options() -> dict[str, int]:
    """XLA drops options from one release to the next, and refuses any that it does not know."""
    known = {}
    for name, value in _QUICK_COMPILE.items():
        with suppress(jax.errors.JaxRuntimeError):
            jax.jit(jax.numpy.negative, compiler_options={name: value})(0)
            known[name] = value
    return known


def _domain(sizes: Sequence[int], cliques: Sequence[Clique]) -> Any:
    fields = sorted({field for clique in cliques for field in clique})
    return Domain(tuple(fields), tuple(sizes[field] for field in fields))


def _tree_nodes(sizes: Sequence[int], cliques: Sequence[Clique]) -> list[Clique]:
    """In an order in which each node shares with the earlier ones only what one of them holds."""
    tree, _ = junction_tree.make_junction_tree(_domain(sizes, cliques), cliques)
    return list(junction_tree.maximal_cliques(tree))
