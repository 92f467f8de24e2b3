from pathlib import Path

_REPAIR = "run `sitewalk check --repair` to save what is left, or restore the crawl from a backup."


class StorageError(Exception):
    """The crawl directory, or its coordinator, cannot be used. The message is one sentence for the user."""


class DamagedBody(StorageError):
    """A stored body does not match its digest."""

    def __init__(self, file: Path, sentence: str) -> None:
        super().__init__(file, sentence)  # so that it can be sent to another process
        self.file = file

    def __str__(self) -> str:
        return str(self.args[1])


class DamagedFile(StorageError):
    """One of the crawl's LMDB files, or several, is missing or cannot be read in full."""

    def __init__(self, causes: dict[Path, str], outcome: str = "") -> None:
        super().__init__(causes, outcome)
        self.causes, self._outcome = causes, outcome

    def __str__(self) -> str:
        named = " and ".join(f"{file} is damaged ({cause})" for file, cause in self.causes.items())
        return f"{self._outcome}, since {named}; {_REPAIR}" if self._outcome else f"{named}; {_REPAIR}"


class DiskFull(StorageError):
    """It can be written again once there is room."""


class Unreachable(StorageError):
    """The coordinator cannot be used now, and may come back."""


class LeaseLost(StorageError):
    """This machine was silent for too long, and its sites have been given to the others."""


class BadAddress(StorageError):
    """The coordinator's URL is not one."""


def missing_extra(feature: str, library: str, extra: str) -> str:
    """What to tell a user who lacks an optional library."""
    return (
        f"{feature} needs {library}, from the extra sitewalk[{extra}]; in sitewalk's checkout, run "
        f"`pip install '.[{extra}]'` or `pipx install --force '.[{extra}]'`."
    )
