"""A coordinator's URL. No message quotes one as it was given, since any part of a mistyped one may be the password."""

import re
from urllib.parse import quote, urlencode

import psycopg
from msgspec import Struct
from psycopg.conninfo import conninfo_to_dict

MAX_URL_CHARS = 4000
_SCHEME = re.compile(r"postgres(?:ql)?(?:\+psycopg2?)?://", re.IGNORECASE)
_SECRET = re.compile(r"password|secret|scram")


class Address(Struct, frozen=True):
    shown: str  # a URL too, without its secrets
    parameters: dict[str, str]

    def __repr__(self) -> str:
        return self.shown


def parse_address(text: str) -> Address:
    """Raises ValueError with the words for what it expected."""
    if not (scheme := _SCHEME.match(text := text.strip())) or len(text) > MAX_URL_CHARS or not text.isprintable():
        raise ValueError("a URL such as postgresql://user@host:5432/database")
    rest = text[scheme.end() :]
    expected = "postgresql://user:password@host:5432/database, with any @, /, ?, % or space in a part percent-encoded"
    # libpq would take the end of such a password for the host or the database, and name it in its errors.
    if re.search(r"[@/?].*@", rest):
        raise ValueError(expected)
    try:
        parameters = {name: str(value) for name, value in conninfo_to_dict(f"postgresql://{rest}").items()}
    except (psycopg.Error, UnicodeError):
        raise ValueError(expected) from None
    if not re.fullmatch(r"[0-9,]*", parameters.get("port", "")):
        raise ValueError(expected)
    return Address(_url_of({name: it for name, it in parameters.items() if not _SECRET.search(name)}), parameters)


def _url_of(parameters: dict[str, str]) -> str:
    user, database = (quote(parameters.pop(name, ""), safe="") for name in ("user", "dbname"))
    server = ""
    if re.fullmatch(r"[\w.-]+", parameters.get("host", ""), re.ASCII) and "," not in parameters.get("port", ""):
        server = ":".join(filter(None, [parameters.pop("host"), parameters.pop("port", "")]))
    query = urlencode(sorted(parameters.items()), quote_via=quote, safe="/:,")
    return f"postgresql://{user}{'@' * bool(user)}{server}/{database}{'?' * bool(query)}{query}"
