"""The rules of one robots.txt (RFC 9309) for one agent."""

from protego import Protego

MAX_BYTES = 2**20  # RFC 9309 section 2.5 asks for at least 500 KiB


class Rules:
    def __init__(self, content: bytes, agent: str) -> None:
        self._agent = agent
        self._parsed = Protego.parse(content.decode("utf-8-sig", "replace")) if content else None

    def allow(self, url: str) -> bool:
        return self._parsed is None or self._parsed.can_fetch(url, self._agent)

    @property
    def crawl_delay(self) -> float:
        return (self._parsed and self._parsed.crawl_delay(self._agent)) or 0
