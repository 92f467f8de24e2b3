class BadSetting(Exception):
    """The message is one sentence for the user."""
