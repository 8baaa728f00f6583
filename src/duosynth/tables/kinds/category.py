"""Categories that enough rows share."""

from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field as Constraint
from pydantic import model_validator

from duosynth.tables.invention.codes import Shapes
from duosynth.tables.invention.forms import AnyForm, learn_codes, made_up_words, room_of
from duosynth.tables.kinds.base import ModelledColumn, Verdict, cannot_be
from duosynth.tables.kinds.cells import Cell, opened, stored
from duosynth.tables.kinds.family import of_families
from duosynth.tables.kinds.identity import judge_identity
from duosynth.tables.kinds.key_values import are_strings_of_marks
from duosynth.tables.kinds.number import NumberColumn
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.matrix import MAX_LEVELS, Codes, Field, Floats, Mask
from duosynth.tables.protection import CROWD, FREQUENT

_OWN_LEVELS = MAX_LEVELS // 2
MAX_CATEGORIES = 30_000
"""Beyond the commonest so many, categories are treated as rare."""
MAX_FAMILIES = MAX_LEVELS - 1
"""Their field needs a level for invented values."""
_INVENT_ABOVE = 0.1
_MOST_MERGED = 8
"""Rare codes to an invented one, where short codes leave little room. Past that they get longer."""
_AS_COMMON = 1.5
"""Categories are grouped by likeness only with those whose weights are within about this factor."""


