"""People whom no key names, but whose birth date, home and the like repeat from row to row.

Such a table often had its customer key removed. By their values alone, these columns could as
well describe a town or a product, so their names must show that they describe a person.
"""

import numpy as np
import pandas as pd

from duosynth.tables.kinds.naming import suggests, words_of
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import FREQUENT

_TRAITS = ("home", "birth", "sex", "means")
_LEAST_TRAITS = 2
_LEAST_REPEATS = 0.05  # of the rows: a sample of a large table has few of each person
_LEAST_PAIRS, _MOST_PAIRS = 100, 2_000
_NEARLY_ALWAYS = 0.9  # some people move house, and some share a birthday
_MANY_ALONE = 0.1  # of the people


def find_traits(features: pd.DataFrame) -> tuple[str, ...]:
    """A column and those that it fixes, if they hold two kinds of personal detail."""
    traits = {name: trait for name in features if (trait := _trait(name))}
    if len(set(traits.values())) < _LEAST_TRAITS:
        return ()
    codes = codes_of(features)
    personal = {name: codes[name] for name in traits}
    # Repeated whole rows fix more columns than a person does, but explain fewer rows.
    for first, anchor in sorted(codes.items(), key=lambda item: -_repeats(item[1])):
        many = anchor.max() >= FREQUENT and _repeats(anchor) >= _LEAST_REPEATS * len(anchor)
        fixed = fixed_by(anchor, personal) if many else ()
        enough = len({traits[name] for name in fixed}) >= _LEAST_TRAITS
        if enough and not _is_a_grid(anchor, [personal[name] for name in fixed]):
            return first, *(name for name in fixed_by(anchor, codes) if name != first)
    return ()


def is_detail(name: str) -> bool:
    """Whether a key that fixes this column is a person's. A shop has a home too."""
    return _trait(name, ("birth", "sex", "means", "life")) is not None


def own_details(people: Codes, columns: dict[str, Codes]) -> tuple[str, ...]:
    """The columns that a person fixes, if together they single out many people."""
    fixed, firsts = fixed_by(people, columns), np.unique(people, return_index=True)[1]
    details = pd.DataFrame({name: columns[name][firsts] for name in fixed})
    return fixed if fixed and (~details.duplicated(keep=False)).mean() >= _MANY_ALONE else ()


def _is_a_grid(anchor: Codes, lines: list[Codes]) -> bool:
    """A value for each age and sex, as a tariff has, names a cell and not a person."""
    cells = np.prod([line.max() + 1.0 for line in lines])
    return bool(_NEARLY_ALWAYS * cells <= anchor.max() + 1 <= cells)


def _repeats(line: Codes) -> int:
    return int(np.count_nonzero(line >= 0) - line.max() - 1)


def codes_of(frame: pd.DataFrame) -> dict[str, Codes]:
    return {name: pd.factorize(cells)[0].astype(np.int32) for name, cells in frame.items()}


def fixed_by(anchor: Codes, columns: dict[str, Codes]) -> tuple[str, ...]:
    """The columns in which rows that agree in `anchor` nearly always agree, and others do not."""
    rows, partners = _pairs(anchor)
    if len(rows) < _LEAST_PAIRS:
        return ()

    def is_fixed(line: Codes) -> bool:
        own, theirs = line[rows], line[partners]
        filled = (own >= 0) & (theirs >= 0)
        own, theirs = own[filled], theirs[filled]
        differ, by_chance = np.sum(own != theirs), np.sum(own != np.roll(theirs, 1))
        return bool(by_chance >= FREQUENT and differ <= (1 - _NEARLY_ALWAYS) * by_chance)

    return tuple(name for name, line in columns.items() if is_fixed(line))


def _pairs(anchor: Codes) -> tuple[Codes, Codes]:
    """Some rows in a random order, and for each, another with the same code. -1 is missing."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(anchor >= 0))
    chosen = np.zeros(anchor.max(initial=0) + 1, np.int64)
    chosen[anchor[rows]] = rows
    rows = rows[chosen[anchor[rows]] != rows][:_MOST_PAIRS]
    return rows, chosen[anchor[rows]]


def _trait(name: str, among: tuple[str, ...] = _TRAITS) -> str | None:
    words = words_of(name)
    if any(suggests(hint, words) for hint in ("impersonal", "other party", "middleman")):
        return None
    return next((trait for trait in among if suggests(trait, words)), None)
