"""Draw a batch's choices together, so that chance leaves fewer false patterns in a sample.

With independent draws, a group of rows says yes more or less often than the model would have it,
and a classifier trained on the sample learns that noise. Here each group carries its surplus of
yeses so far, and a row's chance leans against the surpluses of the groups that it is in.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from duosynth.core.compiling import compiled
from duosynth.engines.trees.cells import Bytes, Cells
from duosynth.tables.matrix import Floats, Mask

Memberships = NDArray[np.uint16]

BANDS = 32
_CODES = 256
_LEAN = 0.3  # a harder lean balances no better, and favours unlikely answers
_LEAST_EXPECTED = 5  # with fewer of the rarer answer to come, leaning would make it commoner


def groups_of(cells: Cells, codes: Bytes, bands: int = BANDS) -> Bytes:
    """Each row's category, or its band of neighbouring cells."""
    if cells.missing <= bands or (cells.low == cells.high).all():
        return codes
    return np.append(ndtr(cells.score) * bands, bands).astype(np.uint8)[codes]


def memberships(groups: Bytes) -> Memberships:
    """For each row, the group of all rows, then its group in each line, all numbered apart."""
    lines = np.vstack([np.zeros(groups.shape[1], np.uint8), groups])
    sizes = lines.max(axis=1, initial=0).astype(np.uint16) + 1
    return np.add(lines.T, sizes.cumsum(dtype=np.uint16) - sizes, order="C")


@compiled(error_model="numpy")
def choose(
    chances: Floats, rows: NDArray[np.int64], member_of: Memberships, uniforms: Floats
) -> Mask:
    """Yes or no for each of `rows`. Their `uniforms` are left ready for another choice."""
    answers, reach = np.empty(len(rows), np.bool_), np.minimum(chances, 1 - chances)
    lines = member_of.shape[1] if reach.sum() >= _LEAST_EXPECTED else 0
    surplus = np.zeros(lines * _CODES)
    for at in range(len(rows)):
        row, pull = np.uint64(rows[at]), 0.0
        for line in range(lines):
            pull += surplus[member_of[row, line]]
        # The lean reaches as far up as down, so it evens out, and the unlikely stays unlikely.
        leant = chances[at] - reach[at] * min(max(_LEAN * pull, -1), 1)
        answers[at] = yes = uniforms[row] < leant
        # What remains of a uniform after one choice is uniform again. A branch here would be slow.
        uniforms[row] = (uniforms[row] - leant * (1 - yes)) / abs(1 - yes - leant)
        gained = yes - chances[at]
        for line in range(lines):
            surplus[member_of[row, line]] += gained
    return answers
