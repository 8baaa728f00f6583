"""Personal data among what the noise has let through, which costs nothing more to look at.

A busy customer's name or card passes any threshold, and must still not come out.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from duosynth.engines.dp.axes import Axis
from duosynth.recipe.columns import Content
from duosynth.synthesizer.private.headings import Heading
from duosynth.tables.invention.checks import luhn_digit
from duosynth.tables.invention.content import count_full_names, recognise
from duosynth.tables.kinds.key_values import are_likelier_times, of_one_length
from duosynth.tables.kinds.naming import LAST, LAST_TWO, names_people
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.matrix import Floats
from duosynth.tables.protection import FREQUENT

_LONG = 1e6
_FILLERS = 2
_DATED = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d\d){0,3}"
_PLACEHOLDER = r"9999\d*|\d*000|(\d)\1*"


def personal_content(heading: Heading, labels: Profile, unseen: bool) -> Content | None:
    """`unseen` says that many rows hold labels that the noise hides."""
    if labels.content:
        return labels.content
    if heading.numbers_somebody and labels.texts.str.contains(r"\d{5}").any():
        return "code"
    if heading.needed or not labels.known:
        return None
    long = labels.texts.str.contains(r"\d{7}") & ~labels.texts.str.fullmatch(_DATED)
    found = _among_few(labels, unseen) if labels.distinct <= FREQUENT else None
    return found or ("code" if long.mean() >= 0.5 and heading.keys_by_name else None)


def _among_few(labels: Profile, unseen: bool) -> Content | None:
    """The open path wants more values before it is sure, but a threshold may leave only one."""
    texts = labels.texts
    marked = texts[texts.str.contains("[1-9@]")]  # without an `unknown` or a 0 beside them
    if len(texts) - len(marked) <= _FILLERS:
        found = _as_many(marked, personal=False, postal=labels.named("address", LAST_TWO))
        if found == "card" or (unseen and found not in (None, "text")):
            return found
    if not unseen or labels.named("place"):
        return None
    if names_people(labels.words):
        return _as_many(texts, personal=True, postal=False)
    return "name" if 2 * count_full_names(texts, fewest=1) >= len(texts) else None


def _as_many(texts: pd.Series, *, personal: bool, postal: bool) -> Content | None:
    repeated = pd.concat([texts] * (FREQUENT + 1))
    return recognise(repeated, personal=personal, postal=postal, varied=False)


@dataclass(frozen=True)
class WholeNumbers:
    """What a column's bins show, leaving aside fillers and placeholders."""

    exact: pd.Series
    """As text, the long numbers that have a bin of their own, and so would come back."""
    bulk: Floats
    """Two numbers, rising, between which most rows lie."""
    all_exact: bool
    """Whether every bin is one number."""

    @classmethod
    def of(cls, axis: Axis) -> Self:
        spans = np.zeros((0, 2)) if axis.spans is None else axis.spans
        texts = pd.Series([f"{low:.0f}" for low in spans[:, 0]], dtype=object)
        alone = spans[:, 0] == spans[:, 1]
        kept = (spans[:, 1] > 0) & ~(alone & texts.str.fullmatch(_PLACEHOLDER).to_numpy(bool))
        exact = texts[kept & alone & (spans[:, 0] >= _LONG)]
        if not kept.any():
            return cls(exact, np.zeros(2), True)
        below = axis.shares[: len(spans)][kept].cumsum()
        first, last = spans[kept][np.searchsorted(below, below[-1] * np.array([0.1, 0.9]))]
        # The inner ends, since a bin may reach far past its rows.
        return cls(exact, np.sort([first[1], last[0]]), bool(alone.all()))

    def are_cards(self) -> bool:
        """No time starts as a card does, and one measurement in ten passes the check."""
        shaped = self.exact[self.exact.str.fullmatch(r"[2-6]\d{11,}|1800\d{11}")]
        valid = sum(luhn_digit(text[:-1]) == text[-1] for text in shaped)
        return bool(self.bulk[0] >= 1e11 and valid > len(self.exact) / 2 and not self._dated)

    def are_named_keys(self, heading: Heading) -> bool:
        """A `cc_num` is one, but a `visitors_num` of every size is a count."""
        if self.bulk[0] < _LONG or self._dated or not heading.keys_by_name:
            return False
        counted = heading.named("count", LAST) and self.bulk[0] < 1e9
        return not counted or of_one_length(self.bulk, from_digits=7)

    def may_be_keys(self, heading: Heading) -> bool:
        """Long numbers that recur may be somebody's, or be populations."""
        timed = are_likelier_times(self.bulk)
        measured = timed or self._dated or heading.named("time") or heading.named("money")
        return bool(len(self.exact) and self.bulk[0] >= _LONG and not measured)

    @property
    def _dated(self) -> bool:
        return bool(len(self.exact) and self.exact.str.fullmatch(_DATED).all())
