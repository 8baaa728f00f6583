"""The score by which an engine may pick its best epoch."""

import numpy as np

from duosynth.tables.matrix import Floats, Mask, Matrix

_CUTS = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
_COMMONEST = 12
_BLOCK = 32


def resemblance(generated: Matrix, validation: Matrix) -> float:
    """Minus the root-mean-square distance between the tables' one- and two-field histograms.

    Squared distance is a proper score: however few the validation rows, a generator does best on
    average by matching their source, not by crowding into the likeliest cells. Fields are paired
    within blocks, so that the time grows with the table's width and not with its square.
    """
    squares, pairs = 0.0, 0
    for start in range(0, len(validation.fields), _BLOCK):
        block = range(start, min(start + _BLOCK, len(validation.fields)))
        made, real = (
            _pair_shares(np.vstack([_cells(table.values[:, i], validation, i) for i in block]))
            for table in (generated, validation)
        )
        squares += float(np.square(made - real).sum())
        pairs += len(block) ** 2
    return -((squares / pairs) ** 0.5)


def _cells(values: Floats, validation: Matrix, index: int) -> Mask:
    """For each cell of the field's histogram, which of the values lie in it."""
    field, real = validation.fields[index], validation.values[:, index]
    if field.levels:
        counts = np.bincount(real.astype(int), minlength=field.levels)
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        codes = np.minimum(ranks[values.astype(int)], _COMMONEST)
        return codes == np.arange(min(field.levels, _COMMONEST + 1))[:, None]
    known = real[~np.isnan(real)]
    edges = np.unique(np.quantile(known, _CUTS, method="lower")) if len(known) else known
    # Half a step up, so that a value counts with the grid point that it will be rounded to.
    codes = np.searchsorted(edges + (field.step or 0) / 2, values)
    return np.where(np.isnan(values), -1, codes) == np.arange(-1, len(edges) + 1)[:, None]


def _pair_shares(cells: Mask) -> Floats:
    marks = cells.astype(np.float32)  # counts are exact in any order, so threads change nothing
    return (marks @ marks.T).astype(np.float64) / cells.shape[1]
