"""The robots.txt of each origin of a site: fetching it step by step, and what it then allows (RFC 9309)."""

from crawler.page import retries
from crawler.page.content import content_of
from crawler.page.process import redirect_target
from crawler.page.response import ErrorKind, Failure, Response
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
        self._agent, self._throttle = agent, throttle
        self._files: dict[str, RobotsFile] = {}
        self._rules: dict[str, robots.Rules] = {}
        self._early_effort = EARLY_EFFORT

    def rules(self, origin: str) -> robots.Rules | None:
        """None while they are unknown."""
        return self._rules.get(origin)

    def texts(self) -> dict[str, bytes]:
        """By origin, of all whose rules are known."""
        return {origin: self._files[origin].text for origin in self._rules}

    def refused_uses(self, url: str) -> list[str]:
        rules = self._rules.get(origin_of(url).text)
        return rules.refused_uses(url) if rules else []

    def file(self, origin: str, now: float) -> RobotsFile:
        file = self._files.get(origin) or self._stored_file(origin, now)
        lifetime = max(
            LIFETIME_SECONDS, 2 * self._throttle.usual_gap
        )  # or it would expire before any page may be fetched
        if not file or file.visit != self._visit or (not file.next_url and now > file.settled_at + lifetime):
            file = RobotsFile(self._visit, f"{origin}/robots.txt")
            self._rules.pop(origin, None)
        elif not file.next_url and not file.failure and origin not in self._rules:
            self._rules[origin] = robots.Rules(file.text, self._agent)
        self._files[origin] = file
        return file

    def forbid(self, origin: str, url: str) -> bool:
        """False too while the rules are unknown."""
        return origin in self._rules and not self._rules[origin].allow(url)

    def forbid_early(self, origin: str, url: str) -> bool:
        """False too once the effort is spent: a huge robots.txt times a page's links would take minutes."""
        if origin not in self._rules or self._early_effort <= 0:
            return False
        self._early_effort -= self._rules[origin].effort(url)
        return self.forbid(origin, url)

    def renew_early_effort(self) -> None:
        self._early_effort = EARLY_EFFORT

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
        self._rules.pop(origin, None)
        self._session.keep_robots_file(origin, file)
        self.file(origin, now)
