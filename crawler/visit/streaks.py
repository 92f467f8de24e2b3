"""Holds back the answers that a wall could have given, until an open page shows that the site has none.

A refusal, a temporary redirect or a rewritten page may be the owner's word on one URL. But a wall gives the same to
all URLs. So such answers gather in a *streak*, and replace no stored page meanwhile. An open page ends the streak, and
so do two answers that differ. `walls.py` decides on a streak that does not end.
"""

from math import inf

from msgspec.structs import replace

from crawler.page.result import PageResult, WallSign
from crawler.page.signatures import are_alike, of_url
from crawler.page.wall_signs import likeness_of
from crawler.rules.rule import Link, Refusal
from crawler.rules.url_rules import judge
from crawler.visit import redirects
from crawler.visit.frontier import Frontier
from crawler.web.urls import target_of
from storage.frontier.records import QueueEntry
from storage.frontier.session import SiteSession
from storage.frontier.wall_state import HeldAnswer, Likeness, OpenEvidence, Signatures, Streak
from storage.pages.records import PutPage

MAX_HELD_BYTES = 2**18  # of one compressed body; a page with more is asked for again instead
MAX_BELIEVED = 128
MAX_REPEATED_CHALLENGES = 16  # in a visit; more are no brief wall, but a guarded area
MAX_SPARED_PAGES = 8  # new ones, which may be a wall's own
MAX_EXITS = 128


def screen(result: PageResult, entry: QueueEntry, frontier: Frontier, now: float, *, is_control: bool) -> None:
    """Takes the page out of a result that may be a wall's. The rest of the result is applied as it is."""
    state, sign = frontier.session.state, result.sign
    evidence = frontier.session.visit_state.open_evidence
    if streak := state.streak:
        streak.answers = [it for it in streak.answers if it.url != entry.url]
        streak.controls += [entry.url] * is_control
    if is_control and result.change == "same":
        result.change = "unknown"  # it was fetched a moment ago, and says nothing of how often the site changes
    if sign is None:
        if is_control and result.response.is_missing:
            end_streak(frontier, has_passed_control=True)
        elif result.leads_to and _is_exit(entry.url, frontier.session):
            _note_exits(_signatures(frontier.session), [result.leads_to])
    elif _is_believed(sign, entry.url, evidence):
        return
    elif sign.kind == "page":
        if entry.url in evidence.believed and not entry.is_repeat and (sign.replaces or sign.is_unchanged):
            evidence.has_brief_walls, evidence.believed = True, []
        _screen_page(result, sign, entry, frontier, now, is_control=is_control)
    elif sign.kind == "redirect" and not (entry.hops and _is_exit(entry.url, frontier.session)):
        if streak and streak.has("redirect") and streak.signatures.target != sign.target:
            end_streak(frontier)
        _hold(result, sign, entry.url, frontier.session, now).signatures.target = sign.target
    else:
        _hold(result, sign, entry.url, frontier.session, now)


def _is_believed(sign: WallSign, url: str, evidence: OpenEvidence) -> bool:
    if sign.kind == "redirect" and sign.target in evidence.usual_answers:
        return True
    return url in evidence.believed and (sign.kind != "page" or sign.is_rewritten)


def _screen_page(
    result: PageResult, sign: WallSign, entry: QueueEntry, frontier: Frontier, now: float, *, is_control: bool
) -> None:
    session, url = frontier.session, entry.url
    streak, evidence, known = session.state.streak, session.visit_state.open_evidence, _signatures(session)
    if known.target and _is_exit(url, session):
        _screen_landing(result, sign, url, frontier, now)
        return

    is_usual = sign.replaces + sign.fingerprint in evidence.usual_answers
    repeats_last = sign.is_new and not streak and sign.fingerprint == evidence.fingerprint
    is_worth_comparing = not is_usual and (sign.is_rewritten or repeats_last or known.page.hashes)
    likeness = likeness_of(sign, url) if is_worth_comparing else Likeness()
    is_alike = are_alike(likeness, known.page)

    if is_alike and not sign.is_unchanged:
        _hold(result, sign, url, session, now)
    elif is_worth_comparing and sign.is_rewritten:
        if streak and streak.has("page"):
            end_streak(frontier)
        _hold(result, sign, url, session, now).signatures.page = likeness
    elif is_worth_comparing and repeats_last:
        streak_of(session, now).answers.append(HeldAnswer(evidence.urls[-1], "page", now, is_stored=True))
        _hold(result, sign, url, session, now).signatures.page = Likeness(likeness.hashes[:1])
    elif _is_exit(url, session) or (is_alike and streak and streak.replacing):
        pass  # the wall's own page, or one to which it links
    elif is_control or not _may_be_spared(sign, url, session):
        end_streak(frontier, inf if is_control else now - result.response.seconds, has_passed_control=is_control)
        evidence.note_open(url, sign.fingerprint if sign.is_new else b"")
    else:
        session.state.failing_since = 0  # it is a good answer, though it shows nothing of the others
        if streak and sign.utf8 is not None:
            streak.new_pages += sign.is_new