class CategoryColumn(ModelledColumn):
    kind: Literal["category", "constant", "empty"] = "category"
    categories: tuple[Cell, ...] = Constraint(max_length=MAX_CATEGORIES + 1)
    """None stands for a missing cell."""
    weights: tuple[Annotated[int, Constraint(ge=0, le=2**40)], ...] = ()
    """Rows in each category. A rare value is redrawn by them, or evenly if there are none."""
    replaced: int = Constraint(default=0, ge=0, le=2**40)
    """How many rare categories were left out."""
    stand_in: AnyForm | None = None
    """Invents values in their place, where they held many rows. It has the last code."""
    foremost: tuple[Annotated[int, Constraint(ge=0)], ...] = ()
    """Where there are too many for a level each, the codes that get one before the commonest do."""
    grouped: tuple[Annotated[int, Constraint(ge=0)], ...] = ()
    """The codes that share levels, group after group. If empty, they go by their weights."""
    families: tuple[Annotated[int, Constraint(ge=0, lt=MAX_FAMILIES)], ...] = ()
    """Each category's, if they tell other columns. A last field draws it, to pick in a group."""
    closed: bool = False
    """Whether the recipe allows no other category."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.levels or len(self.weights) not in (0, len(self.categories)):
            raise ValueError("the categories and their weights do not agree")
        if self.families and not len(self.families) == len(self.weights) >= MAX_LEVELS:
            raise ValueError("the categories and their families do not agree")
        if max(self.foremost, default=0) >= self.levels:
            raise ValueError("a foremost category does not exist")
        if self.grouped and sorted(self.grouped) != sorted(self.sharing.tolist()):
            raise ValueError("the grouped categories are not those that share levels")
        return self

    @classmethod
    def judge(cls, profile: Profile) -> Verdict:
        if profile.storage.holds == "numbers":
            return Verdict(True, NumberColumn.judge(profile).reason)
        if profile.cells.dtype.kind == "b":
            return Verdict(True, "every value is true or false")
        return Verdict(True, "its values are labels that rows share")

    @classmethod
    def learn(cls, profile: Profile, reason: str, labels: Codes, rng: np.random.Generator) -> Self:
        counts, declared = profile.counts, profile.options.categories
        kept = _common(profile) if declared is None else _declared(profile, declared)
        rare = counts[~counts.index.astype(object).isin(list(kept))]
        invents = declared is None and (
            _hold_many(rare, profile) or (not kept and profile.known >= CROWD)
        )
        stand_in = _stand_in(profile, rng) if invents else None
        if profile.nullable or profile.options.missing or not (kept or stand_in):
            kept[None] = len(profile.cells) - profile.known
        try:
            categories = tuple(map(stored, kept))
        except TypeError as error:
            raise profile.unusable(f"values of the type {error}") from None
        return cls(
            name=profile.name,
            storage=profile.storage,
            reason=reason,
            categories=categories,
            weights=tuple(kept.values()),
            replaced=len(rare),
            stand_in=stand_in,
            closed=declared is not None,
        )

    def favouring(self, cells: pd.Series, labels: Codes, owners: Codes | None) -> Self:
        """With a level of their own for the categories that are commonest within any one class.

        In a shared level, a shop with many frauds would pass them to its honest neighbours.
        """
        if self.levels <= MAX_LEVELS:
            return self
        who = np.arange(len(cells)) if owners is None else owners
        held = pd.DataFrame({"code": self.codes(cells), "label": labels, "who": who})
        people = held[held["code"] >= 0].drop_duplicates().groupby(["code", "label"]).size()
        shares = (people / people.groupby("label").transform("sum"))[people >= CROWD]
        foremost = shares.groupby("code").max().nlargest(_OWN_LEVELS - self.invents).index
        return self.model_copy(update={"foremost": tuple(sorted(foremost.tolist()))})

    @property
    def sharing(self) -> Codes:
        """The codes without a level of their own, commonest first."""
        return self._by_weight[_OWN_LEVELS if self.levels > MAX_LEVELS else self.levels :]

    def grouped_along(self, places: Floats) -> Self:
        """With each group made of categories that are about as common, and near in `places`.

        An engine may draw a member with little regard to its group. The shares then stay right
        only because a group's weights are close, and every group lists its commonest first.
        """
        codes, size = self.sharing, self._group_size
        bands = _bands(np.array(self.weights)[codes], size)
        groups = np.argsort(np.lexsort((places[codes], bands))) // size
        grouped = codes[np.argsort(groups, kind="stable")]
        return self.model_copy(update={"grouped": tuple(grouped.tolist())})

    @property
    def invents(self) -> bool:
        return self.stand_in is not None

    @property
    def inventions(self) -> int:
        """How many values stand in for the rare ones: as many, if their shape has room.

        Half of the room stays spare, since `avoiding` can leave less of it.
        """
        if self.stand_in is None:
            return 0
        return min(self.replaced, room_of(self.stand_in) // 2 or self.replaced)

    def avoiding(self, real: Profile, rng: np.random.Generator) -> Self:
        return self.model_copy(update={"stand_in": _stand_in(real, rng) or self.stand_in})

    @property
    def levels(self) -> int:
        return len(self.categories) + (self.stand_in is not None)

    def codes(self, cells: pd.Series) -> Codes:
        """Each cell's place among the categories, or -1."""
        places = {opened(cell): code for code, cell in enumerate(self.categories)}
        found, values = pd.factorize(cells)
        return np.array([places.get(v, -1) for v in [*values.tolist(), None]], np.int64)[found]

    def from_codes(self, codes: Codes, rng: np.random.Generator) -> pd.Series:
        listed = pd.Series([*map(opened, self.categories)], dtype=object)
        if self.stand_in is None:
            return self.storage.restore(listed, listed).take(codes).reset_index(drop=True)
        rare = codes == len(listed)
        invented = self.stand_in.render(rng.integers(0, max(self.inventions, 1), rare.sum()), 0)
        cells = np.array([*listed, None], object)[codes]
        cells[rare] = self.storage.from_texts(invented)
        return self.storage.restore(pd.Series(cells, dtype=object), listed)

    def overwritten(self, cells: pd.Series, rows: Mask, values: pd.Series) -> pd.Series:
        """Drawn cells, with these rows set to another column's values, listed here or not."""
        listed = pd.Series([*map(opened, self.categories)], dtype=object)
        return self.storage.restore(cells.astype(object).mask(rows, values.astype(object)), listed)

    def fields(self) -> tuple[Field, ...]:
        if self.levels <= MAX_LEVELS:
            return (Field(name=self.name, levels=self.levels),) if self.levels > 1 else ()
        groups = -((_OWN_LEVELS - self.levels) // self._group_size)
        family = Field(name=f"{self.name} (family)", levels=int(self._families.max()) + 1)
        return (
            Field(name=self.name, levels=_OWN_LEVELS + groups),
            Field(name=f"{self.name} (within group)", levels=self._group_size),
            *([family] if self.families else []),
        )

    def without_rare(self, cells: pd.Series, labels: Codes, rng: np.random.Generator) -> pd.Series:
        """Drawn from all classes, a replacement could be a category that only frauds have."""
        rare, rows = self.codes(cells) < 0, np.arange(len(cells))
        usable = ~rare & cells.notna().to_numpy()
        for label in () if self.invents else np.unique(labels[rare]):
            own = labels == label
            if len(common := np.flatnonzero(own & usable)) >= FREQUENT:
                rows[own & rare] = rng.choice(common, np.count_nonzero(own & rare))
        return cells.take(rows) if rare.any() else cells

    def encode(self, cells: pd.Series, rng: np.random.Generator) -> Floats:
        codes = self.codes(cells)
        rare = codes < 0
        if self.stand_in is not None:
            codes[rare] = len(self.categories)
        else:
            weights = np.array(self.weights if any(self.weights) else [1] * self.levels, float)
            filled = weights * [cell is not None for cell in self.categories]
            weights = filled if filled.any() else weights  # a rare value is no blank
            codes[rare] = rng.choice(self.levels, rare.sum(), p=weights / weights.sum())
        if self.levels <= MAX_LEVELS:
            return codes.astype(float)[:, None][:, : self.levels - 1]
        level, member = self._levels_of(codes)
        spare = rng.integers(0, self._group_size, len(codes))
        family = [self._families[codes]] if self.families else []
        parts = level, np.where(level < _OWN_LEVELS, spare, member), *family
        return np.column_stack(parts).astype(float)

    def decode(self, values: Floats, rng: np.random.Generator) -> pd.Series:
        fields = values.astype(np.int64)
        if self.levels <= MAX_LEVELS:
            return self.from_codes(fields.sum(axis=1), rng)
        start = _OWN_LEVELS + (fields[:, 0] - _OWN_LEVELS) * self._group_size
        grouped = start + fields[:, 1] % np.minimum(self._group_size, self.levels - start)
        rank = np.where(fields[:, 0] < _OWN_LEVELS, fields[:, 0], grouped)
        codes = self._ranked[rank]
        if self.families:
            levels = self._levels_of(np.arange(self.levels))[0]
            weights = np.array([*self.weights, 1.0])[: self.levels]
            codes = of_families(codes, fields[:, 2], self._families, levels, weights, rng)
        return self.from_codes(codes, rng)

    def possible(self) -> pd.Series | None:
        if self.stand_in is not None:
            return None
        return self.from_codes(np.arange(self.levels), np.random.default_rng(0))

    def _levels_of(self, codes: Codes) -> tuple[Codes, Codes]:
        """And places within them. The first keep a level each; the rest share with others."""
        rank = np.argsort(self._ranked)[codes]
        group, member = np.divmod(rank - _OWN_LEVELS, self._group_size)
        return np.where(rank < _OWN_LEVELS, rank, _OWN_LEVELS + group), member

    @property
    def _families(self) -> Codes:
        """By code. Invented values are a family of their own."""
        return np.array([*self.families, max(self.families, default=0) + 1])[: self.levels]

    @property
    def _group_size(self) -> int:
        return -((_OWN_LEVELS - self.levels) // (MAX_LEVELS - _OWN_LEVELS))

    @property
    def _ranked(self) -> Codes:
        ranked = self._by_weight
        ranked[self.levels - len(self.grouped) :] = self.grouped
        return ranked

    @property
    def _by_weight(self) -> Codes:
        weights = np.full(self.levels, np.inf)
        weights[: len(self.weights)] = self.weights
        weights[list(self.foremost)] += sum(self.weights)
        return np.argsort(-weights, kind="stable")


def judge_constant(profile: Profile) -> Verdict:
    """Whether the column has one value or none, which makes it a category with no field."""
    if not profile.known:
        return Verdict(True, "every cell is missing")
    if profile.known < CROWD:
        return Verdict(True, f"fewer than {CROWD} cells are filled, too few to hide among")
    if profile.distinct == 1 and not profile.nullable and not judge_identity(profile).accepted:
        return Verdict(True, "every row has the same value")
    return Verdict(False, "its cells differ")


def _bands(weights: Codes, size: int) -> Codes:
    """Number the runs of whole groups that are about as common. `weights` descends."""
    bands, top = np.zeros(len(weights), np.int64), weights[0]
    for start in range(size, len(weights), size):
        if weights[start] * _AS_COMMON < top:
            bands[start:] += 1
            top = weights[start]
    return bands


def _common(profile: Profile) -> dict[Any, int]:
    """The categories to keep and their rows, in the order that the dtype gives them, or sorted."""
    counts = profile.counts[profile.counts >= CROWD].iloc[:MAX_CATEGORIES]
    rows = dict(zip(counts.index.tolist(), counts.tolist(), strict=True))
    if profile.storage.categorical:
        return {value: rows[value] for value in profile.cells.cat.categories if value in rows}
    return {value: rows[value] for value in sorted(rows, key=str)}


def _hold_many(rare: pd.Series, profile: Profile) -> bool:
    """Given common categories, a class's many rows in rare ones would pass for anybody's."""
    one_byte = profile.storage.dtype.lower().removeprefix("u").startswith("int8")
    if rare.sum() < FREQUENT or one_byte:  # which has no room for invented codes
        return False
    if len(rare) >= FREQUENT and rare.sum() > _INVENT_ABOVE * profile.known:
        return True
    if profile.nullable and profile.known - rare.sum() < min(rare.sum(), FREQUENT):
        return True  # its few common values would be multiplied
    return profile.sets_a_class_apart(
        profile.cells.isin(rare.index).to_numpy(), share=_INVENT_ABOVE
    )


def _declared(profile: Profile, declared: tuple[Any, ...]) -> dict[Any, int]:
    if len(declared) > MAX_CATEGORIES:
        raise cannot_be("a category", profile, f"lists more than {MAX_CATEGORIES:,} categories")
    texts = profile.textual and profile.storage.inside is None
    plain = pd.Series([str(value) if texts else value for value in declared], dtype=object)
    try:
        values = profile.storage.restore(plain).tolist()
    except (ValueError, TypeError):
        raise cannot_be("a category", profile, "its categories are not of its type") from None
    rows = dict(zip(profile.counts.index.tolist(), profile.counts.tolist(), strict=True))
    if profile.known and not any(value in rows for value in values):
        raise cannot_be("a category", profile, "no cell holds any of its categories")
    return {value: rows.get(value, 0) for value in values}


def _stand_in(profile: Profile, rng: np.random.Generator) -> AnyForm | None:
    if not (profile.textual or profile.whole):
        return None
    texts, need = profile.texts.iloc[:1000], -(-len(profile.texts) // _MOST_MERGED)
    if profile.textual and are_strings_of_marks(profile):
        return Shapes.learn(profile.texts, need, rng)
    if texts.str.contains(r"\d").mean() > 0.5 or texts.str.fullmatch("[A-Z]{2,4}").all():
        span = profile.storage.span
        return learn_codes(profile.texts, need, rng, integers=profile.whole, within=span)
    return made_up_words(profile.texts, rng)
