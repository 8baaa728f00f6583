"""Choose how a column's values are invented.

A form's `render(index, seed)` gives a different text for each index, and never a real value.
"""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from duosynth.recipe.columns import Content
from duosynth.tables.invention.codes import Counter, Shapes
from duosynth.tables.invention.people import Addresses, Words

AnyForm = Annotated[Counter | Shapes | Words | Addresses, Field(discriminator="form")]

_DOCUMENTATION_IPV6 = "2001:db8:"


def learn_form(
    real: pd.Series,
    content: Content | None,
    rng: np.random.Generator,
    *,
    integers: bool = False,
    within: range | None = None,
) -> AnyForm:
    """`real` holds each of the column's values once, as text, indexed by a person who holds it."""
    if content == "card" and real.str.contains(r"\d$").mean() > 0.5:
        return Shapes.learn(real[real.str.contains(r"\d$")], len(real), rng, "luhn")
    if content == "iban" and not integers and (real.str.len() > 4).mean() > 0.5:
        return Shapes.learn(real[real.str.len() > 4], len(real), rng, "iban")
    if integers or content in ("code", "phone", "card", "iban"):
        return learn_codes(real, len(real), rng, integers=integers, within=within)
    if content == "ip":
        return Addresses.learn(real, rng) or Shapes.anonymous(real, rng, _DOCUMENTATION_IPV6)
    if content in ("email", "address", "text"):
        return Words.learn(real, content, rng)
    if content == "name" and real.str.contains("[ ,\u00a0]").mean() > 0.5:
        return Words.learn(
            real, "surname first" if real.str.contains(",").mean() > 0.5 else "name", rng
        )
    if real.str.match("https?://").mean() > 0.5:
        return Words.learn(real, "link", rng)
    if content == "name" or _wordy(real):
        return made_up_words(real, rng)
    return learn_form(real, "code", rng)


def learn_codes(
    real: pd.Series, need: int, rng: np.random.Generator, *, integers: bool, within: range | None
) -> Counter | Shapes:
    """Codes keep the real ones' length, and stay `within` their type, if `need` fit twice over."""
    counter = Counter.learn(real, need, rng, integers=integers, within=within)
    return counter or Shapes.learn(real, need, rng)


def room_of(form: AnyForm) -> int:
    """How many values a form has in the real ones' shape. 0 if it has none, or no limit."""
    return form.room if isinstance(form, Counter | Shapes) else 0


def made_up_words(real: pd.Series, rng: np.random.Generator) -> Words:
    return Words.learn(real, "word", rng)


def _wordy(real: pd.Series) -> bool:
    """Whether the values are words of any length rather than codes."""
    sample = real.iloc[:: len(real) // 500 + 1]
    free = sample.str.len().nunique() > 3 or not sample.str.isascii().all()
    return bool(free and sample.str.contains(r"\d").mean() < 0.2)
