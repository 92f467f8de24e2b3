"""Where settings come from: a flag, then the environment, then settings.toml, then the default."""

import difflib
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomli_w
from msgspec import Struct

from crawler.errors import BadUsage
from crawler.settings.model import MAX_SITES_AT_ONCE, SPECS, Settings, flag_of

Spelled = dict[str, list[str]]  # by setting: its values as they were typed. An empty list stands for "none".
_HEADING = "# The remembered settings of this crawl. A flag or a SITEWALK_ variable overrides them.\n"
_MAX_FILE_BYTES = 2**20
MAX_CHARS = 50_000
_ROOTS_VARIABLE = "SSL_CERT_FILE"  # OpenSSL's, which libcurl ignores. It stands in for the default of --ca-file.


class Chosen(Struct, frozen=True):
    settings: Settings
    spelled: Spelled  # of those that differ from the default
    new_file: bytes | None  # for settings.toml, if a flag changed it


def choose(flags: Spelled, environment: Mapping[str, str], file: Path) -> Chosen:
    remembered = _read_file(file)
    sources: list[tuple[Spelled, Callable[[str], str]]] = [
        ({"ca_file": [roots]} if (roots := environment.get(_ROOTS_VARIABLE)) else {}, lambda _: _ROOTS_VARIABLE),
        (remembered, lambda name: f"{name} in {file}"),
        (_from_environment(environment), _variable_of),
        (flags, flag_of),
    ]
    winners = {name: (texts, label(name)) for spelled, label in sources for name, texts in spelled.items()}
    if sum(len(text) + 1 for texts, _ in winners.values() for text in texts) > MAX_CHARS:
        raise BadUsage(f"The settings together are longer than {MAX_CHARS:,} characters; shorten their lists.")
    settings = Settings(**{name: _value(name, texts, label) for name, (texts, label) in winners.items()})
    if settings.slots > MAX_SITES_AT_ONCE:
        raise BadUsage(
            f"--workers times --sites-per-worker is {settings.slots:,}, above the limit of {MAX_SITES_AT_ONCE:,}; "
            "lower one of them."
        )
    defaults = Settings()
    differing = {name: winners[name][0] for name in winners if getattr(settings, name) != getattr(defaults, name)}
    to_keep = remembered | {name: _to_remember(name, texts) for name, texts in flags.items() if SPECS[name].remembered}
    return Chosen(settings, differing, _as_toml(to_keep) if to_keep != remembered else None)


def _value(name: str, texts: list[str], label: str) -> Any:
    spec, read = SPECS[name], []
    for text in _given(name, texts):
        try:
            read.append(spec.read(text))
        except ValueError as expected:
            raise BadUsage(f"{label} cannot be {text[:80]!r}; give {expected}.") from None
    if spec.repeatable:
        return read or getattr(Settings(), name)
    return read[-1] if read else None


def _given(name: str, texts: list[str]) -> list[str]:
    """A list, or a setting with no default, is cleared by an empty value or the word none."""
    spec = SPECS[name]
    if spec.repeatable and not spec.verbatim:
        texts = [word for text in texts for word in text.replace(",", " ").split()]
    can_be_cleared = spec.repeatable or spec.default is None
    return [text.strip() for text in texts if not can_be_cleared or text.strip().lower() not in ("", "none")]


def _to_remember(name: str, texts: list[str]) -> list[str]:
    given = _given(name, texts)
    # A relative path would mean another file from another directory.
    return [SPECS[name].read(text) for text in given] if SPECS[name].metavar == "FILE" else given


def _variable_of(name: str) -> str:
    return f"SITEWALK_{name.upper()}"


def _from_environment(environment: Mapping[str, str]) -> Spelled:
    return {name: [text] for name in SPECS if (text := environment.get(_variable_of(name)))}


def _read_file(file: Path) -> Spelled:
    try:
        with file.open("rb") as stream:
            content = stream.read(_MAX_FILE_BYTES + 1)
        if len(content) > _MAX_FILE_BYTES:
            raise BadUsage(f"{file} is larger than 1 MiB; keep only settings in it.")
        table = tomllib.loads(content.decode("utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise BadUsage(f"Cannot read {file} ({error.strerror}); check its permissions.") from None
    except UnicodeDecodeError:
        raise BadUsage(f"{file} is not UTF-8 text; save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise BadUsage(f'{file} is not valid TOML: {error}; write each line as name = "value".') from None

    spelled: Spelled = {}
    for key, value in table.items():
        name = _name_in_file(key, file)
        if name in spelled:
            raise BadUsage(f"{file} sets {name} twice; keep one of them.")
        if isinstance(value, dict) or (isinstance(value, list) and not SPECS[name].repeatable):
            raise BadUsage(f"{name} in {file} takes one value; write it as {name} = ...")
        spelled[name] = [str(item) for item in (value if isinstance(value, list) else [value])]
    return spelled


def _name_in_file(key: str, file: Path) -> str:
    name = key.strip().lower().lstrip("-").replace("-", "_")
    if name == "coordinator":
        raise BadUsage(f"coordinator may hold a password; remove it from {file} and pass --coordinator.")
    if name not in SPECS:
        near = difflib.get_close_matches(name[:80], SPECS, 1)
        cure = f"did you mean {near[0]}?" if near else "remove it, or see `sitewalk crawl --help` for the names."
        raise BadUsage(f"{file} has the unknown setting {key[:80]!r}; {cure}")
    if not SPECS[name].remembered:
        raise BadUsage(f"{name} holds for one run only; remove it from {file} and pass {flag_of(name)}.")
    return name


def _as_toml(spelled: Spelled) -> bytes:
    table = {name: texts if SPECS[name].repeatable else _typed(texts[-1]) for name, texts in spelled.items() if texts}
    return (_HEADING + tomli_w.dumps(table)).encode()


def _typed(text: str) -> str | int | float | bool:
    if text in ("true", "false"):
        return text == "true"
    whole, _, fraction = text.partition(".")
    if not (text.isascii() and whole.isdecimal() and (fraction or "0").isdecimal()):
        return text
    return float(text) if "." in text else int(text)
