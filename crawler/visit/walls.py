"""Tells a wall from a closed part of a site, by *control requests* for pages that were open before.

If such a page is still open, the streak (see `streaks.py`) is the owner's word. If none is, the site is behind a wall:
nothing of the streak is stored, its URLs are queued again, and the site is left until later.
"""

from collections.abc import Iterator

from crawler import text
from crawler.page.http import ErrorKind
from crawler.page.signatures import are_alike, of_url
from crawler.visit.frontier import Frontier
from crawler.visit.redirects import ask_again
from crawler.visit.streaks import end_streak, is_home, streak_of
from crawler.web import media
from crawler.web.shapes import shapes_of
from crawler.web.urls import origin_of, path_of
from storage.frontier.records import Queued
from storage.frontier.wall_state import OpenEvidence, Streak, Wall
from storage.pages.records import Page, Removal

STREAK_ANSWERS = 8  # before a control request; twice as many after each that has passed, up to:
MAX_STREAK_ANSWERS = 64
MAX_CONTROLS = 3
FEW_PAGES = 3  # or top-level directories; an open home page alone vouches for fewer
CACHE_SECONDS = 7 * 86_400  # a home page that is open for so long beside a wall is not from a cache
_PAGES_SEARCHED = 200  # for a control, in the order of their hashes and so at random


