class StorageError(Exception):
    """The crawl directory cannot be read or written. The message is one sentence for the user."""


class DamagedBody(StorageError):
    """A stored body does not match its digest."""


class DiskFull(StorageError):
    """It can be written again once there is room."""
