"""Which marginals to measure next: those that the current model gets most wrong."""

import itertools
import math
from collections.abc import Callable, Sequence

from duosynth.engines.dp.vault import Clique

MAX_CANDIDATES = 1000
MAX_MODEL_CELLS = 40_000


def candidates(sizes: Sequence[int], measured: Sequence[Clique], most_cells: float) -> list[Clique]:
    """Pairs of fields, and triples that join two measured pairs.

    In a table too wide for all pairs, those of columns that stand close together.
    """
    fields = [field for field, size in enumerate(sizes) if size > 1]
    pairs = (
        (fields[i], fields[i + gap])
        for gap in range(1, len(fields))
        for i in range(len(fields) - gap)
    )
    joined = {tuple(sorted({*a, *b})) for a, b in itertools.combinations(measured, 2)}
    triples = sorted(clique for clique in joined if len(clique) == 3)
    most_cells = min(most_cells, MAX_MODEL_CELLS / 4)

    def small(clique: Clique) -> bool:
        return math.prod(sizes[field] for field in clique) <= most_cells

    return [
        clique
        for kind in (pairs, triples)
        for clique in itertools.islice(filter(small, kind), MAX_CANDIDATES)
    ]


def select(
    pick: Callable[[Sequence[Clique]], Clique],
    pool: Sequence[Clique],
    picks: int,
    fits: Callable[[list[Clique]], bool],
) -> list[Clique]:
    """Up to `picks` cliques that close no loop among themselves.

    The model is not refitted between the picks of one round, so a clique whose fields earlier
    picks already connect would mostly measure the same error again.
    """
    chosen: list[Clique] = []
    island = {field: field for clique in pool for field in clique}
    for _ in range(picks):
        if not pool:
            break
        winner = pick(pool)
        if fits([*chosen, winner]):
            chosen.append(winner)
            joined = {island[field] for field in winner}
            island = {f: min(joined) if at in joined else at for f, at in island.items()}
        pool = [c for c in pool if c != winner and len({island[f] for f in c}) == len(c)]
    return chosen
