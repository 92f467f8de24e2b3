"""The visits that ended in this run, for its summary."""

from typing import Literal

from msgspec import Struct

from crawler import text
from crawler.settings.model import Settings
from crawler.visit.turn import TurnReport
from storage.sites.records import History, Site

NAMED_IN_SUMMARY = 5
FEW_REQUESTS = 10  # a seed's site that ends so soon has surprised its user

# Why a site that is done was not taken whole. With "junk", its budget ran out when only deferred URLs were left.
Shortfall = Literal["pages_per_visit", "own pages_per_visit", "pages_per_link", "junk", "nofollow", "robots.txt"]


class SomeSites(Struct):
    count: int = 0
    first: list[str] = []

    def __str__(self) -> str:
        return text.some_of(self.first, self.count, NAMED_IN_SUMMARY)


class Summary(Struct):
    done: int = 0
    failed: int = 0
    walled: int = 0
    expired: int = 0  # pages
    any_answered: bool = False
    first_failed: dict[str, str] = {}
    resting: dict[str, str] = {}  # the first few sites that were left until later, and why
    first_put_aside: list[str] = []  # URLs
    shortfalls: dict[Shortfall, SomeSites] = {}

    def note(self, site: str, history: History) -> None:
        self.resting.pop(site, None)
        if history.state == "waiting" and history.failures and history.last_error:
            if len(self.resting) < NAMED_IN_SUMMARY:
                self.resting[site] = history.last_error
        elif history.state == "failed":
            self.failed += 1
            if len(self.first_failed) < NAMED_IN_SUMMARY:
                self.first_failed[site] = history.last_error or ""
        elif history.state == "done":
            self.done += 1

    def note_done(self, site: Site, report: TurnReport, settings: Settings) -> None:
        for shortfall in _shortfalls(site, report, settings):
            sites = self.shortfalls.setdefault(shortfall, SomeSites())
            if site.name not in sites.first:  # a site whose budget has grown is done more than once
                sites.count, sites.first = sites.count + 1, [*sites.first, site.name][:NAMED_IN_SUMMARY]


def _shortfalls(site: Site, report: TurnReport, settings: Settings) -> list[Shortfall]:
    stats = report.stats
    if report.ending == "budget":
        is_by_links = site.budget(settings.pages_per_visit, settings.pages_per_link) < settings.pages_per_visit
        if report.has_only_junk or is_by_links:
            return ["junk" if report.has_only_junk else "pages_per_link"]
        return ["own pages_per_visit" if "pages_per_visit" in settings.sites.get(site.name, ()) else "pages_per_visit"]
    if not site.seed or stats.requests > FEW_REQUESTS:
        return []
    left: dict[Shortfall, int] = {"nofollow": stats.nofollow, "robots.txt": stats.forbidden}
    return [cause for cause, urls in left.items() if urls >= max(1, stats.answered)]
