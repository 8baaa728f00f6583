"""What the kinds look at when they judge a column, each fact worked out at most once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from duosynth.core.errors import TableError
from duosynth.recipe.columns import ColumnOptions, Content
from duosynth.tables.invention.content import recognise
from duosynth.tables.kinds.clock_digits import as_clock
from duosynth.tables.kinds.naming import (
    LAST_TWO,
    all_words_of,
    names_a_role,
    names_people,
    suggests,
    words_of,
)
from duosynth.tables.kinds.storage import Storage
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import CROWD, FREQUENT, first_holdings, lone_tails

MANY = 100
"""More values than most lists of categories have."""
_STRAYING = 0.05
_FAR_COMMONER = 3


@dataclass
class Profile:
    cells: pd.Series
    options: ColumnOptions
    owners: Codes | None = None
    """Each cell's person, where a key tells."""
    used_as_category: bool = False
    """Whether the recipe asks something of it that a key cannot do."""
    labels: Codes | None = None
    """Each cell's class."""
    table: pd.DataFrame | None = None
    """The whole of which this is a column."""
    hidden: bool = False
    """Whether these are numbers that a rule draws, such as gaps."""

    @property
    def name(self) -> str:
        return str(self.cells.name)

    @cached_property
    def storage(self) -> Storage:
        storage = Storage.of(self.cells).noting_widening(self.cells)
        return storage if self.used_as_category else as_clock(self.cells, storage, self.options)

    @cached_property
    def known(self) -> int:
        return int(self.cells.count())

    @property
    def nullable(self) -> bool:
        return self.known < len(self.cells) and self.options.missing is not False

    @cached_property
    def counts(self) -> pd.Series:
        """Rows for each value that occurs, commonest first."""
        try:
            codes, values = pd.factorize(self.cells)
        except TypeError:
            raise self.unusable("lists or other nested values") from None
        index = pd.Index(values, dtype=object if self.storage.categorical else values.dtype)
        return _commonest_first(codes, index)

    @property
    def distinct(self) -> int:
        return len(self._frequencies)

    @property
    def rare_share(self) -> float:
        """The share of the known cells whose value too few rows hold."""
        return float(self._frequencies[self._frequencies < CROWD].sum() / max(self.known, 1))

    @cached_property
    def _frequencies(self) -> Codes:
        if self.cells.dtype.kind in "iuf":  # sorted anyway, which spares hashing them as well
            values, counts = self.spread
            exact = self.cells.dtype.kind == "f" or np.abs(values).max(initial=0) < 2**53
            if exact and counts.sum() == self.known:
                return counts
        return self.counts.to_numpy()

    @cached_property
    def numbers(self) -> Floats:
        return self.storage.numbers(self.cells)

    @cached_property
    def spread(self) -> tuple[Floats, Codes]:
        """The finite numbers in rising order, and the rows that hold each."""
        return np.unique(self.numbers[np.isfinite(self.numbers)], return_counts=True)

    @cached_property
    def whole(self) -> bool:
        """Whether every known cell is a whole number."""
        if self.storage.holds != "numbers":
            return False
        values, counts = self.spread
        exact = self.storage.integral or bool((np.abs(values) < 2**53).all())
        return exact and counts.sum() == self.known and bool((values == np.rint(values)).all())

    @cached_property
    def numbered(self) -> bool:
        """Whether the cells could be numbers that name things.

        A blank turns those into floats, however long, and filling it with the mean adds a fraction.
        """
        if self.whole or self.used_as_category or self.storage.holds != "numbers":
            return self.whole
        values, counts = self.spread
        fractions = np.count_nonzero(values != np.rint(values))
        return bool(counts.sum() == self.known and len(values) > FREQUENT and fractions <= 1)

    @property
    def textual(self) -> bool:
        sample = self.counts.index[:1000]
        return self.storage.holds == "labels" and sample.inferred_type in ("string", "integer")

    @cached_property
    def mostly_text(self) -> bool:
        """As keys are that `fillna(0)` has mixed with numbers, or that an odd dtype holds."""
        if self.textual or self.used_as_category or self.storage.holds != "labels":
            return self.textual
        sample = self.counts.index[:1000].to_numpy(object)
        texts = sum(isinstance(v, str) or str(v).removesuffix(".0").isdigit() for v in sample)
        return 2 * texts > len(sample)

    @cached_property
    def texts(self) -> pd.Series:
        """Each value that occurs as text, commonest first, indexed by a person who holds it."""
        values = self.counts.index
        if self.numbered and values.dtype.kind not in "iu":
            numbers = values if self.whole else self.storage.numbers(values.to_series())
            values = pd.Index([int(value) for value in numbers], dtype=object)
        return pd.Series(values.astype("str"), self._holders)

    @property
    def _holders(self) -> Codes | None:
        """For each value of `counts`, one of its holders. The first might be first for them all."""
        if self.owners is None:
            return None
        codes = pd.factorize(self.cells)[0]
        held = np.flatnonzero(first_holdings(codes, self.owners) & (codes >= 0))
        held = np.random.default_rng(0).permutation(held)
        chosen = held[np.unique(codes[held], return_index=True)[1]]
        return _commonest_first(codes, pd.Index(self.owners[chosen])).index.to_numpy()

    @cached_property
    def content(self) -> Content | None:
        """The sort of personal data that the cells hold, if any."""
        if self.options.content is not None:
            return self.options.content
        if not (self.mostly_text or (self.numbered and self.known and self.spread[0][0] >= 1e11)):
            return None
        personal = names_people(self.words) or self.lists_a_role
        postal = self.named("address", LAST_TWO)
        found = recognise(
            self.texts, personal=personal, postal=postal, varied=self.rare_share > 0.2
        )
        return None if found == "name" and self._holds_places else found

    @cached_property
    def lists_a_role(self) -> bool:
        """Under a name like `borrower`, too many words to be sorts of borrower."""
        if self.used_as_category or not (names_a_role(self.words) and self.mostly_text):
            return False
        worded = self.texts.iloc[:1000].str.contains(r"[^\d\s$€£.,%()/:+-]{2}").mean() > 0.8
        return bool(worded and self.distinct > MANY)

    @property
    def _holds_places(self) -> bool:
        """Places are often named after people, but seldom by their full names."""
        place = suggests("place", [word for word in self.words if word != "name"][-1:])
        return bool(place and self.texts.iloc[:1000].str.contains(r"\S[ ,]+\S").mean() < 0.5)

    @cached_property
    def words(self) -> list[str]:
        return (all_words_of if self.used_as_category else words_of)(self.name)

    def named(self, hint: str, where: slice = slice(None)) -> bool:
        """Whether a word of the column's name suggests `hint`."""
        return suggests(hint, self.words[where])

    def sets_a_class_apart(self, cells: Mask, *, share: float, least: int = FREQUENT) -> bool:
        """Whether these cells are this share of some class's, and far commoner there than overall.

        What is learned from all rows together would overrule a rare class that differs.
        """
        if self.labels is None or cells.sum() < least:
            return False
        known = self.cells.notna().to_numpy()
        held, rows = (np.bincount(self.labels, at & known) for at in (cells, known))
        usual = _FAR_COMMONER * held.sum() / rows.sum()
        return bool((held >= np.maximum(least, rows * max(share, usual))).any())

    def leaves_out_a_class(self, listed: tuple[float, ...]) -> bool:
        """Whether a class often strays from these numbers, as frauds may from a price list."""
        if not listed:
            return False
        strays = np.isfinite(self.numbers) & ~np.isin(self.numbers, listed)
        return self.sets_a_class_apart(strays, share=_STRAYING, least=CROWD)

    def owned_by(self, owners: Codes | None) -> "Profile":
        """This same profile, which keeps the facts that do not depend on whose the rows are."""
        self.owners = owners
        if owners is not None:
            vars(self).pop("texts", None)
        return self

    def once_for_each(self, *, scaled: bool) -> "Profile":
        """This column without each owner's repeats, so that its counts are of people.

        On a scale, its outermost values are then different people's too.
        """
        if self.owners is None:
            return self
        kept = first_holdings(self.cells, self.owners)
        return self.only(kept & ~lone_tails(self.numbers, self.owners) if scaled else kept)

    def only(self, rows: Mask) -> "Profile":
        owners, labels = (None if at is None else at[rows] for at in (self.owners, self.labels))
        thinned = Profile(self.cells[rows], self.options, owners, labels=labels)
        thinned.storage = self.storage
        return thinned

    def forget(self) -> None:
        """Free what is as long as the column, while the other columns are judged."""
        for fact in ("numbers", "spread", "_frequencies"):
            vars(self).pop(fact, None)

    def unusable(self, what: str) -> TableError:
        return TableError(
            f"The column {self.name!r} holds {what}, which cannot be modelled. "
            "Convert it to text, numbers or timestamps, or drop it."
        )


def _commonest_first(codes: Codes, index: pd.Index) -> pd.Series:
    """Each code's rows, under its entry of `index`."""
    counts = pd.Series(np.bincount(codes[codes >= 0], minlength=len(index)), index)
    return counts.sort_values(ascending=False, kind="stable")
