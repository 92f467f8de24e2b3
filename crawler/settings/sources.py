"""Where settings come from: a flag, then the environment, then settings.toml, then the default."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from crawler.errors import BadUsage
from crawler.settings.file import Remembered, Spelled, read
from crawler.settings.model import ALL_SPECS, MAX_SITES_AT_ONCE, SPECS, Settings, flag_of

MAX_CHARS = 50_000  # for the crawl, and for each site
_ROOTS_VARIABLE = "SSL_CERT_FILE"  # OpenSSL's, which libcurl ignores. It stands in for the default of --ca-file.
_Winners = dict[str, tuple[list[str], str]]  # by setting: its values, and the words for where they were given


class Chosen(Struct, frozen=True):
    settings: Settings
    spelled: Spelled  # of those that differ from the default
    to_remember: Spelled  # the flags, for settings.toml
    remembered: Remembered  # what that then says


def choose(flags: Spelled, environment: Mapping[str, str], file: Path) -> Chosen:
    """For the start of a crawl."""
    winners = _winners(flags, environment, remembered := read(file), file)
    settings, defaults = _settings_of(winners, remembered, file, opens_files=True), Settings()
    differing = {name: winners[name][0] for name in winners if getattr(settings, name) != getattr(defaults, name)}
    to_keep = {name: to_remember(name, texts) for name, texts in flags.items() if SPECS[name].remembered}
    return Chosen(settings, differing, to_keep, remembered.changed(to_keep))


def in_force(remembered: Remembered, environment: Mapping[str, str], file: Path) -> Settings:
    """For the other commands, which a file that a setting names must not stop by being gone."""
    return _settings_of(_winners({}, environment, remembered, file), remembered, file, opens_files=False)


def choose_some(names: tuple[str, ...], flags: Spelled, environment: Mapping[str, str], file: Path) -> Settings:
    """For a command that a fault in another setting need not stop. The others have their defaults."""
    winners = _winners(flags, environment, read(file), file)
    return Settings(**{name: value_of(name, *winners[name]) for name in names if name in winners})


def site_values(remembered: Remembered, file: Path) -> dict[str, dict[str, Any]]:
    for site, own in remembered.sites.items():
        _refuse_if_too_long(own, f"The settings for {site}")
    return {
        site: {name: value_of(name, texts, f"{name} for {site} in {file}") for name, texts in own.items()}
        for site, own in remembered.sites.items()
    }


def value_of(name: str, texts: list[str], label: str, *, opens_files: bool = True) -> Any:
    spec, values = ALL_SPECS[name], []
    for text in given(name, texts):
        try:
            values.append(text if spec.names_file and not opens_files else spec.read(text))
        except ValueError as expected:
            raise BadUsage(f"{label} cannot be {spec.shown(text)[:80]!r}; give {expected}.") from None
    if spec.repeatable:
        return values or getattr(Settings(), name)
    return values[-1] if values else None


def given(name: str, texts: list[str]) -> list[str]:
    """A list, or a setting with no default, is cleared by an empty value or the word none."""
    spec = ALL_SPECS[name]
    if spec.repeatable and not spec.verbatim:
        texts = [word for text in texts for word in text.replace(",", " ").split()]
    can_be_cleared = spec.repeatable or spec.default is None
    texts = texts if spec.repeatable else texts[-1:]
    return [text.strip() for text in texts if not (can_be_cleared and is_none(text))]


def is_none(text: str) -> bool:
    return text.strip().lower() in ("", "none")


def to_remember(name: str, texts: list[str]) -> list[str]:
    spec = ALL_SPECS[name]
    # A relative path would mean another file from another directory.
    return [spec.read(text) if spec.names_file else text for text in given(name, texts)]


def variable_of(name: str) -> str:
    return f"SITEWALK_{name.upper()}"


def _settings_of(winners: _Winners, remembered: Remembered, file: Path, *, opens_files: bool) -> Settings:
    _refuse_if_too_long({name: texts for name, (texts, _) in winners.items()}, "The settings together")
    values = {name: value_of(name, *winners[name], opens_files=opens_files) for name in winners}
    settings = Settings(**values, sites=site_values(remembered, file), given=frozenset(winners))
    if settings.slots > MAX_SITES_AT_ONCE:
        raise BadUsage(
            f"--workers times --sites-per-worker is {settings.slots:,}, above the limit of {MAX_SITES_AT_ONCE:,}; "
            "lower one of them."
        )
    return settings


def _winners(flags: Spelled, environment: Mapping[str, str], remembered: Remembered, file: Path) -> _Winners:
    sources: list[tuple[Spelled, Callable[[str], str]]] = [
        ({"ca_file": [roots]} if (roots := environment.get(_ROOTS_VARIABLE)) else {}, lambda _: _ROOTS_VARIABLE),
        (remembered.crawl, lambda name: f"{name} in {file}"),
        ({name: [text] for name in SPECS if (text := environment.get(variable_of(name)))}, variable_of),
        (flags, flag_of),
    ]
    return {name: (texts, label(name)) for spelled, label in sources for name, texts in spelled.items()}


def _refuse_if_too_long(spelled: Spelled, subject: str) -> None:
    if sum(len(text) + 1 for texts in spelled.values() for text in texts) > MAX_CHARS:
        raise BadUsage(f"{subject} are longer than {MAX_CHARS:,} characters; shorten their lists.")
