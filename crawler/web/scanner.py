"""Lists the parts of a page that a pattern picks out, in one call, so that Python never sees the rest."""

import re
from contextlib import suppress

import pcre2


class Scanner:
    """The pattern must match at every place, and mean the same to PCRE2 and to `re`."""

    def __init__(self, pattern: str, template: str) -> None:
        self._pattern, self._template = pattern.encode(), template.encode() + b"\0"
        self._compiled = pcre2.compile(self._pattern, jit=False)
        with suppress(pcre2.LibraryError):  # the system may forbid it
            self._compiled.jit_compile()  # to machine code, about 7 times as fast as `re`

    def __call__(self, utf8: bytes) -> list[str]:
        """The template, filled in for each match."""
        utf8 = utf8.replace(b"\0", "\ufffd".encode())  # as the HTML standard does in a tag
        try:
            listing: bytes = self._compiled.sub(self._template, utf8)
        except pcre2.LibraryError:  # it allows one match 10 million steps, which takes megabytes of odd markup
            listing = re.sub(self._pattern, self._template, utf8)
        return listing.decode(errors="replace").split("\0")
