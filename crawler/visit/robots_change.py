"""Applies a changed robots.txt to all of a site's stored pages, not only to those that the visit gets to recheck."""

from crawler.visit.robots import RobotsFiles
from crawler.web.urls import origin_of
from storage.counters import Skip
from storage.frontier.session import SiteSession
from storage.pages.bodies import digest_of
from storage.pages.records import Page
from storage.pages.revisions import NewSignals, Removal

PAGES_AT_A_TIME = 128
_NOT_APPLIED = b""


class NewRules:
    def __init__(self, site: str, session: SiteSession, robots_files: RobotsFiles, agent: str) -> None:
        self._site, self._session, self._robots, self._agent = site, session, robots_files, agent
        self._state = session.state

    def look_for_changes(self) -> None:
        for origin, text in self._robots.texts().items():
            if origin_of(origin + "/").site == self._site:
                digest = digest_of(f"{self._agent}\n".encode() + text)
                if self._state.rules_applied.setdefault(origin, digest) != digest:
                    self._state.rules_applied[origin], self._state.applying_from = digest, b""

    def apply_to_some(self, now: float) -> bool:
        """False if there was nothing to do."""
        if self._state.applying_from is None:
            return False
        rows = self._session.page_records(self._state.applying_from, PAGES_AT_A_TIME + 1)
        self._state.applying_from = rows.pop()[0] if len(rows) > PAGES_AT_A_TIME else None
        for _, page in rows:
            self._apply(page, now)
        return True

    def _apply(self, page: Page, now: float) -> None:
        origin = origin_of(page.url).text
        self._robots.file(origin, now)  # which loads what an earlier turn has read
        rules = self._robots.rules(origin)
        if rules is None:
            self._state.rules_applied[origin] = _NOT_APPLIED
        elif not rules.allow(page.url):
            self._session.revise(Removal(page.url, str(Skip.ROBOTS)))
        elif (signals := rules.refused_uses(page.url)) != page.signals:
            self._session.revise(NewSignals(page.url, signals))
