"""What a column's values say of whether they are keys."""

import re

import numpy as np
import pandas as pd

from duosynth.tables.invention.content import count_full_names
from duosynth.tables.kinds.month_text import MONTH_TEXT
from duosynth.tables.kinds.naming import ends_in_code, names_a_role, names_dates, suggests
from duosynth.tables.kinds.profile import MANY, Profile
from duosynth.tables.kinds.time_numbers import are_unix_times, calendar_unit, fits_unit
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, FREQUENT

_MOST_LABELS, _LONG_CODE, _LEAST_DIGITS = 50, 7, 4
_USUAL_MARK, _NEARLY_ALL = 0.4, 0.9  # of the distinct values
_WEEK = r"(?:19|20)\d\d[- ]?W[0-5]?\d"
_DATE = r"(?:19|20)\d\d-[01]\d-[0-3]\d"
_SPAN = rf"{_DATE} ?(?:/|-|to) ?{_DATE}"


def resembles_a_key(profile: Profile) -> bool:
    """Whether it repeats long numbers or short codes: populations and flights, or somebody's."""
    least = CROWD if profile.rare_share < 0.5 else FREQUENT
    if profile.numbered:
        values, counts = profile.spread
        recurring = values[(counts >= least) & (values >= 1e5)]
        many = len(recurring) >= CROWD and _mostly_not_round(recurring)
        return bool(many and not _spell_dates(recurring, profile))
    if not profile.mostly_text:
        return False
    texts = profile.texts[profile.counts.to_numpy() >= least].iloc[:1000]
    numerous = len(texts) > MANY and _may_number_people(profile)
    return bool(numerous or texts.str.contains(r"\d{8}|@").sum() >= CROWD)


def _spell_dates(rising: Floats, profile: Profile) -> bool:
    """A short run of serial numbers can too, so a few dates need a name that says so."""
    dated = profile.named("period") or profile.named("time") or names_dates(profile.name)
    spelled = (fits_unit(rising, unit).all() for unit in ("yyyymm", "yyyymmdd"))
    return bool(calendar_unit(rising) or (dated and any(spelled)))


def _may_number_people(profile: Profile) -> bool:
    if not profile.named("code"):
        return _in_short_groups(profile)
    vague = ends_in_code(profile.name) and not any(
        profile.named(hint, slice(-1)) for hint in ("code", "label", "home")
    )
    return vague and are_long_codes(profile)


def are_long_codes(profile: Profile) -> bool:
    """Longer than a list of categories needs, and not words."""
    if not (profile.numbered or profile.mostly_text):
        return False
    texts = profile.texts.iloc[:1000]
    numbered = texts.str.count(r"\d") >= _LEAST_DIGITS
    return bool((numbered & (texts.str.count(r"[A-Za-z\d]") >= _LONG_CODE)).mean() > 0.8)


def hides_people(profile: Profile) -> bool:
    """Whether some common values are people's names, as among a `payee`'s shops."""
    if not profile.mostly_text or any(profile.named(hint) for hint in ("place", "home")):
        return False
    return count_full_names(profile.texts[profile.counts.to_numpy() >= CROWD]) >= CROWD


def may_name_people(profile: Profile) -> bool:
    """Words under `created_by`, `user` or `borrower`, too few to be taken for a key."""
    words = profile.words
    editor = words[-1:] == ["by"] and profile.named("editing", slice(-2, -1))
    login = words[-2:] == ["user", "name"] or words[-1:] in (["user"], ["login"], ["alias"])
    if not (editor or login or names_a_role(words)):
        return False
    return profile.mostly_text and profile.distinct >= (CROWD if editor or login else FREQUENT)


def are_shared_periods(profile: Profile) -> bool:
    """A calendar's weeks would pass for codes. Spans that overlap are people's stays or terms."""
    if not profile.mostly_text or profile.rare_share >= 0.5 or profile.options.content:
        return False
    if not profile.texts.str.fullmatch(_SPAN).all():
        return bool(profile.texts.str.fullmatch(_WEEK).all())
    spans = profile.texts.sort_values()
    return bool((spans.str[:10].to_numpy()[1:] >= spans.str[-10:].to_numpy()[:-1]).all())


def key_by_text(profile: Profile) -> str | None:
    mixed = profile.counts.index.inferred_type in ("mixed", "mixed-integer")
    if not (profile.mostly_text or mixed):
        return None
    if profile.distinct > 0.5 * profile.known and profile.rare_share > 0.8:
        return "most of its values belong to one row or a few"
    if profile.distinct <= MANY or not is_coded(profile) or are_strings_of_marks(profile):
        return None
    sample = profile.texts.iloc[:1000]
    if sample.str.len().median() < 5 or sample.str.fullmatch(r"\d{1,6}").mean() > 0.5:
        return None
    stem = re.match(r"[a-z]{3,}(?=[_ -]?\d{1,4}$)", sample.iloc[0].lower())
    labelled = stem and not suggests("entity", [stem[0]]) and not suggests("id", [stem[0]])
    few = profile.distinct <= 10 * MANY and profile.rare_share < 0.5
    if labelled and few and not _is_long_and_grouped(profile):
        return None  # such as "store_17"
    return "it holds many codes of one style"


