"""How many rows of each class a sample gets."""

from collections.abc import Sequence

from duosynth.core.errors import SettingError
from duosynth.tables.classes import Classes


def apportion(total: int, weights: Sequence[int]) -> list[int]:
    """Whole shares that sum to `total`; the largest remainders get the rows left over."""
    whole = sum(weights)
    if not whole:
        return apportion(total, [1] * len(weights))
    shares, remainders = zip(*(divmod(total * weight, whole) for weight in weights), strict=True)
    lucky = set(sorted(range(len(shares)), key=lambda i: -remainders[i])[: total - sum(shares)])
    return [share + (i in lucky) for i, share in enumerate(shares)]


def class_counts(classes: Classes, rows: int | None, rate: float | None) -> list[int]:
    total = sum(classes.counts) if rows is None else rows
    if rate is None:
        return apportion(total, classes.counts)
    if classes.target is None:
        raise SettingError("--rate is the rare class's share, and this model has no target.")
    rare = round(total * rate)
    counts = apportion(total - rare, [n for i, n in enumerate(classes.counts) if i != classes.rare])
    counts.insert(classes.rare, rare)
    return counts
