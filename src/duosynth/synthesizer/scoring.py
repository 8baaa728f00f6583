"""The score by which an engine may pick its best epoch."""

import numpy as np
from scipy import stats

from duosynth.tables.matrix import Matrix


def resemblance(generated: Matrix, validation: Matrix) -> float:
    pairs = zip(generated.values.T, validation.values.T, strict=True)
    return -float(np.mean([stats.ks_2samp(a, b, method="asymp").statistic for a, b in pairs]))
