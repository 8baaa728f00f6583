"""The BAF paper's score, by which columns, noise and classifiers are chosen."""

from numpy.typing import ArrayLike
from sklearn.metrics import roc_curve

FPR = 0.05


def tpr_at_fpr(truth: ArrayLike, scores: ArrayLike, fpr: float = FPR) -> float:
    """The best recall of any threshold that flags at most `fpr` of the negatives."""
    false_rates, true_rates, _ = roc_curve(truth, scores, drop_intermediate=False)
    return float(true_rates[false_rates <= fpr].max())
