"""Column names: checking a table's, and finding the one that a user means."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from duosynth.core.errors import TableError, suggest
from duosynth.tables.io.limits import check_width


def check_names(names: Sequence[str]) -> None:
    check_width(len(names))
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise TableError(
            f"Duplicate column name {repeated[0]!r}. Give each column a name of its own."
        )


def find_column(name: str, columns: Iterable[str], role: str) -> str:
    """The column that a user means by `name`, whatever its letter case and stray spaces."""
    names = list(columns)
    if name in names:
        return name
    alike = [column for column in names if folded(column) == folded(name)]
    if len(alike) != 1:
        raise TableError(f"There is no column {name!r} for {role}. {suggest(name, names)}")
    return alike[0]


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()
