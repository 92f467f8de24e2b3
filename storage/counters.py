"""Counts of pages, errors and skipped URLs, and the usual reasons for skipping one."""

from enum import StrEnum

from msgspec import Struct


class Skip(StrEnum):
    """Why a URL was left. The values are the reasons under which `status` counts it."""

    ROBOTS = "robots.txt"
    BLOCKED = "blocked"
    NOFOLLOW = "nofollow"
    SCOPE = "out of scope"
    EXCLUDED = "excluded"
    NOT_INCLUDED = "not included"
    DEPTH = "too deep"
    MEDIA_TYPE = "media type"
    ACTION_LINK = "action link"
    TRAP = "trap"
    PLUGIN = "plug-in"
    NOT_KEPT = "not kept"
    OTHER_SPELLING = "other spelling"
    SAME_PAGE = "session id or tracking parameter"
    UNUSABLE = "unusable link"
    TOO_MANY_LINKS = "too many links"
    REDIRECT_LOOP = "redirect loop"
    TOO_MANY_REDIRECTS = "too many redirects"
    QUEUE_FULL = "queue full"
    ENOUGH_ENTRIES = "enough entries to that site"
    SUBDOMAINS = "too many subdomains"
    FOREIGN_IN_SITEMAP = "another site's URL in a sitemap"
    SITEMAP_HOST_PAUSED = "sitemap on a resting site"
    SITEMAP_LIMIT = "sitemap limit"


class Counters(Struct, array_like=True):
    pages: int = 0
    errors: dict[str, int] = {}
    skipped: dict[str, int] = {}
    requests: int = 0  # for pages
    useful: int = 0  # of those
    wasted: int = 0

    def add(self, other: "Counters") -> None:
        self.pages += other.pages
        self.requests += other.requests
        self.useful += other.useful
        self.wasted += other.wasted
        for ours, theirs in (self.errors, other.errors), (self.skipped, other.skipped):
            for reason, count in theirs.items():
                ours[reason] = ours.get(reason, 0) + count

    def count_error(self, reason: str, count: int = 1) -> None:
        self.errors[reason] = self.errors.get(reason, 0) + count

    def count_skipped(self, reason: str, count: int = 1) -> None:
        if count:
            self.skipped[str(reason)] = self.skipped.get(reason, 0) + count
