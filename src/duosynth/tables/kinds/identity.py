"""Tell values that name somebody or something from measurements and categories."""

import re

import numpy as np

from duosynth.tables.kinds.base import Verdict
from duosynth.tables.kinds.month_text import MONTH_TEXT
from duosynth.tables.kinds.naming import ends_in_code, suggests
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.time_numbers import are_unix_times, calendar_unit
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, FREQUENT

_CONTENTS = {
    "code": "device IDs, hashes or account numbers",
    "name": "people's names",
    "email": "e-mail addresses",
    "phone": "phone numbers",
    "card": "card numbers that pass the Luhn check",
    "iban": "IBANs",
    "ip": "IP addresses",
    "address": "street addresses",
    "text": "free text",
}
_LAST, _LAST_TWO = slice(-1, None), slice(-2, None)
_MANY = 100
_NEARLY_ALL = 0.95
_HOLDERS = ("whose", "somebody", "entity", "far end", "other party", "middleman", "handle")


def judge_identity(profile: Profile) -> Verdict:
    if not (
        profile.whole or (profile.storage.holds == "labels" and profile.cells.dtype.kind != "b")
    ):
        return Verdict(False, "it holds neither text nor whole numbers")
    if profile.content is not None:
        return Verdict(True, f"its values are {_CONTENTS[profile.content]}")
    if names_codes(profile) and not _codes_single_out(profile):
        return Verdict(False, "its name says that it holds codes")
    if profile.named("label", _LAST_TWO) and profile.rare_share < 0.5:
        return Verdict(False, "its name says that it holds labels")
    reason = _by_name(profile) or (_by_numbers(profile) if profile.whole else _by_text(profile))
    return Verdict(reason is not None, reason or "its values do not single anything out")


def names_codes(profile: Profile) -> bool:
    """As `billing_zip` does, but not `orders_per_zip` or `txn_count_mcc`."""
    words = profile.words
    tallied = len(words) > 2 and words[-2] in ("per", "count") and words[-1] != "code"
    return profile.named("code", _LAST) and not (tallied and _may_be_measures(profile))


def resembles_a_key(profile: Profile) -> bool:
    """Whether it repeats long numbers, which may be a town's population or somebody's phone."""
    least = CROWD if profile.rare_share < 0.5 else FREQUENT
    if profile.whole:
        values, counts = profile.spread
        recurring = values[(counts >= least) & (values >= 1e5)]
        many = len(recurring) >= CROWD and (recurring % 10 != 0).mean() > 0.5
        return bool(many and not calendar_unit(recurring))
    if not profile.textual:
        return False
    texts = profile.texts[profile.counts.to_numpy() >= least].iloc[:1000]
    return bool(texts.str.contains(r"\d{8}|@").sum() >= CROWD)


def _codes_single_out(profile: Profile) -> bool:
    """A customer's code is a key, and so is one that hardly repeats. A postcode is neither."""
    share = 1 if profile.used_as_category else _NEARLY_ALL
    return profile.distinct >= share * profile.known or _codes_a_holder(profile)


def _codes_a_holder(profile: Profile) -> bool:
    """A few hundred codes of accounts, merchants or phones number ledgers, trades or countries."""
    if profile.used_as_category or not ends_in_code(profile.name):
        return False
    before = slice(-2, -1)
    if profile.named("somebody", before):
        return profile.distinct > FREQUENT
    return profile.named("entity", before) and profile.distinct > 10 * _MANY