def are_strings_of_marks(profile: Profile) -> bool:
    """A mark for each month or check, as in `CC1CCC`: every place has its usual one.

    Serial numbers have some place in which many symbols are about as common. And only plain
    strings may recur: an intricate one that does is one person's, in several rows.
    """
    sample = profile.texts.iloc[:: len(profile.texts) // 1000 + 1]
    if len(sample) < FREQUENT or sample.str.len().nunique() > 1:
        return False
    common = profile.counts.to_numpy() >= CROWD
    if common.all() or not common.any() or not (usual := _usual_marks(sample)):
        return False
    odd = np.sum([profile.texts.str[place] != mark for place, mark in enumerate(usual)], axis=0)
    return bool(np.quantile(odd[common], _NEARLY_ALL) < np.median(odd[~common]))


def _usual_marks(alike: pd.Series) -> list[str]:
    """One for each place of these equally long texts, or none if some place lacks one."""
    usual = []
    for place in range(len(alike.iloc[0])):
        shares = alike.str[place].value_counts(normalize=True)
        if shares.iloc[0] <= _USUAL_MARK:
            return []
        usual.append(shares.index[0])
    return usual


def is_coded(profile: Profile) -> bool:
    sample = profile.texts.iloc[:1000]
    numbered = sample.str.fullmatch(r"\S*\d{3}\S*|\S*[A-Za-z][_#-]\d+").mean() > 0.8
    lengths = sample.str.len()
    fixed = lengths.nunique() == 1 and lengths.iloc[0] >= 8 and not sample.str.contains(" ").any()
    dated = sample.str.fullmatch(MONTH_TEXT).mean() > 0.8
    return bool((numbered or fixed or _is_long_and_grouped(profile)) and not dated)


def _is_long_and_grouped(profile: Profile) -> bool:
    """Shorter ones are as likely to be flights or courses."""
    letters = profile.texts.iloc[:1000].str.count(r"[A-Za-z\d]").median()
    return not profile.used_as_category and letters >= _LONG_CODE and _in_short_groups(profile)


def _in_short_groups(profile: Profile) -> bool:
    """As number plates and insurance numbers are: with no word, and no mere label or unit."""
    texts = profile.texts.iloc[:1000].str.upper()
    grouped = texts.str.contains(r"\d") & ~texts.str.contains(r"[A-Z]{4}|[^A-Z\d /-]")
    lettered = texts.str.replace("[^A-Z]", "", regex=True).nunique() > _MOST_LABELS
    return bool((grouped if lettered else texts.str.fullmatch(r"\d+( \d+)+")).mean() > 0.8)


def key_by_numbers(profile: Profile) -> str | None:
    values, counts = profile.spread
    if profile.named("time") or profile.named("money") or len(values) < FREQUENT:
        return None
    low, middle, high = values[[len(values) // 4, len(values) // 2, 3 * len(values) // 4]]
    # Half the rows lie between the quartiles, so a measurement would repeat at least this often.
    by_chance = (profile.known / 2) ** 2 / (2 * max(high - low, 1))
    if profile.distinct == profile.known and by_chance >= 8:
        return "no whole number repeats, though measurements this close together would"
    if middle > 2**53 or values[0] < -(2**53):
        measured = are_unix_times(values) or not profile.whole  # any float of that size is whole
        return None if measured else "its integers are too long to be measurements"
    if _long_codes(values):
        return "its whole numbers are long, and all of one length"
    return "it numbers things that recur, each at its own rate" if _roster(values, counts) else None


def _long_codes(values: Floats) -> bool:
    if not of_one_length(values, from_digits=8):
        return False
    dates = values[0] > 19e6 and values[-1] < 21e6
    return not are_likelier_times(values) and not dates and _mostly_not_round(values)


def are_likelier_times(rising: Floats) -> bool:
    """Twelve digits are a phone number, sooner than milliseconds before 2001."""
    return are_unix_times(rising) and not 1e11 < rising[0] < 1e12


def of_one_length(rising: Floats, *, from_digits: int) -> bool:
    first, last = (len(str(int(value))) for value in rising[[0, -1]])
    return bool(rising[0] > 0 and first == last >= from_digits)


def _roster(values: Floats, counts: Codes) -> bool:
    """Whether the numbers fill a range evenly while neighbours' frequencies are unrelated."""
    if len(values) < 5 * MANY or len(values) < 0.7 * (values[-1] - values[0]):
        return False
    level = unevenness(counts) <= 1.5
    # Counts of a measurement differ from their neighbours' only by Poisson noise, unless it heaps
    # on round numbers, which the median ignores.
    return bool(level and np.median(np.abs(np.diff(counts))) > 1.5 * np.sqrt(counts.mean()))


def unevenness(counts: Codes) -> float:
    """How many times commoner a typical value is in one quarter of the values than in another."""
    quarters = [np.median(part) for part in np.array_split(counts, min(4, len(counts)))]
    return float(max(quarters) / min(quarters))


def _mostly_not_round(values: Floats) -> bool:
    return bool((values % 10 != 0).mean() > 0.5)
