"""Warn of a column that may tell people apart, under a name that does not say so.

Its values alone cannot show whether it stands for people, towns or products, so the user decides.
"""

import pandas as pd

from duosynth.core.errors import listed, notify
from duosynth.recipe.columns import section_of
from duosynth.tables.kinds.detect import Finding
from duosynth.tables.kinds.naming import LAST_TWO
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.ranking import FEWEST_PEOPLE
from duosynth.tables.kinds.time_numbers import DAY
from duosynth.tables.kinds.timestamp import as_times
from duosynth.tables.kinds.traits import codes_of, fixed_by
from duosynth.tables.protection import CROWD

_IMPERSONAL = ("code", "label", "place", "time", "money")
_MOST_TRIED, _LEAST_FIXED = 8, 2
_GENERATION = 25 * 365 * DAY


def may_stand_for_people(profile: Profile, finding: Finding) -> bool:
    """Many values that recur: labels, whole numbers, or dates as far apart as birthdays are."""
    if profile.options.kind or not FEWEST_PEOPLE <= profile.distinct <= profile.known / CROWD:
        return False
    if finding.kind == "timestamp":
        dates = as_times(profile).spread[0]
        return bool(dates[-2] - dates[1] > _GENERATION)
    drawn = finding.kind == "category" or (finding.kind == "number" and profile.whole)
    return drawn and not any(profile.named(hint, LAST_TWO) for hint in _IMPERSONAL)


def notify_of_unnamed_people(features: pd.DataFrame, suspects: list[str]) -> None:
    codes = codes_of(features)
    for name in [name for name in suspects if name in codes][:_MOST_TRIED]:
        fixed = [other for other in fixed_by(codes[name], codes) if other != name]
        if len(fixed) >= _LEAST_FIXED:
            notify(
                f"Rows that agree in {name!r} also agree in {listed(fixed)}, and such values can "
                "come back together, which the audit does not count as a leak. If they are one "
                f'person\'s, add the customer key, or set kind = "key" in {section_of(name)} if '
                "it is that key. If not, set key = false under [audit]."
            )
            return
