"""The target's labels, which are as secret as any category unless the recipe lists them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from duosynth.core.errors import SettingError, TableError, notify
from duosynth.engines.dp.noise import sigma_for, threshold_for
from duosynth.engines.dp.vault import Noisy, Vault
from duosynth.recipe.columns import section_of
from duosynth.recipe.model import Label
from duosynth.synthesizer.private.allowance import Allowance, labels_delta
from duosynth.synthesizer.private.categories import declared_categories, frequent_labels, listing
from duosynth.synthesizer.private.headings import Heading
from duosynth.synthesizer.private.views import Listed
from duosynth.tables.classes import MAX_CLASSES, Classes
from duosynth.tables.protection import CROWD

PURPOSE = "class labels and counts"
_FIRST_SHARE, _SECOND_SHARE = 0.03, 0.25


@dataclass(frozen=True)
class Target:
    sorter: Listed
    sizes: Noisy

    def classes(self, sizes: list[float], positive: Label | None) -> Classes:
        record = self.sorter.categories
        classes = Classes(
            target=record.name,
            dtype="category" if record.storage.categorical else record.storage.dtype,
            ordered=record.storage.categorical == "ordered",
            labels=record.categories,
            counts=tuple(max(1, round(size)) for size in sizes),
            rare=int(np.argmin(sizes)),
        )
        if positive is None:
            return classes
        return classes.model_copy(update={"rare": classes.find(positive)})


def find_target(vault: Vault, heading: Heading, rows: Noisy) -> Target:
    whole = vault.accountant.rho
    if (declared := declared_categories(heading)) is not None:
        sorter = _sorter(heading, declared)
        target = Target(sorter, vault.histogram(PURPOSE, sorter, whole * _FIRST_SHARE))
        if _left_out(rows, target.sizes):
            notify(f"Many rows have no {heading.name!r}, or none that the recipe lists: left out.")
        return target
    # A cheap look finds all but a very small class. Only if one is missed is a dear one taken.
    for share in (_FIRST_SHARE, _SECOND_SHARE):
        allowance = Allowance(whole * share, labels_delta(vault.accountant), rows.counts[0])
        found = frequent_labels(vault, PURPOSE, heading, allowance)
        missed = _left_out(rows, Noisy(np.array([*found.values()]), sigma_for(allowance.rho)))
        found.pop(None, None)
        if len(found) > 1 and not missed:
            break
    else:
        _explain_missed(heading, len(found), allowance)
    sizes = Noisy(np.array([*found.values()]), sigma_for(allowance.rho))
    return Target(_sorter(heading, list(found)), sizes)


def _left_out(rows: Noisy, sizes: Noisy) -> bool:
    doubt = np.sqrt(rows.sigma**2 + len(sizes.counts) * sizes.sigma**2)
    return bool(rows.counts[0] - sizes.counts.sum() > 3 * doubt)


def _explain_missed(heading: Heading, found: int, allowance: Allowance) -> None:
    least = threshold_for(allowance.rho, allowance.delta) + CROWD
    reason = f"At this ε a class needs about {least:,} rows for its label to be found privately"
    remedy = f"List the labels as categories = [...] under {section_of(heading.name)} in the recipe"
    if found < 2:
        raise TableError(
            f"{heading.name!r} shows {'only one class' if found else 'no class'}. {reason}. "
            f"{remedy}, or raise epsilon."
        )
    notify(f"Some rows of {heading.name!r} seem to be in smaller classes. {reason}. {remedy}.")


def _sorter(heading: Heading, labels: list[Any]) -> Listed:
    if not 2 <= len(labels) <= MAX_CLASSES:
        raise SettingError(
            f"A target has 2 to {MAX_CLASSES} classes, and {heading.name!r} has {len(labels)}. "
            "Name the column that holds the class, or correct its categories."
        )
    if not all(isinstance(label, Label) for label in labels):
        raise TableError(f"The labels in {heading.name!r} must be text, numbers or booleans.")
    return Listed(listing(heading, labels))
