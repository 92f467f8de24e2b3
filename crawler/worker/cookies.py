"""The cookies of one visit. libcurl parses, matches and sends them; this bounds them and carries them between turns."""

import pycurl

MAX_COOKIES = 50


class Jar:
    def __init__(self, cookies: list[bytes]) -> None:
        self.cookies = cookies
        self.gains = 0  # responses that brought a cookie of a new name
        self._is_loaded = False

    def attach(self, curl: pycurl.Curl) -> None:
        """The handles of a session share their cookies, so the first loads them for all."""
        if not self._is_loaded:
            self._is_loaded = True
            self._load(curl)

    def update(self, curl: pycurl.Curl) -> list[bytes]:
        """After a response that set cookies."""
        known = set(map(_identity, self.cookies))
        held: list[bytes] = curl.getinfo_raw(pycurl.INFO_COOKIELIST)
        # Those that came first stay, since a cookie check's is among them.
        self.cookies = sorted(held, key=lambda line: _identity(line) not in known)[:MAX_COOKIES]
        if len(held) > MAX_COOKIES:
            curl.setopt(pycurl.COOKIELIST, "ALL")
            self._load(curl)
        self.gains += not known.issuperset(map(_identity, self.cookies))
        return self.cookies

    def _load(self, curl: pycurl.Curl) -> None:
        for line in self.cookies:
            curl.setopt(pycurl.COOKIELIST, line)


def _identity(line: bytes) -> tuple[bytes, ...]:
    """Domain, path and name: the first, third and sixth fields of a Netscape cookie file."""
    fields = line.split(b"\t")
    return (*fields[0:3:2], *fields[5:6])
