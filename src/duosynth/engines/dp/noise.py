"""Every random mechanism, from OpenDP, with the cost that OpenDP's own proof gives it.

The noise is discrete and comes from the operating system's entropy. Nothing here takes a seed.
Each mechanism is for integer inputs that one row changes by at most 1.
"""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Any

from opendp import combinators, domains, measurements, measures, metrics, mod

# OpenDP rounds costs up, so a scale computed exactly would cost a hair more than was asked.
_MARGIN = 1 + 1e-9
_features = threading.Lock()


@dataclass(frozen=True)
class Mechanism:
    release: Callable[[Any], Any]
    rho: float
    """Its cost in zero-concentrated differential privacy."""
    delta: float = 0.0


def sigma_for(rho: float) -> float:
    """The standard deviation of the noise that `rho` buys for one histogram."""
    return _MARGIN / math.sqrt(2 * rho)


def threshold_for(rho: float, delta: float) -> int:
    """The noisy count that a key held by one row reaches with probability at most `delta`."""
    return math.ceil(-NormalDist().inv_cdf(delta) * sigma_for(rho)) + 2


@lru_cache(maxsize=256)
def gaussian(rho: float) -> Mechanism:
    """Noise on each count of a histogram in which a row falls in at most one cell."""
    measurement = _gaussian(sigma_for(rho))
    return Mechanism(measurement, measurement.map(1.0))


@lru_cache(maxsize=256)
def thresholded(rho: float, delta: float) -> Mechanism:
    """Noisy counts of keys that are themselves secret: only those over a threshold come out."""
    with _contributed():
        measurement = measurements.make_gaussian_threshold(
            domains.map_domain(_integers(), _integers()),
            metrics.l02inf_distance(metrics.absolute_distance(T="f64")),
            sigma_for(rho),
            threshold_for(rho, delta),
        )
    return Mechanism(measurement, *measurement.map((1, 1.0, 1.0)))


@lru_cache(maxsize=256)
def noisy_max(rho: float) -> Mechanism:
    """The exponential mechanism: the index of a high score."""
    with _contributed():
        measurement = measurements.make_noisy_max(
            domains.vector_domain(_integers()),
            metrics.linf_distance(T="i64"),
            measures.zero_concentrated_divergence(),
            sigma_for(rho),
        )
    return Mechanism(measurement, measurement.map(1))


@lru_cache(maxsize=256)
def rho_for(epsilon: float, delta: float) -> float:
    """The largest zero-concentrated budget that implies (`epsilon`, `delta`)."""
    unit = _gaussian(1.0)
    with _contributed():
        curve = combinators.make_zCDP_to_approxDP(unit)
    # Unit noise on a query of sensitivity s costs s²/2, so a search over s is one over rho.
    sensitivity = mod.binary_search(
        lambda s: curve.map(s).epsilon(delta) <= epsilon, bounds=(1e-9, 100.0)
    )
    return float(unit.map(sensitivity))


def _gaussian(sigma: float) -> Any:
    with _contributed():
        return measurements.make_gaussian(
            domains.vector_domain(_integers()), metrics.l2_distance(T="f64"), sigma
        )


def _integers() -> Any:
    return domains.atom_domain(T="i64")


@contextmanager
def _contributed() -> Iterator[None]:
    """OpenDP keeps these constructors behind a process-wide switch; leave it as it was found."""
    with _features:
        was_on = "contrib" in mod.GLOBAL_FEATURES
        mod.enable_features("contrib")
        try:
            yield
        finally:
            if not was_on:
                mod.disable_features("contrib")
