"""Tell the user of a key that may be no secret, and whose invented values cost a model much."""

import numpy as np
import pandas as pd

from duosynth.core.errors import notify
from duosynth.recipe.columns import section_of
from duosynth.tables.kinds.key_names import key_by_name
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.matrix import Codes, Mask
from duosynth.tables.protection import FREQUENT

_MOST_VALUES, _SHORT = 1_000, 10_000
_APART = 0.2  # of the rare class's rows


def notify_of_lost_signal(profile: Profile, labels: Codes) -> None:
    """Any other key may be a person's, and nobody expects a `merchant_id` to come back."""
    business = profile.words[-1:] in (["merchant"], ["terminal"]) and not profile.named("id")
    if profile.options.kind or profile.distinct > _MOST_VALUES:
        return
    if not (business or _has_short_codes(profile) or _is_a_key_by_style_alone(profile)):
        return
    known = profile.cells.notna().to_numpy()
    keys, labels = pd.factorize(profile.cells[known])[0], labels[known]
    sizes = np.bincount(labels)
    if (sizes >= FREQUENT).sum() < 2:
        return
    rare = labels == np.where(sizes >= FREQUENT, sizes, np.inf).argmin()
    if _distance(keys, rare) - _distance(keys, np.random.default_rng(0).permutation(rare)) > _APART:
        notify(
            f"{profile.name!r} helps to tell the classes apart, but is read as a key, and a model "
            "learns nothing from invented values. Only if its values name no person and are no "
            f'secret, set kind = "category" in the recipe\'s {section_of(profile.name)}.'
        )


def _is_a_key_by_style_alone(profile: Profile) -> bool:
    """As the codes of a `dealer` or a `branch` are, under a name that speaks of nobody."""
    hints = ("id", "entity", "file", "somebody", "role", "handle", "other party", "registry")
    named = any(map(profile.named, hints)) or key_by_name(profile)
    return not named and profile.content is None and profile.rare_share < 0.5


def _has_short_codes(profile: Profile) -> bool:
    """A short number under `card2` or `device` is as likely to stand for an issuer or a model."""
    named = profile.words in (["card"], ["device"])
    return named and profile.whole and bool((profile.spread[0] < _SHORT).all())


def _distance(keys: Codes, rare: Mask) -> float:
    own, others = (np.bincount(keys, side) / side.sum() for side in (rare, ~rare))
    return float(np.abs(own - others).sum() / 2)
