"""Identifiers and personal data, which are invented rather than learned."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field as Constraint

from duosynth.core.seeds import derive
from duosynth.recipe.columns import Content
from duosynth.tables.invention.codes import Counter
from duosynth.tables.invention.forms import AnyForm, learn_form
from duosynth.tables.invention.serials import scrambled
from duosynth.tables.kinds.base import Column, Verdict, cannot_be
from duosynth.tables.kinds.identity import judge_identity
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.storage import Storage
from duosynth.tables.matrix import Codes, Field, Floats, Mask
from duosynth.tables.protection import CROWD, people_in

_FINE = 2**32
_SHORT_DIGITS = 13
_Share = Annotated[float, Constraint(ge=0, le=1)]


@dataclass(frozen=True)
class Placement:
    """Where a batch stands in a whole sample, so that invented keys agree across batches."""

    seed: int
    """The same for every batch of one sample."""
    start: int
    """Rows in the earlier batches."""
    class_starts: tuple[int, ...]
    """Rows of each class in the earlier batches."""
    class_totals: tuple[int, ...]
    """Rows of each class in the whole sample."""


class InventedColumn(Column):
    """A column whose values no engine sees. Only its shape and its frequencies are kept."""

    form: AnyForm
    content: Content | None = None
    missing: tuple[_Share, ...] = Constraint(default=(0.0,), min_length=1)
    """The share of missing cells in each class; the last stands for any further class."""
    draws_blanks: bool = False
    """Whether the engine says which rows have a value, as only online ones have an IP address."""

    @property
    def invents(self) -> bool:
        return True

    def avoiding(self, real: Profile, rng: np.random.Generator) -> Self:
        return self.model_copy(update={"form": _form_of(real, self.content, rng)})

    def beyond_the_range(self) -> Self:
        """This column, numbering its keys past the real ones even where there seems to be room."""
        if not isinstance(self.form, Counter):
            return self
        return self.model_copy(update={"form": self.form.model_copy(update={"serials": None})})

    def fields(self) -> tuple[Field, ...]:
        return (Field(name=f"{self.name} (filled)", levels=2),) if self.draws_blanks else ()

    def encode(self, cells: pd.Series, rng: np.random.Generator) -> Floats:
        return cells.notna().to_numpy(float)[:, None]

    def decode(self, values: Floats, rng: np.random.Generator) -> pd.Series:
        """Whether each row is filled, which stands in for the column until `invent`."""
        return pd.Series(values[:, 0] > 0)

    def invent(self, drawn: pd.DataFrame, labels: Codes, place: Placement) -> pd.Series:
        seed = derive(place.seed, "invent", self.name)
        filled = (
            drawn[self.name].to_numpy(bool)
            if self.draws_blanks
            else self._dealt(labels, place, seed)
        )
        distinct, repeats = np.unique(
            self._indexes(labels, place, seed)[filled], return_inverse=True
        )
        cells = np.full(len(labels), None, object)
        cells[filled] = np.array(self.storage.from_texts(self.form.render(distinct, seed)), object)[
            repeats
        ]
        return self.storage.restore(pd.Series(cells, dtype=object))

    def _dealt(self, labels: Codes, place: Placement, seed: int) -> Mask:
        """Which rows are filled, by chance within each class."""
        shares = np.array(self.missing)[labels.clip(max=len(self.missing) - 1)]
        return scrambled(place.start + np.arange(len(labels)), seed, _FINE) >= shares * _FINE

    @abstractmethod
    def _indexes(self, labels: Codes, place: Placement, seed: int) -> Codes:
        """Which of the form's values each row gets."""

    @classmethod
    def _shared_facts(
        cls, profile: Profile, reason: str, labels: Codes, rng: np.random.Generator
    ) -> dict[str, Any]:
        if not profile.known or not (profile.numbered or profile.storage.holds == "labels"):
            raise cannot_be("an identifier", profile, "it holds neither text nor whole numbers")
        if profile.cells.dtype.kind == "b":
            raise cannot_be("an identifier", profile, "it holds only true and false")
        blank = profile.cells.isna().to_numpy()
        missing = np.bincount(labels, blank) / np.bincount(labels).clip(1)
        return {
            "name": profile.name,
            "storage": profile.storage,
            "reason": reason,
            "content": profile.content,
            "form": _form_of(profile, profile.content, rng),
            "missing": tuple(missing.round(4).tolist()) if profile.nullable else (0.0,),
            "draws_blanks": profile.nullable
            and all(people_in(rows, profile.owners) >= CROWD for rows in (blank, ~blank)),
        }


class IdentifierColumn(InventedColumn):
    """Every row has a value of its own."""

    kind: Literal["identifier"] = "identifier"

    @classmethod
    def judge(cls, profile: Profile) -> Verdict:
        verdict = judge_identity(profile)
        if verdict.accepted and profile.distinct < profile.known:
            return Verdict(False, "its values repeat")
        return verdict

    @classmethod
    def learn(cls, profile: Profile, reason: str, labels: Codes, rng: np.random.Generator) -> Self:
        return cls(**cls._shared_facts(profile, reason, labels, rng))

    def _indexes(self, labels: Codes, place: Placement, seed: int) -> Codes:
        return place.start + np.arange(len(labels))


def _form_of(real: Profile, content: Content | None, rng: np.random.Generator) -> AnyForm:
    """Floats cannot tell very long numbers apart, so those give way to short ones."""
    if real.storage.holds == "numbers" and not real.numbered:  # held-out rows may have fractions
        real = real.only(np.isfinite(real.numbers) & (real.numbers == np.rint(real.numbers)))
    texts = real.texts
    if real.numbered and not real.whole and np.abs(real.spread[0]).max() >= 2**53:
        short = texts[texts.str.len() < _SHORT_DIGITS]
        texts, content = pd.concat([short, pd.Series(["0"], dtype="str")]), None
    return learn_form(texts, content, rng, integers=real.numbered, within=real.storage.span)


def public_form(storage: Storage) -> AnyForm:
    """A form that owes nothing to any row, and so can only be unlikely to meet a real value."""
    if storage.holds != "numbers":
        return Counter(prefix="synthetic-", width=9, beyond=1)
    return Counter(beyond=1_900_000_001 if "64" not in storage.dtype else 900_000_000_000_001)
