"""Notices a change of settings.toml while the crawl runs."""

from collections.abc import Callable, Mapping
from pathlib import Path

from crawler import text
from crawler.errors import CommandError
from crawler.settings import file as settings_file
from crawler.settings.changes import change_of
from crawler.settings.file import Remembered
from crawler.settings.model import Settings
from crawler.settings.sources import variable_of

LOOK_SECONDS = 0.25
_NAMED_SITES = 5


class SettingsWatcher:
    def __init__(
        self,
        file: Path,
        remembered: Remembered,
        environment: Mapping[str, str],
        check: Callable[[Settings], None],  # raises CommandError for settings that this crawl cannot take
        say: Callable[[str], None],
    ) -> None:
        self._file, self._obeyed, self._environment, self._check, self._say = file, remembered, environment, check, say
        self._look_at = 0.0
        self._seen = self._read = self._version()
        self._is_first_look = True
        self._keep_secret(remembered)

    def poll(self, running: Settings, now: float) -> Settings | None:
        """The new settings, if they have changed."""
        if now < self._look_at:
            return None
        self._look_at, seen_before, self._seen = now + LOOK_SECONDS, self._seen, self._version()
        # An editor may remove or empty the file before it writes it. That must not bring the defaults back.
        if not self._seen or self._seen != seen_before or (self._seen == self._read and not self._is_first_look):
            return None
        self._read, self._is_first_look = self._seen, False
        try:
            return self._take_up(settings_file.read(self._file), running)
        except CommandError as error:
            self._say(f"The crawl keeps the settings that it had. {error}")
            return None

    def _take_up(self, remembered: Remembered, running: Settings) -> Settings | None:
        self._keep_secret(remembered)
        change = change_of(running, self._obeyed, remembered, self._file)
        if has_changed := change.obeyed or change.sites:
            self._check(change.settings)
            sites = [f"the settings for {text.some_of(change.sites, len(change.sites), _NAMED_SITES)}"]
            self._say(f"Changed, and in force now: {', '.join(change.obeyed + sites * bool(change.sites))}.")
        self._obeyed = remembered
        if change.waiting:
            self._say(f"Changed, and waiting for the next start: {', '.join(change.waiting)}.")
        for variable in map(variable_of, change.obeyed + change.waiting):
            if self._environment.get(variable):
                self._say(f"Warning: {variable} will override this change at the next start; unset it.")
        return change.settings if has_changed else None

    def _keep_secret(self, remembered: Remembered) -> None:
        if remembered.has_secret and settings_file.hide_from_others(self._file):
            self._say(f"{self._file} holds a secret, so now only its owner may read it.")

    def _version(self) -> tuple[int, ...] | None:
        """None while there is nothing to read."""
        try:
            found = self._file.stat()
        except OSError:
            return None
        return (found.st_ino, found.st_size, found.st_ctime_ns) if found.st_size else None
