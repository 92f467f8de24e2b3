"""settings.toml: reading what it says, and changing it without losing the user's comments."""

import difflib
import fcntl
import stat
import tomllib
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from crawler.errors import BadUsage
from crawler.settings import values
from crawler.settings.model import ALL_SPECS, SITE_SETTINGS, flag_of
from storage.files import flocked, replace_file

Spelled = dict[str, list[str]]  # by setting: its values as they were typed. An empty list stands for "none".
_HEADING = "# The remembered settings of this crawl. A flag or a SITEWALK_ variable overrides them.\n"
_MAX_FILE_BYTES = 2**20
_SITE_TABLE = '[site."example.org"]'
_CURES = {  # for what comes along with text that was copied from a page
    "```": "remove the lines with ```",
    "\N{NO-BREAK SPACE}": "replace its no-break spaces with plain ones",
    "\N{RIGHT DOUBLE QUOTATION MARK}": "replace its curly quotes with straight ones",
}


class Remembered(Struct, frozen=True):
    crawl: Spelled = {}
    sites: dict[str, Spelled] = {}

    def changed(self, changes: Spelled, site: str | None = None) -> "Remembered":
        """An empty list removes its setting."""
        old = self.sites.get(site, {}) if site else self.crawl
        new = {name: texts for name, texts in (old | changes).items() if texts or name not in changes}
        if site:
            return Remembered(self.crawl, {name: own for name, own in (self.sites | {site: new}).items() if own})
        return Remembered(new, self.sites)

    @property
    def has_secret(self) -> bool:
        tables = self.crawl, *self.sites.values()
        return any(ALL_SPECS[name].shown(text) != text for it in tables for name in it for text in it[name])


def read(file: Path) -> Remembered:
    return _parse(_text_of(file), file)


def change(
    file: Path, changes: Spelled, site: str | None = None, check: Callable[[Remembered], object] = lambda _: None
) -> None:
    """An empty list removes its setting. `check` is shown the result, and may refuse it by raising."""
    with flocked(file.parent, fcntl.LOCK_EX):
        old = _parse(text := _text_of(file), file)
        check(new := old.changed(changes, site))
        if new == old:
            return
        content = (_edited(text or _HEADING, changes, site, new, file) or _written_anew(new)).encode()
        if len(content) > _MAX_FILE_BYTES:
            raise BadUsage(f"{file} would be larger than 1 MiB; remove some of its settings.")
        replace_file(file, content, like=file if file.exists() else file.parent, is_secret=new.has_secret)


def hide_from_others(file: Path) -> bool:
    """For a file into which a secret was written by hand. True if others could read it until now."""
    with suppress(OSError):
        if file.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            file.chmod(0o600)
            return True
    return False


def setting_named(key: str, where: str, *, for_site: bool) -> str:
    name = _plain(key)
    if name == "coordinator":
        raise BadUsage(f"coordinator may hold a password; remove it from {where} and pass --coordinator.")
    if name not in ALL_SPECS:
        near = difflib.get_close_matches(name[:80], SITE_SETTINGS if for_site else ALL_SPECS, 1)
        cure = f"did you mean {near[0]}?" if near else "remove it, or see `sitewalk set --list` for the names."
        raise BadUsage(f"{where} has the unknown setting {key[:80]!r}; {cure}")
    if not ALL_SPECS[name].remembered:
        raise BadUsage(f"{name} holds for one run only; remove it from {where} and pass {flag_of(name)} to `crawl`.")
    if for_site and name not in SITE_SETTINGS:
        raise BadUsage(
            f"{name} holds for the whole crawl, but {where} has it for one site; put it before the first [site] "
            f"table, or leave out --site. A site can have its own {', '.join(SITE_SETTINGS)}."
        )
    if name == "header" and not for_site:
        raise BadUsage(f"A header goes to one site only; in {where}, put it under {_SITE_TABLE} or give --site.")
    return name


def _plain(key: str) -> str:
    return key.strip().lower().lstrip("-").replace("-", "_")


def _is_site_table(key: str) -> bool:
    return _plain(key) in ("site", "sites")


