"""The robots.txt of each origin of a site: fetching it step by step, and what it then allows (RFC 9309)."""

from crawler.page import retries
from crawler.page.content_encoding import content_of
from crawler.page.http import ErrorKind, Failure, Response
from crawler.page.process import redirect_target
from crawler.visit.throttle import Throttle
from crawler.web import robots
from crawler.web.urls import origin_of, target_of
from storage.frontier.session import SiteSession
from storage.frontier.site_state import RobotsFile
from storage.pages.bodies import Undecodable

MAX_REDIRECTS = 5  # section 2.3.1.2
LIFETIME_SECONDS = 86_400  # section 2.4
CLOSED_SECONDS = 300  # and at least to the end of the turn
EARLY_EFFORT = 50_000_000  # characters compared, for the links of one page, before they are queued


class RobotsFiles:
    def __init__(self, session: SiteSession, agent: str, throttle: Throttle) -> None:
        self._session, self._visit = session, session.state.stats.visit
        self.agent, self._throttle = agent, throttle
        self._files: dict[str, RobotsFile] = {}
        self.rules: dict[str, robots.Rules] = {}  # by origin, where they are known
        self._effort_left = EARLY_EFFORT

    def rules_for(self, url: str) -> robots.Rules | None:
        return self.rules.get(origin_of(url).text)

    def rules_within_effort(self, url: str) -> robots.Rules | None:
        """None too once the effort is spent: a huge robots.txt times a page's links would take minutes."""
        if (rules := self.rules_for(url)) is None or self._effort_left <= 0:
            return None
        self._effort_left -= rules.effort(url)
        return rules

    def renew_effort(self) -> None:
        self._effort_left = EARLY_EFFORT

    def file(self, origin: str, now: float) -> RobotsFile:
        file = self._files.get(origin) or self._stored_file(origin, now)
        # Or it would expire before any page may be fetched.
        lifetime = max(LIFETIME_SECONDS, 2 * self._throttle.usual_gap)
        if not file or file.visit != self._visit or (not file.next_url and now > file.settled_at + lifetime):
            file = RobotsFile(self._visit, f"{origin}/robots.txt")
            self.rules.pop(origin, None)
        elif not file.next_url and not file.failure and origin not in self.rules:
            self.rules[origin] = robots.Rules(file.text, self.agent)
        self._files[origin] = file
        return file

    def close(self, origin: str, failure: Failure, now: float) -> None:
        self._keep(origin, RobotsFile(self._visit, None, settled_at=now, failure=list(failure)), now)

    def answered(self, origin: str, url: str, response: Response, now: float) -> None:
        file = self._files[origin]
        if retries.is_robots_worth_repeating(response) and file.attempts + 1 < retries.ROBOTS_ATTEMPTS:
            self._keep(origin, RobotsFile(self._visit, url, file.hops, file.attempts + 1), now)
        elif response.failure:
            self.close(origin, response.failure, now)
        elif retries.is_passing_status(response.status):  # section 2.3.1.4
            self.close(origin, Failure(ErrorKind.ROBOTS, f"HTTP {response.status} for {url}"), now)
        elif file.hops < MAX_REDIRECTS and (target := redirect_target(url, response)):
            self._keep(origin, RobotsFile(self._visit, target, file.hops + 1, file.attempts), now)
        else:
            self._settle(origin, url, response, now)

    def _stored_file(self, origin: str, now: float) -> RobotsFile | None:
        file = self._session.robots_file(origin)
        return None if file and file.failure and now > file.settled_at + CLOSED_SECONDS else file

    def _settle(self, origin: str, url: str, response: Response, now: float) -> None:
        try:
            text, is_whole, _ = content_of(response if response.is_good else Response(), robots.MAX_BYTES)  # 2.3.1.3
        except Undecodable:
            self.close(origin, Failure(ErrorKind.ROBOTS, f"damaged compression in {url}"), now)
            return
        file = RobotsFile(self._visit, None, settled_at=now, text=text if is_whole else robots.whole_lines(text))
        self._keep(origin, file, now)
        # http commonly redirects to https, whose own robots.txt has then been read as well.
        last = origin_of(url)
        is_sibling = last.text != origin and last.site == origin_of(origin + "/").site
        if is_sibling and target_of(url) == "/robots.txt" and not response.is_redirect:
            self._keep(last.text, file, now)

    def _keep(self, origin: str, file: RobotsFile, now: float) -> None:
        self._files[origin] = file
        self.rules.pop(origin, None)
        self._session.keep_robots_file(origin, file)
        self.file(origin, now)
