class StorageError(Exception):
    """The crawl directory cannot be read or written. The message is one sentence for the user."""