def _by_name(profile: Profile) -> str | None:
    if not (profile.whole or profile.textual) or profile.named("time", _LAST_TWO):
        return None
    if _names_a_measure(profile):
        return None
    if _codes_a_holder(profile) or _reaches_somebody(profile):
        return "its name suggests a key"
    entity = profile.named("entity", _LAST_TWO)
    keyed = profile.named("id", _LAST) or profile.words[:1] == ["id"]
    numbered = profile.named("count", _LAST)
    if entity and keyed and (profile.whole or profile.texts.iloc[:100].str.contains(r"\d").all()):
        fewest = 2
    elif entity and (keyed or numbered):
        fewest = FREQUENT
    elif keyed or numbered:
        fewest = min(_MANY if keyed or _numbers_files(profile) else 10 * _MANY, profile.known // 2)
    elif profile.named("entity", _LAST):  # "terminal", but not "logins_per_user" or "device_type"
        plausible = len(profile.words) == 1 if profile.whole else _coded(profile)
        fewest = FREQUENT if plausible else profile.known
    else:
        return None
    return "its name suggests a key" if profile.distinct > fewest else None


def _names_a_measure(profile: Profile) -> bool:
    """As `id_check_score` and `users_per_device_id` do. `id_02` is one of many features.

    Only a name that leaves no doubt counts, since a key that is missed comes back real.
    """
    words = profile.words
    each = len(words) > 3 and (words[-3] == "per" or words[-4:-2] == ["count", "by"])
    tallied = each and profile.named("entity", slice(-2, -1))
    scored = words[-1:] in (["score"], ["count"])
    numbered = bool(re.fullmatch(r"id_\d\d", profile.name))
    return (tallied or scored or numbered) and _may_be_measures(profile)


def _may_be_measures(profile: Profile) -> bool:
    """Long numbers of one length are codes, whatever the name says."""
    if not (profile.whole and profile.known):
        return False
    return not _of_one_length(profile.spread[0], from_digits=5)


def _reaches_somebody(profile: Profile) -> bool:
    """A username, or somebody's phone, account or IP address.

    Every other word must say whose it is: `distance_to_ip` and `savings_account` are measures.
    """
    if profile.used_as_category or profile.distinct <= _MANY:
        return False
    words = profile.words
    if words[-2:] == ["user", "name"]:
        return profile.textual
    if words[-2:] in (["ip", "address"], ["ip", "addr"]):
        words = words[:-1]
    named = suggests("handle", words[-1:]) or (len(words) > 1 and suggests("serial", words[-1:]))
    if not (named and all(any(suggests(h, [word]) for h in _HOLDERS) for word in words[:-1])):
        return False
    # Words under such a name are a phone's model or a ledger's account.
    return profile.whole or profile.texts.iloc[:1000].str.contains(r"\d{4}|@").mean() > 0.8


def _numbers_files(profile: Profile) -> bool:
    """A policy's number, but not a number of claims, whose rows thin out towards its extremes."""
    if not profile.named("file", _LAST_TWO):
        return False
    return not profile.whole or _unevenness(profile.spread[1]) <= 4


def _by_text(profile: Profile) -> str | None:
    if not profile.textual and profile.counts.index.inferred_type not in ("mixed", "mixed-integer"):
        return None
    if profile.distinct > 0.5 * profile.known and profile.rare_share > 0.8:
        return "most of its values belong to one row or a few"
    if profile.distinct <= _MANY or not _coded(profile):
        return None
    sample = profile.texts.iloc[:1000]
    if sample.str.len().median() < 5 or sample.str.fullmatch(r"\d{1,6}").mean() > 0.5:
        return None
    stem = re.match(r"[a-z]{3,}(?=[_ -]?\d{1,4}$)", sample.iloc[0].lower())
    labelled = stem and not suggests("entity", [stem[0]]) and not suggests("id", [stem[0]])
    if labelled and profile.distinct <= 10 * _MANY and profile.rare_share < 0.5:
        return None  # such as "store_17"
    return "it holds many codes of one style"


def _coded(profile: Profile) -> bool:
    sample = profile.texts.iloc[:1000]
    numbered = sample.str.fullmatch(r"\S*\d{3}\S*|\S*[A-Za-z][_#-]\d+").mean() > 0.8
    lengths = sample.str.len()
    fixed = lengths.nunique() == 1 and lengths.iloc[0] >= 8 and not sample.str.contains(" ").any()
    dated = sample.str.fullmatch(MONTH_TEXT).mean() > 0.8
    return bool((numbered or fixed) and not dated)


def _by_numbers(profile: Profile) -> str | None:
    values, counts = profile.spread
    if profile.named("time") or profile.named("money") or len(values) < FREQUENT:
        return None
    low, middle, high = values[[len(values) // 4, len(values) // 2, 3 * len(values) // 4]]
    # Half the rows lie between the quartiles, so a measurement would repeat at least this often.
    by_chance = (profile.known / 2) ** 2 / (2 * max(high - low, 1))
    if profile.distinct == profile.known and by_chance >= 8:
        return "no whole number repeats, though measurements this close together would"
    if middle > 2**53 or values[0] < -(2**53):
        return None if are_unix_times(values) else "its integers are too long to be measurements"
    if _long_codes(values):
        return "its whole numbers are long, and all of one length"
    return "it numbers things that recur, each at its own rate" if _roster(values, counts) else None


def _long_codes(values: Floats) -> bool:
    if not _of_one_length(values, from_digits=8):
        return False
    dates = values[0] > 19e6 and values[-1] < 21e6
    # Twelve digits are a phone number, sooner than milliseconds before 2001.
    times = are_unix_times(values) and not 1e11 < values[0] < 1e12
    return not times and not dates and bool((values % 10 != 0).mean() > 0.5)


def _of_one_length(rising: Floats, *, from_digits: int) -> bool:
    first, last = (len(str(int(value))) for value in rising[[0, -1]])
    return bool(rising[0] > 0 and first == last >= from_digits)


def _roster(values: Floats, counts: Codes) -> bool:
    """Whether the numbers fill a range evenly while neighbours' frequencies are unrelated."""
    if len(values) < 5 * _MANY or len(values) < 0.7 * (values[-1] - values[0]):
        return False
    level = _unevenness(counts) <= 1.5
    # Counts of a measurement differ from their neighbours' only by Poisson noise, unless it heaps
    # on round numbers, which the median ignores.
    return bool(level and np.median(np.abs(np.diff(counts))) > 1.5 * np.sqrt(counts.mean()))


def _unevenness(counts: Codes) -> float:
    """How many times commoner a typical value is in one quarter of the values than in another."""
    quarters = [np.median(part) for part in np.array_split(counts, min(4, len(counts)))]
    return float(max(quarters) / min(quarters))
