"""What the words of a column's name suggest that it holds."""

import re
from collections.abc import Iterable

LAST, LAST_TWO = slice(-1, None), slice(-2, None)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_HINTS = {
    "id": "id ids cid pid tid uid uuid guid key pk ref reference hash token ssn pan iban",
    "count": "n no nr num number",
    "entity": "customer cust client user account acct terminal merchant device card cardholder "
    "patient member mbr employee session payer payee sender receiver phone mobile",
    "file": "application booking case claim contract household invoice loan policy subscriber "
    "agmt agreement cif emp party pat pol",
    "code": "code zip zipcode postcode postal mcc sku bin sic naics icd cpt hcpcs ndc asn iin",
    "label": "category cat type class group level product item brand model city region country "
    "dgns diagnosis prcdr",
    "time": "time timestamp ts date datetime epoch unix at day days seconds ms year week step",
    "money": "amount amt price cost fee balance salary income revenue payment paid total value "
    "charge charges spend tax limit net gross refund usd eur gbp",
    "address": "address addr street",
    "name": "name surname firstname lastname fullname forename cardholder first last nm",
    "person": "full given family middle customer cust client user account card holder owner "
    "patient member employee payer payee sender receiver contact applicant person beneficiary "
    "borrower claimant insured policyholder recipient bene emboss mbr",
}
_PERSONAL = {
    "somebody": "customer cust client user member patient employee holder cardholder policyholder "
    "borrower applicant claimant subscriber buyer person",
    "role": "insured assured debtor guarantor cosigner tenant student passenger donor login",
    "which": "named primary secondary main joint co policy",
    "registry": "fiscal tax payer personal national ni nino pan ssn insurance insured citizen "
    "resident identity identification passport licence license driver staff student tenant "
    "beneficiary",
    "home": "zip zipcode postcode postal address addr street city town lat latitude lon lng "
    "longitude postcd pstl zipcd",
    "birth": "age dob birth birthdate birthday born yob dateofbirth birthdt brth brthdt",
    "sex": "sex gender male female gendercd gndr sexcd",
    "means": "income salary wage earnings",
    "life": "job occupation profession employer education marital nationality",
    "impersonal": "avg average mean median min minimum max maximum pct percent share ratio capita "
    "area regional national store shop branch terminal atm device account acct product item "
    "vehicle car building property company",
    "other party": "merchant merch seller vendor payee receiver recipient beneficiary manager",
    "middleman": "counterparty agent broker adviser advisor salesperson acceptor issuer",
    "other key": "to dest destination sales reviewer analyst officer staff ip npi called",
    "far end": "to dest destination counterparty acceptor called",
    "buying": "bill billed ship sold",
    "clerk": "user employee",
    "handle": "phone telephone tel mobile msisdn imei imsi ip vpa account acct mrn npi",
    "personal number": "npi mrn msisdn imei imsi ssn",
    "editing": "created modified updated changed entered posted approved reviewed handled",
    "serial": "no nbr number sk",
    "whose": "from src source orig origin caller calling home work primary billing mbr cif",
    "date": "datetime dob yyyymm yyyymmdd jul julian yyyyddd",
    "period": "month mth period vintage cohort",
    "clock": "hhmm hhmmss hms tod",
    "place": "county city town district borough parish region state province country",
}
"""Whole words only: "age" and "long" end too many others."""
_WORDS = {hint: set(words.split()) for hint, words in (_HINTS | _PERSONAL).items()}
_OTHER_WORDS = (
    "borrower buyer order seller shop store supplier ticket trans transaction tx txn vendor ip"
)
_TRANSFORMER = re.compile(r"^(?:remainder|passthrough|cat|num)__")
_ADDED = {"x", "y", "c", "left", "right", "old", "new", "str", "clean", "hashed", "encoded"}
_NAMING = ("id", "serial", "name", "code", "handle", "address")
_HOLDERS = ("whose", "somebody", "entity", "far end", "other party", "middleman", "handle")
_SHORT_PARTS = {"id", "ip", "no", "nr", "tx"}  # other short words end too many longer ones
_NEVER_PARTS = {"cid", "pid", "tid"}  # they would take the last letter of "account" in "accountid"
_KNOWN = {*" ".join([*_HINTS.values(), _OTHER_WORDS]).split()} - _NEVER_PARTS
_PARTS = sorted((w for w in _KNOWN if len(w) > 2 or w in _SHORT_PARTS), key=lambda w: (-len(w), w))


def suggests(hint: str, words: Iterable[str]) -> bool:
    return not _WORDS[hint].isdisjoint(words)


def ends_in_code(name: str) -> bool:
    return words_of(name)[-1:] in (["code"], ["cd"])


def names_a_serial(name: str) -> bool:
    return any(suggests(hint, words_of(name)[LAST]) for hint in ("id", "count", "serial"))


def names_dates(name: str) -> bool:
    words = [word for word in words_of(name) if word not in ("candidate", "mandate")]
    return suggests("date", words) or any(word.endswith(("date", "dt")) for word in words)


def names_times_of_day(name: str) -> bool:
    words = words_of(name)
    return suggests("clock", words) or any(word.endswith(("time", "tm", "tme")) for word in words)


def say_whose(words: list[str]) -> bool:
    """As `from`, `home` and `customer` do, but not `has`, `count` or `savings`."""
    return all(any(suggests(hint, [word]) for hint in _HOLDERS) for word in words)


def names_people(words: list[str]) -> bool:
    """As `customer_name` and `surname` do, but not `product_name`."""
    words = words[1:] if len(words) > 2 and len(words[0]) == 1 else words  # a table's alias
    return suggests("name", words) and all(
        suggests("name", [w]) or suggests("person", [w]) for w in words
    )


def names_a_role(words: list[str]) -> bool:
    """As `borrower` and `named_insured` do, but not `sum_insured` or `customer_type`."""
    role = suggests("somebody", words[LAST]) or suggests("role", words[LAST])
    return role and say_whose([word for word in words[:-1] if not suggests("which", [word])])


def words_of(name: str) -> list[str]:
    """Without what a merge, an export or scikit-learn has added to the name of an identifier."""
    core = all_words_of(_TRANSFORMER.sub("", name))
    while core[-1:] and core[-1] in _ADDED:
        core.pop()
    # One word is too little to go on: `ref_x` is a coordinate.
    naming = len(core) > 1 and any(suggests(hint, core[LAST]) for hint in _NAMING)
    return core if naming or core == ["id"] else all_words_of(name)


def all_words_of(name: str) -> list[str]:
    return [part for word in _WORD.findall(name) for part in _parted(word.lower())]


def _parted(word: str) -> list[str]:
    """A database that folds case turns CustomerID into one word, which must still name a key.

    Two known words must end it, or "paid" and "casino" would be parted too.
    """
    head, parts = word, list[str]()
    while part := next(filter(head.endswith, _PARTS), None):
        head = head.removesuffix(part)
        parts.insert(0, part)
    return [*filter(None, [head]), *parts] if len(parts) > 1 else [word]
