"""LightGBM, imported so that it loads anywhere, and the settings under which a seed repeats."""

import sklearn  # noqa: F401  (Windows may lack LightGBM's OpenMP library, which this one brings)

# isort: split
import lightgbm

__all__ = ["REPEATABLE", "lightgbm"]

REPEATABLE = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1}
