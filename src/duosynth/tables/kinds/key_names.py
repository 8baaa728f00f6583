"""What a column's name says of whether its values are keys."""

import re

from duosynth.tables.invention.content import count_full_names
from duosynth.tables.kinds.key_values import (
    are_long_codes,
    is_coded,
    of_one_length,
    unevenness,
)
from duosynth.tables.kinds.naming import (
    LAST,
    LAST_TWO,
    ends_in_code,
    names_people,
    say_whose,
    suggests,
)
from duosynth.tables.kinds.profile import MANY, Profile
from duosynth.tables.protection import FREQUENT

_NEARLY_ALL = 0.95
_ACCOUNT_DIGITS = 8
_TALLIES = {"per", "by", "count", "cnt", "sum", "avg", "average", "mean", "median"}
_SOFTWARE = {
    "useragent": r"\w+/\d.*",
    "version": r"v?\d+(\.\d+)+",
    "resolution": r"\d+ ?[xX*×] ?\d+",
}
_OWN_CODE = r"(?i)[0-9a-f]{9}|[0-9a-f]{8}-|@"
"""What an app may add to name one device."""


def names_codes(profile: Profile) -> bool:
    """As `billing_zip` does, but not `orders_per_zip` or `avg_paid_mcc`."""
    words = profile.words
    tallied = len(words) > 2 and words[-1] != "code" and not _TALLIES.isdisjoint(words[:-1])
    coded = profile.named("code", LAST) or words[-2:] == ["mcc", "id"]
    return coded and not (tallied and _may_be_measures(profile))


def names_software(profile: Profile) -> bool:
    """A user agent reads like free text, and a version like an IP address, but many share each."""
    form = _SOFTWARE.get("".join(profile.words[-2:])) or _SOFTWARE.get("".join(profile.words[-1:]))
    if not (form and profile.mostly_text) or profile.options.content or profile.rare_share >= 0.5:
        return False
    texts = profile.texts.iloc[:1000]
    return bool(texts.str.fullmatch(form).mean() > 0.9 and not texts.str.contains(_OWN_CODE).any())


def codes_single_out(profile: Profile) -> bool:
    """A customer's code is a key, and so is one that hardly repeats. A postcode is neither."""
    share = 1 if profile.used_as_category else _NEARLY_ALL
    return profile.distinct >= share * profile.known or _codes_a_holder(profile)


def _codes_a_holder(profile: Profile) -> bool:
    """A few hundred codes of accounts, merchants or phones number ledgers, trades or countries."""
    if profile.used_as_category or not ends_in_code(profile.name):
        return False
    before = slice(-2, -1)
    if profile.words[before] == ["id"] and not profile.named("label"):
        return profile.distinct > (FREQUENT if say_whose(profile.words[:-2]) else MANY)
    if profile.named("somebody", before):
        return profile.distinct > FREQUENT
    if profile.named("registry", before) or profile.named("file", before):
        return profile.distinct > MANY and are_long_codes(profile)  # short ones are rates or plans
    return profile.named("entity", before) and profile.distinct > 10 * MANY


def key_by_name(profile: Profile) -> str | None:
    if not (profile.numbered or profile.mostly_text) or profile.named("time", LAST_TWO):
        return None
    if _names_a_measure(profile):
        return None
    if _codes_a_holder(profile) or _reaches_somebody(profile) or profile.lists_a_role:
        return "its name suggests a key"
    if _names_a_few(profile):
        return "its name suggests a key, however few its values"
    entity = profile.named("entity", LAST_TWO)
    keyed = profile.named("id", LAST) or profile.words[:1] == ["id"]
    filed = profile.named("serial", LAST) and profile.named("file", LAST_TWO)
    numbered = profile.named("count", LAST) or filed
    if (
        entity
        and keyed
        and (profile.numbered or profile.texts.iloc[:100].str.contains(r"\d").all())
    ):
        fewest = 2
    elif entity and (keyed or numbered):
        fewest = FREQUENT
    elif keyed or numbered:
        fewest = min(MANY if keyed or _numbers_files(profile) else 10 * MANY, profile.known // 2)
    elif profile.named("entity", LAST):  # "terminal", but not "logins_per_user" or "device_type"
        bare = profile.whole and len(profile.words) == 1
        plausible = bare if profile.numbered else is_coded(profile)
        fewest = FREQUENT if plausible else profile.known
    else:
        return None
    return "its name suggests a key" if profile.distinct > fewest else None


def _names_a_few(profile: Profile) -> bool:
    """As a statement does its holder and their accounts. A `gl_account_no` is nobody's."""
    words, before = profile.words, slice(-2, -1)
    if profile.used_as_category or not profile.known:
        return False
    if names_people(words) and profile.distinct == 1:
        return _is_a_holder(profile)
    numbered = profile.named("id", LAST) or profile.named("count", LAST)
    owned = profile.named("somebody", before) or words[before] in (["account"], ["acct"], ["card"])
    numbers_a_holder = numbered and owned and say_whose(words[:-2])
    if not (numbers_a_holder or profile.named("personal number", LAST)):
        return False
    return bool((profile.texts.iloc[:1000].str.count(r"\d") >= _ACCOUNT_DIGITS).mean() > 0.8)


def _is_a_holder(profile: Profile) -> bool:
    """An `account_name` is as often `Operating Expenses`."""
    name = profile.texts
    if profile.named("somebody") or profile.named("role"):
        return bool(name.str.contains(r"\D{2} \D{2}").all())
    titled = name.str.contains(r"(?i)^(?:mrs?|ms|miss|dr)\.? ").all()
    return bool(titled or count_full_names(name, fewest=1))


def _names_a_measure(profile: Profile) -> bool:
    """As `id_check_score` and `users_per_device_id` do. `id_02` is one of many features.

    Only a name that leaves no doubt counts, since a key that is missed comes back real.
    """
    words = profile.words
    each = len(words) > 3 and (words[-3] in ("per", "same") or words[-4:-2] == ["count", "by"])
    tallied = each and profile.named("entity", slice(-2, -1))
    scored = words[-1:] in (["score"], ["count"])
    numbered = bool(re.fullmatch(r"id_\d\d", profile.name))
    return (tallied or scored or numbered) and _may_be_measures(profile)


def _may_be_measures(profile: Profile) -> bool:
    """Long numbers of one length are codes, whatever the name says."""
    mixed = profile.mostly_text and not profile.textual  # scores with a word among them, say
    if not ((profile.numbered or mixed) and 2 * profile.spread[1].sum() > profile.known):
        return False
    return not of_one_length(profile.spread[0], from_digits=5)


def _reaches_somebody(profile: Profile) -> bool:
    """A username, or somebody's phone, account or IP address.

    Every other word must say whose it is: `distance_to_ip` and `savings_account` are measures.
    """
    if profile.used_as_category or profile.distinct <= MANY:
        return False
    words = profile.words
    if words[-2:] == ["user", "name"]:
        return profile.mostly_text
    if words[-2:] in (["ip", "address"], ["ip", "addr"]):
        words = words[:-1]
    named = suggests("handle", words[-1:]) or (len(words) > 1 and suggests("serial", words[-1:]))
    if not (named and say_whose(words[:-1])):
        return False
    # Words under such a name are a phone's model or a ledger's account.
    return profile.numbered or profile.texts.iloc[:1000].str.contains(r"\d{4}|@").mean() > 0.8


def _numbers_files(profile: Profile) -> bool:
    """A policy's number, but not a number of claims, whose rows thin out towards its extremes."""
    if not profile.named("file", LAST_TWO):
        return False
    return not profile.numbered or unevenness(profile.spread[1]) <= 4
