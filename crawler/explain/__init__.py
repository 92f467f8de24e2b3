"""The answers of `why`."""