def _text_of(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read(_MAX_FILE_BYTES + 1)
        if len(text) > _MAX_FILE_BYTES:
            raise BadUsage(f"{file} is larger than 1 MiB; keep only settings in it.")
        return text
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise BadUsage(f"Cannot read {file} ({error.strerror}); check its permissions.") from None
    except UnicodeDecodeError:
        raise BadUsage(f"{file} is not UTF-8 text; save it as UTF-8.") from None


def _parse(text: str, file: Path) -> Remembered:
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cure = next((cure for mark, cure in _CURES.items() if mark in text), 'write each line as name = "value"')
        raise BadUsage(f"{file} is not valid TOML: {error}; {cure}.") from None
    sites: dict[str, Spelled] = {}
    for tables in [table.pop(key) for key in list(table) if _is_site_table(key)]:
        if not (isinstance(tables, dict) and all(isinstance(own, dict) for own in tables.values())):
            raise BadUsage(f"{file} has settings for a site that it does not name; begin them with {_SITE_TABLE}.")
        for key, own in tables.items():
            if any(isinstance(value, dict) and _plain(name) not in ALL_SPECS for name, value in own.items()):
                raise BadUsage(f"{file} names a site without quotes, after {key[:80]!r}; write it as {_SITE_TABLE}.")
            if (site := _site_named(key, file)) in sites:
                raise BadUsage(f"{file} has two tables for the site {site}; merge them.")
            sites[site] = _spelled(own, file, for_site=True)
    return Remembered(_spelled(table, file, for_site=False), {site: own for site, own in sites.items() if own})


def _site_named(key: str, file: Path) -> str:
    try:
        return values.site(key)
    except ValueError as expected:
        raise BadUsage(f"A site in {file} cannot be {key[:80]!r}; give {expected}.") from None


def _spelled(table: dict[str, Any], file: Path, *, for_site: bool) -> Spelled:
    spelled: Spelled = {}
    for key, value in table.items():
        if isinstance(value, dict) and _plain(key) not in ALL_SPECS:
            raise BadUsage(f"{file} has the unknown table {key[:80]!r}; a site's settings begin with {_SITE_TABLE}.")
        if (name := setting_named(key, str(file), for_site=for_site)) in spelled:
            raise BadUsage(f"{file} sets {name} twice; keep one of them.")
        items, is_list = value if isinstance(value, list) else [value], ALL_SPECS[name].repeatable
        if any(isinstance(item, dict | list) for item in items) or (isinstance(value, list) and not is_list):
            wanted, example = ("a list of values", '["...", "..."]') if is_list else ("one value", "...")
            raise BadUsage(f"{name} in {file} takes {wanted}; write it as {name} = {example}")
        spelled[name] = list(map(str, items))
    return spelled


def _edited(text: str, changes: Spelled, site: str | None, wanted: Remembered, file: Path) -> str | None:
    """None if it would not read back as wanted, as when the file has dotted keys in place of tables."""
    import tomlkit  # it keeps comments, and is too slow to read with

    with suppress(BadUsage, ValueError):
        document = tomlkit.parse(text)
        if site:
            group = next(filter(_is_site_table, document), "site")
            tables = document.setdefault(group, tomlkit.table(is_super_table=True))
            key = next((key for key in tables if _site_named(key, file) == site), site)
            _edit(own := tables.setdefault(key, {}), changes)
            if not own:
                del tables[key]
        else:
            _edit(document, changes)
        if _parse(edited := document.as_string(), file) == wanted:
            return edited
    return None


def _edit(table: MutableMapping[str, Any], changes: Spelled) -> None:
    for name, texts in changes.items():
        key = next((key for key in table if _plain(key) == name), name)
        if texts:
            table[key] = _in_toml(name, texts)
        else:
            table.pop(key, None)


def _written_anew(remembered: Remembered) -> str:
    import tomlkit

    def table(spelled: Spelled) -> dict[str, Any]:
        return {name: _in_toml(name, texts) for name, texts in spelled.items()}

    sites = {site: table(own) for site, own in remembered.sites.items()}
    return _HEADING + tomlkit.dumps(table(remembered.crawl) | ({"site": sites} if sites else {}))


def _in_toml(name: str, texts: list[str]) -> list[str] | str | int | float | bool:
    if ALL_SPECS[name].repeatable:
        return texts
    text = texts[-1]
    if text in ("true", "false"):
        return text == "true"
    whole, _, fraction = text.partition(".")
    if not (text.isascii() and whole.isdecimal() and (fraction or "0").isdecimal()):
        return text
    return float(text) if "." in text else int(text)
