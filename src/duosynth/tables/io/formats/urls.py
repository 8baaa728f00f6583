"""Database addresses: a SQLAlchemy URL, with the table after a `#`."""

import re

_URL = re.compile(r"[A-Za-z][\w+]+://")
_TABLE = re.compile(r"#([^#@/]+)$")


def is_url(source: object) -> bool:
    return isinstance(source, str) and bool(_URL.match(source))


def split_table(address: str) -> tuple[str, str | None]:
    found = _TABLE.search(address)
    return (address[: found.start()], found[1]) if found else (address, None)


def without_secrets(address: str) -> str:
    """The address with neither its user and password nor its parameters, which may hold one."""
    scheme, _, rest = address.partition("://")
    if re.search(r"\?[^@]*=.*@", rest):
        return f"{scheme}://..."  # no telling whether the @ ends a password or is inside one
    place, table = split_table(rest.rpartition("@")[2])
    if "?" in place:
        place, table = place.partition("?")[0], None  # a `#` after it may be inside a password
    return f"{scheme}://{place}" + (f"#{table}" if table else "")