class Walls:
    def __init__(self, frontier: Frontier) -> None:
        self.is_found = False
        self.clock_ahead = 0.0  # of the crawl's time
        self._frontier, self._session = frontier, frontier.session
        self._chosen: list[str] = []  # as controls for the present streak, whether or not they were answered

    @property
    def needs_decision(self) -> bool:
        if not (streak := self._session.state.streak):
            return False
        holds_bodies = any(it.page for it in streak.answers)
        doublings = 0 if holds_bodies else self._session.visit_state.open_evidence.passed_controls
        most = min(STREAK_ANSWERS * 2**doublings, MAX_STREAK_ANSWERS)
        if streak.has("redirect"):  # a cookie check redirects all that were sent before its cookie came
            most = max(most, 3 * self._frontier.settings.connections)
        return len(streak.answers) >= most

    def is_control(self, url: str) -> bool:
        return bool(self._session.state.streak) and self._chosen[-1:] == [url]

    def robots_challenged(self, words: str, now: float) -> None:
        streak = streak_of(self._session, now)
        streak.hides_robots, streak.words = True, words

    def go_on(self) -> None:
        """With an ordinary URL."""
        self._chosen.clear()

    def decide(self, now: float) -> Queued | None:
        """Call it with no request under way. Returns a control to ask for, if it needs one to decide."""
        is_last_chance = not self.needs_decision  # so it is the queue that has run out
        if not (streak := self._past_real_page()):
            return None
        if (self.needs_decision or _is_at_stake(streak)) and (control := self._next_control(streak, now)):
            return control
        # Where the owner has closed or moved every page, one by one, no control is left for the last.
        is_last_of_many = self._session.visit_state.open_evidence.believed and not streak.controls
        is_excused = is_last_of_many and len(streak.answers) == 1 and not _has_challenge(streak)
        if self._is_known_wall(streak) or (_is_wall(streak) and not is_excused):
            self._found(streak, now)
        elif is_last_chance or any(it.kind != "refusal" for it in streak.answers):
            end_streak(self._frontier, has_passed_control=True)
        return None

    def decide_without_control(self, now: float) -> None:
        """The visit's budget is spent, so what would need a control is asked for again in the next."""
        if not (streak := self._past_real_page()):
            return
        # A few redirects may be a cookie check that the budget has cut short.
        is_plain = _has_challenge(streak) or (len(streak.answers) > 2 and not streak.has("redirect"))
        is_whole_visit = is_plain and not self._session.visit_state.open_evidence.urls
        has_evidence = streak.controls or self._session.state.wall or is_whole_visit
        if has_evidence and _is_wall(streak):
            self._found(streak, now)
        else:
            end_streak(self._frontier)

    def _is_known_wall(self, streak: Streak) -> bool:
        """A check asks for few pages, and the others may all be queued again. So one holding page must be enough."""
        wall = self._session.state.wall
        is_alike = wall is not None and are_alike(streak.signatures.page, wall.signatures.page)
        return self._session.is_checking and streak.has("page") and is_alike

    def _past_real_page(self) -> Streak | None:
        """The streak, less what came up to its only page, if that has most likely just been rewritten."""
        streak = self._session.state.streak
        pages = [it for it in streak.answers if it.kind == "page"] if streak else []
        if len(pages) == 1 and pages[0].replaces and not pages[0].empties:
            end_streak(self._frontier, pages[0].arrived_at)
            self._session.visit_state.open_evidence.note_open(pages[0].url)
        return self._session.state.streak

    def _next_control(self, streak: Streak, now: float) -> Queued | None:
        believed = self._session.visit_state.open_evidence.believed
        unfit = {*self._chosen, *streak.controls, *believed, *(it.url for it in streak.answers)}
        candidates = (it for it in self._open_before(streak, now) if it not in unfit)
        for url in candidates:
            if of_url(url) not in streak.signatures.exits and (queued := self._session.take_fetched(url)):
                self._chosen.append(url)
                return queued
        return None

    def _open_before(self, streak: Streak, now: float) -> Iterator[str]:
        """Those that are likeliest to be open still come first. A home page comes last, as a cache may hold it.

        It comes first where no page is at risk, since of all pages it is the likeliest to have new links.
        """
        session, asked = self._session, {*self._chosen, *streak.controls}
        if len(asked) >= MAX_CONTROLS:
            return
        homes = [origin_of(it.url).text + "/" for it in streak.answers[:1]]
        if not asked and self._has_only_junk(streak):
            yield from (url for url in homes if session.has_page(url) or self._is_unkept(url))

        def is_fit(page: Page) -> bool:
            is_html = media.media_type(page.content_type) in media.HTML_TYPES
            return page.is_good and (is_html or not streak.replaces_html)

        latest = session.visit_state.open_evidence.urls[::-1]
        recent = [url for url in latest if not (page := session.page_record(url)) or is_fit(page)]
        stored = [page.url for _, page in session.page_records(b"", _PAGES_SEARCHED) if is_fit(page)]
        closed = {_directory_of(it.url) for it in streak.answers}
        stored.sort(key=lambda url: _directory_of(url) in closed)
        if len(asked) < MAX_CONTROLS - 1:
            yield from (url for url in recent + stored if not is_home(url))
        if self._may_trust_home(streak, recent, now):
            yield from filter(is_home, recent + stored)
            yield from (url for url in homes if (page := session.page_record(url)) and is_fit(page))
            yield from filter(self._is_unkept, homes)

    def _is_unkept(self, url: str) -> bool:
        """It gave a page, which a plug-in did not keep."""
        return bool((queued := self._session.among_fetched(url)) and queued.entry.unkept)

    def _has_only_junk(self, streak: Streak) -> bool:
        """Refusals of shapes that brought nothing while the site was open. No page is lost if a cache misleads us."""
        if _is_at_stake(streak) or any(it.kind != "refusal" for it in streak.answers):
            return False
        shapes = (self._session.profile.shapes.get(shapes_of(it.url).names[-1]) for it in streak.answers)
        return all(it and not it.useful and it.requests >= len(streak.answers) + FEW_PAGES for it in shapes)

    def _may_trust_home(self, streak: Streak, open_in_this_visit: list[str], now: float) -> bool:
        """Whether it can show the site open, although no other page can."""
        wall = self._session.state.wall
        if any(url in open_in_this_visit for url in streak.closed_controls):
            return False
        if self._session.visit_state.open_evidence.passed_controls or (wall and now > wall.since + CACHE_SECONDS):
            return True
        if streak.has("challenge") and (wall or streak.closed_controls):
            return len({_directory_of(it.url) for it in streak.answers}) < FEW_PAGES
        return len(streak.replacing) < FEW_PAGES

    def _found(self, streak: Streak, now: float) -> None:
        session, state = self._session, self._session.state
        since, tries = (state.wall.since, state.wall.tries + 1) if state.wall else (streak.since, 1)
        # So that each try asks for other URLs. Under --max-depth, a URL must be found by its shortest way first.
        later = tries if self._frontier.settings.max_depth is None else 0
        sentence = f"a wall since {text.timestamp(since + self.clock_ahead)}: {streak.words}"
        for answer in streak.answers:
            ask_again(session, answer.url, later, error=streak.words, error_reason=str(ErrorKind.WALL))
            if answer.is_stored:
                session.revise(Removal(answer.url, str(ErrorKind.WALL)))
        if not _has_challenge(streak):  # each of which has been counted
            session.count_error(ErrorKind.WALL, sentence)
        state.wall, state.streak, state.left_wall_at = Wall(since, streak.signatures, sentence, tries), None, now
        state.stats.last_error, self.is_found = sentence, True
        session.visit_state.open_evidence = OpenEvidence()


def _is_wall(streak: Streak) -> bool:
    """Once no control has been found open."""
    if _has_challenge(streak):
        return True
    answers, replacing = streak.answers, streak.replacing
    if all(it.kind == "page" for it in answers):
        # One URL shows nothing, and nor do URLs that were all alike before, as those of a single-page application are.
        were_alike = len(replacing) > 1 and len({it.replaces for it in replacing}) == 1
        were_alike &= not any(it.empties for it in replacing)
        if len(answers) == 1 or were_alike:
            return False
    has_closed_control = bool(streak.closed_controls)
    if len(replacing) == 1 and streak.signatures.landing.is_long and not has_closed_control:
        return False  # the only page of a site has moved
    return bool(replacing) or has_closed_control or sum(it.kind == "refusal" for it in answers) >= MAX_STREAK_ANSWERS


def _directory_of(url: str) -> str:
    return path_of(url).split("/")[1]


def _has_challenge(streak: Streak) -> bool:
    return streak.hides_robots or streak.has("challenge")


def _is_at_stake(streak: Streak) -> bool:
    return _has_challenge(streak) or bool(streak.replacing)
