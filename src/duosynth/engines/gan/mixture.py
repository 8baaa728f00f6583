"""Mode-specific normalisation: a number as one of a few modes, and an offset within that mode."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import digamma, softmax

from duosynth.core.archive import State, ensure
from duosynth.engines.gan.settings import MAX_MODES
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, FREQUENT, first_holdings, people_in

Method = Literal["likeliest", "bayesian", "banded"]
"""The likeliest modes crowd the middle, and one wide mode serves both tails. Banded ones start
evenly spaced from tail to tail and are barely moved, so a mode says how far out a value is."""

_GROUPS: dict[Method, int] = {"likeliest": 400, "bayesian": 400, "banded": 2_000}
_ITERATIONS: dict[Method, int] = {"likeliest": 100, "bayesian": 100, "banded": 4}
_POINT_SHARE = 0.1
_CONCENTRATION, _LEAST_WEIGHT = 1e-3, 0.005
_NARROWEST = 1e-6
_FAR = 10


@dataclass(frozen=True)
class Mixture:
    """Gaussian modes. One with no deviation is a point: a value that many rows hold exactly."""

    weights: Floats
    means: Floats
    deviations: Floats

    def __len__(self) -> int:
        return len(self.weights)

    @classmethod
    def fit(
        cls,
        values: Floats,
        modes: int,
        step: float | None,
        method: Method,
        owners: Codes | None = None,
    ) -> Self:
        """At most `modes` modes, each resting on `CROWD` values, less one person's repeats."""
        known = ~np.isnan(values)
        distinct, which, counts = np.unique(values[known], return_inverse=True, return_counts=True)
        holders = np.arange(len(which)) if owners is None else owners[known]
        first = first_holdings(which, holders)
        people = np.bincount(which[first])
        frequent = np.argsort(-counts, kind="stable")[: modes // 2]
        common = counts[frequent] >= _POINT_SHARE * counts.sum()
        frequent = frequent[common & (people[frequent] >= FREQUENT)]
        parts = np.array([counts[frequent], distinct[frequent], np.zeros(len(frequent))])
        rest = np.flatnonzero(first & ~np.isin(which, frequent))
        rest = rest[np.argsort(which[rest])]
        if len(rest) >= CROWD:
            ordered = distinct[which[rest]]
            wide = _near_and_far(ordered, holders[rest], modes - len(frequent), step, method)
            wide[0] *= np.delete(counts, frequent).sum() / len(rest)
            parts = np.hstack([parts, wide])
        if not parts.size:
            return cls(np.ones(1), np.zeros(1), np.zeros(1))
        rows, means, deviations = parts[:, np.argsort(parts[1], kind="stable")]
        return cls(rows / rows.sum(), means, deviations)

    def draw(self, rows: int, rng: np.random.Generator) -> Floats:
        modes = rng.choice(len(self), rows, p=self.weights)
        return rng.normal(self.means[modes], self.deviations[modes])

    def standardised(self) -> tuple[Floats, Floats]:
        """The means and deviations, were the mixture's own 0 and 1."""
        unit = max(np.abs(self.means).max(), self.deviations.max()) or 1
        means, deviations = self.means / unit, self.deviations / unit
        means -= self.weights @ means
        scale = np.sqrt(self.weights @ (means**2 + deviations**2)) or 1
        return means / scale, deviations / scale

    def posterior(self, values: Floats) -> Floats:
        """The probability of each mode (rows) for each value (columns)."""
        points = self.deviations == 0
        gaps = values - self.means[:, None]
        if points.all():
            return np.eye(len(self))[:, np.abs(gaps).argmin(axis=0)]
        widths = np.where(points, 1, self.deviations)
        distances = (gaps / widths[:, None]).clip(-1e9, 1e9)
        scores = (np.log(self.weights) - np.log(widths))[:, None] - distances**2 / 2
        scores[points] = np.where(gaps[points] == 0, 1e9, -np.inf)
        return softmax(scores, axis=0)

    def state(self) -> State:
        return State(arrays={"modes": np.array([self.weights, self.means, self.deviations])})

    @classmethod
    def restore(cls, state: State) -> Self:
        weights, means, deviations = state.array("modes", np.float64, 3, None)
        ensure(1 <= len(weights) <= MAX_MODES, "a number has too many modes, or none")
        ensure((weights > 0).all() and (deviations >= 0).all(), "a number's modes are broken")
        return cls(weights, means, deviations)


def _near_and_far(
    ordered: Floats, owners: Codes, modes: int, step: float | None, method: Method
) -> Floats:
    """Values many times farther out than all the others are fitted apart, if a crowd holds them.

    A placeholder such as 999999999 would otherwise set the scale, and blur every other mode.
    """
    distances = np.abs(ordered / 2 - ordered[len(ordered) // 2] / 2)
    outer = np.sort(distances)[max(len(ordered) // 2, CROWD - 1) :]
    before_gaps = outer[:-1][(outer[:-1] > 0) & (outer[1:] / _FAR > outer[:-1])]
    far = (distances > before_gaps.min(initial=np.inf)) & (modes > 1)
    if people_in(far, owners) < CROWD:
        return _gaussians(ordered[~far], modes, step, method)
    apart = _gaussians(ordered[far], modes // 2, step, method)
    return np.hstack([_gaussians(ordered[~far], modes - apart.shape[1], step, method), apart])


def _gaussians(ordered: Floats, modes: int, step: float | None, method: Method) -> Floats:
    """Rows, mean and deviation of each mode.

    The fit sees only the mean and variance of groups of neighbours. So its time does not grow
    with the table, and no mode can settle on one person's value.
    """
    if ordered[0] == ordered[-1]:
        return np.array([[len(ordered)], [ordered[0]], [0.0]])
    unit = np.abs(ordered).max()  # divided out first, so that squares cannot overflow
    centre, scale = (ordered / unit).mean(), (ordered / unit).std()
    standard = (ordered / unit - centre) / scale
    groups = min(_GROUPS[method], len(ordered) // CROWD)
    group = np.arange(len(ordered)) * groups // len(ordered)
    sizes = np.bincount(group).astype(float)
    means = np.bincount(group, standard) / sizes
    variances = np.bincount(group, (standard - means[group]) ** 2) / sizes
    variances += max(min((step or 0) / (unit * scale), 1) ** 2 / 12, _NARROWEST**2)
    modes = max(1, min(modes, groups // 4))
    start = _bands(means, modes) if method == "banded" else np.arange(groups) * modes // groups
    rows, mean, variance = _expectation_maximisation(sizes, means, variances, start, method)
    least = _LEAST_WEIGHT * len(ordered) if method == "bayesian" else 0
    kept = rows >= min(rows.max(), max(CROWD, least))
    return np.array([rows, (mean * scale + centre) * unit, variance**0.5 * scale * unit])[:, kept]


def _bands(means: Floats, modes: int) -> Codes:
    """The band of each group. They are equally wide in asinh, so widen towards the tails."""
    gaps = means - np.median(means)
    places = np.arcsinh(gaps / (np.abs(gaps).mean() or 1))
    edges = np.linspace(places[0], places[-1], modes + 1)[1:-1]
    return np.unique(np.searchsorted(edges, places), return_inverse=True)[1]


def _expectation_maximisation(
    sizes: Floats, means: Floats, variances: Floats, start: Codes, method: Method
) -> tuple[Floats, Floats, Floats]:
    """If Bayesian, the variational updates under a Dirichlet-process prior."""
    shares, bayesian = np.eye(start.max() + 1)[:, start], method == "bayesian"
    for _ in range(_ITERATIONS[method]):
        mass = shares * sizes
        rows = mass.sum(axis=1) + 1e-9
        # The prior is one imagined row with the column's own mean and variance: 0 and 1.
        mean = (mass * means).sum(axis=1) / (rows + bayesian)
        squares = (means - mean[:, None]) ** 2 + variances
        scatter = (mass * squares).sum(axis=1) + bayesian * (1 + mean**2)
        variance = np.maximum(scatter / (rows + bayesian), _NARROWEST**2)
        log_weights = _stick_breaking(rows) if bayesian else np.log(rows)
        scores = (log_weights - np.log(variance) / 2)[:, None] - squares / (2 * variance[:, None])
        shares = softmax(scores, axis=0)
    return rows, mean, variance


def _stick_breaking(rows: Floats) -> Floats:
    """The expected log weight of each mode."""
    taken, left = 1 + rows, _CONCENTRATION + np.cumsum(np.append(rows[1:], 0)[::-1])[::-1]
    whole = digamma(taken + left)
    return digamma(taken) - whole + np.append(0, np.cumsum(digamma(left) - whole)[:-1])