def _may_be_spared(sign: WallSign, url: str, session: SiteSession) -> bool:
    """Some walls let files through, a cache may hold the home page, and a new URL may be the wall's own."""
    streak = session.state.streak
    is_at_stake = streak is not None and streak.replaces_html
    if sign.utf8 is None or is_home(url):
        return is_at_stake or session.state.wall is not None
    return streak is not None and is_at_stake and sign.is_new and streak.new_pages < MAX_SPARED_PAGES


def _screen_landing(result: PageResult, sign: WallSign, url: str, frontier: Frontier, now: float) -> None:
    """The page that held redirects lead to shows nothing, unless it differs from one redirect to the next."""
    session, likeness = frontier.session, likeness_of(sign, url)
    streak, likeness.hashes = streak_of(session, now), likeness.hashes[:1]
    known = streak.signatures
    if known.landing.hashes and not are_alike(likeness, known.landing):
        session.visit_state.open_evidence.note_usual(known.target)
        end_streak(frontier)
        return
    known.landing = likeness
    if sign.is_rewritten or (sign.is_new and (session.state.wall or streak.replacing)):
        _hold(result, replace(sign, kind="redirect", words=streak.words, exits=[]), url, session, now)


def _is_exit(url: str, session: SiteSession) -> bool:
    exits = _signatures(session).exits
    return bool(exits) and of_url(url) in exits


def _note_exits(known: Signatures, urls: list[str]) -> None:
    known.exits = list(dict.fromkeys([*known.exits, *map(of_url, urls)]))[-MAX_EXITS:]


def is_home(url: str) -> bool:
    return target_of(url) == "/"


def _signatures(session: SiteSession) -> Signatures:
    known = session.state.streak or session.state.wall
    return known.signatures if known else Signatures()


def streak_of(session: SiteSession, now: float) -> Streak:
    """It begins now, if there is none."""
    state = session.state
    if not state.streak:
        state.streak = Streak(now, signatures=replace(_signatures(session), landing=Likeness()))
    return state.streak


def _hold(result: PageResult, sign: WallSign, url: str, session: SiteSession, now: float) -> Streak:
    # A check may ask for one page only, so no other answer would show that it is a holding page.
    empties = sign.empties or (session.is_checking and sign.is_swapped)
    streak, answer = streak_of(session, now), HeldAnswer(url, sign.kind, now, sign.replaces, empties)
    may_be_real = sign.kind == "page" and not (empties or streak.has("page"))
    new = result.revision if may_be_real or not sign.replaces else None  # others are asked for again
    if isinstance(new, PutPage) and new.page.is_good and len(new.body.data) <= MAX_HELD_BYTES:
        answer.page, answer.body = new.page, new.body
    if answer.page or sign.replaces:  # an error or a redirect that replaces no good page does no harm
        result.revision = result.held = None
        result.change = result.change if answer.page else "unknown"
    answer.is_stored = result.revision is not None
    if not (may_be_real and answer.page):
        _note_exits(streak.signatures, sign.exits)
    if sign.kind == "challenge" or not streak.has("challenge"):
        streak.words = sign.words
    streak.answers.append(answer)
    streak.replaces_html |= sign.replaces_html
    streak.fingerprint = sign.replaces + sign.fingerprint
    session.visit_state.open_evidence.fingerprint = b""
    return streak


def end_streak(frontier: Frontier, asked_at: float = inf, *, has_passed_control: bool = False) -> None:
    """The site was open to a request made at this time, so the answers from before then are the owner's."""
    state, evidence = frontier.session.state, frontier.session.visit_state.open_evidence
    streak, state.wall, state.failing_since = state.streak, None, 0
    if not streak:
        return
    if has_passed_control:
        evidence.passed_controls += 1
        evidence.note_usual(streak.fingerprint)
    is_only_page = sum(it.kind == "page" for it in streak.answers) == 1
    for answer in (it for it in streak.answers if it.arrived_at <= asked_at):
        if answer.page and answer.body and (is_only_page or not answer.replaces):
            if not isinstance(judge(Link(answer.url, "seed"), frontier.site), Refusal):  # blocked or forbidden since
                frontier.session.revise(PutPage(answer.page, answer.body))
        elif _needs_second_request(answer, evidence):
            evidence.believed = [*evidence.believed[1 - MAX_BELIEVED :], answer.url]
            if answer.replaces:
                redirects.ask_again_once_settled(frontier.session, answer.url)
            else:
                redirects.ask_again(frontier.session, answer.url, 0)
    streak.answers = [it for it in streak.answers if it.arrived_at > asked_at]
    streak.controls, streak.hides_robots = [], False
    if streak.answers:
        streak.since = streak.answers[0].arrived_at
    else:
        state.streak = None


def _needs_second_request(answer: HeldAnswer, evidence: OpenEvidence) -> bool:
    """In case a wall was brief. Where walls come and go, a stored page stays until the next visit instead."""
    if answer.kind == "challenge":
        return len(evidence.believed) < MAX_REPEATED_CHALLENGES
    return bool(answer.replaces) and not evidence.has_brief_walls
