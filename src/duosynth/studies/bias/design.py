"""What each variant asks of every period: group sizes, prevalences and separability."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from duosynth.core.errors import SettingError
from duosynth.core.recall import FPR
from duosynth.recipe.bias import BiasOptions
from duosynth.tables.matrix import Codes, Floats, Mask


@dataclass(frozen=True)
class Variant:
    name: str
    about: str
    share: float | None = None
    """The minority's share of the rows. None leaves the groups as the model makes them."""
    ratios: tuple[float, float] = (1, 1)
    """The minority's prevalence over the majority's, in the training and the test periods."""
    tprs: tuple[tuple[float, float], tuple[float, float]] | None = None
    """What the added columns alone achieve: by training or test, then by majority or minority."""

    def counts(self, base: Codes, rare: int, late: Mask) -> Codes:
        """Rows by class, period and group, with each period's class totals as in `base`."""
        if self.share is None:
            return base
        inside = np.zeros_like(base)
        for ratio, periods in zip(self.ratios, (~late, late), strict=True):
            inside[:, periods] = _minority(base[:, periods], rare, self.share, ratio)
        return np.stack([base - inside, inside], axis=2).reshape(len(base), -1)

    def shifts(self, late: Mask) -> Floats | None:
        """For each period and group, how far the rare class moves in each of the added columns."""
        if self.tprs is None:
            return None
        z = NormalDist().inv_cdf
        distances = np.array([[z(tpr) - z(FPR) for tpr in pair] for pair in self.tprs])
        return distances[late.astype(int)].ravel() / np.sqrt(2)


def variants(options: BiasOptions) -> list[Variant]:
    share, ratio = options.balanced_share, options.prevalence_ratio
    uneven = (options.majority_tpr, options.minority_tpr)
    even = (options.minority_tpr, options.minority_tpr)
    gap = f"The minority's prevalence is {ratio:g} times the majority's"
    easier = "The groups differ in separability"
    every = [
        Variant("base", "As fitted"),
        Variant("variant-1", "The groups differ in size only", options.minority_share),
        Variant("variant-2", gap, share, (ratio, ratio)),
        Variant("variant-3", easier, share, tprs=(uneven, uneven)),
        Variant("variant-4", f"{gap} in the training periods only", share, (ratio, 1)),
        Variant("variant-5", f"{easier} in the training periods only", share, tprs=(uneven, even)),
    ]
    return [every[number] for number in sorted(set(options.variants))]


def _minority(base: Codes, rare: int, share: float, ratio: float) -> Codes:
    """The minority's rows by class and period, out of those in `base`."""
    totals, positives = base.sum(axis=0), base[rare]
    sizes = totals * share
    own = positives * ratio * share / (1 - share + ratio * share)
    if np.any(own - sizes > 0.5) or np.any((positives - own) - (totals - sizes) > 0.5):
        raise SettingError(
            f"A prevalence ratio of {ratio:g} needs more rows of the rare class than a group has "
            "rows. Bring --prevalence-ratio nearer to 1, or lower --rate."
        )
    exact = base * (sizes - own) / np.maximum(totals - positives, 1)
    exact[rare] = own
    inside = _rounded_in_turn(exact).clip(0, base)
    # The largest other class makes up the size.
    most = np.argmax(base.sum(axis=1) * (np.arange(len(base)) != rare))
    inside[most] = (inside[most] + _rounded_in_turn(sizes) - inside.sum(axis=0)).clip(0, base[most])
    return inside


def _rounded_in_turn(amounts: Floats) -> Codes:
    """Each passes its remainder on. Rounded apart, a few frauds a day would all go to one group."""
    return np.diff(amounts.cumsum(axis=-1).round(), prepend=0).astype(np.int64)
