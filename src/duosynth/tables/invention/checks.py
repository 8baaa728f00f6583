"""Check digits, so that invented cards and IBANs pass the validation that real ones do."""

_DOUBLED = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)


def luhn_digit(payload: str) -> str:
    digits = [int(character) for character in reversed(payload) if character.isdecimal()]
    return str(-(sum(_DOUBLED[digit] for digit in digits[::2]) + sum(digits[1::2])) % 10)


def iban_digits(iban: str) -> str:
    """The third and fourth characters that make the rest of `iban` valid."""
    moved = iban[4:] + iban[:2] + "00"
    number = "".join(str(int(c, 36)) for c in moved if c.isascii() and c.isalnum())
    return f"{98 - int(number) % 97:02d}"
