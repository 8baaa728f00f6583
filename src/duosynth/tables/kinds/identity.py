"""Tell values that name somebody or something from measurements and categories."""

from duosynth.tables.kinds.base import Verdict
from duosynth.tables.kinds.key_names import (
    codes_single_out,
    key_by_name,
    names_codes,
    names_software,
)
from duosynth.tables.kinds.key_values import (
    are_shared_periods,
    are_strings_of_marks,
    key_by_numbers,
    key_by_text,
)
from duosynth.tables.kinds.naming import LAST_TWO
from duosynth.tables.kinds.profile import Profile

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


def judge_identity(profile: Profile) -> Verdict:
    if not (
        profile.numbered or (profile.storage.holds == "labels" and profile.cells.dtype.kind != "b")
    ):
        return Verdict(False, "it holds neither text nor whole numbers")
    if names_software(profile):
        return Verdict(False, "its name says that it describes software or a screen")
    if are_shared_periods(profile):
        return Verdict(False, "its values are weeks or other periods")
    if profile.content is not None and not _is_a_history(profile):
        return Verdict(True, f"its values are {_CONTENTS[profile.content]}")
    if names_codes(profile) and not codes_single_out(profile):
        return Verdict(False, "its name says that it holds codes")
    if profile.named("label", LAST_TWO) and profile.rare_share < 0.5:
        return Verdict(False, "its name says that it holds labels")
    reason = key_by_name(profile) or (
        key_by_numbers(profile) if profile.numbered else key_by_text(profile)
    )
    return Verdict(reason is not None, reason or "its values do not single anything out")


def _is_a_history(profile: Profile) -> bool:
    """Sixteen months of `C`, `1` and `2` would pass for a hash."""
    hashed = profile.content == "code" and not profile.options.content
    return hashed and are_strings_of_marks(profile)
