class StorageError(Exception):
    """The crawl directory, or its coordinator, cannot be used. The message is one sentence for the user."""


class DamagedBody(StorageError):
    """A stored body does not match its digest."""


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
