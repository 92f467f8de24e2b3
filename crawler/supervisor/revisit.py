"""What state a site is in after a turn, and when it is due again."""

from msgspec.structs import replace

from crawler.visit.turn import MAX_CONTENDED_WAIT_SECONDS, TurnReport
from storage.db.keys import hash_of
from storage.frontier.site_state import VisitStats
from storage.sites.records import ExtraHosts, History, Site

FIRST_RETRY_SECONDS = 600  # four times as long after each further failure
FIRST_CHECK_RETRY_SECONDS = 60  # twice as long after each further failure
MAX_RETRY_SECONDS = 30 * 86_400
MAX_REST_SECONDS = 6 * 3600  # within a visit, and between checks
WALL_REST_FACTOR = 3  # times as long as the wall has stood
MAX_POSTPONEMENTS = 3
OUTAGE_RETRY_SECONDS = 5
MAX_DNS_STRIKES = 2
QUICK_CRASHES = 4  # as many as it takes to put one URL aside
MAX_CRASHES = 8

MAX_DOUBLINGS = 3  # of the interval between visits, and halvings
QUIET_SHARE, LIVELY_SHARE = 0.02, 0.2  # of the pages, changed or new


def after_turn(history: History, report: TurnReport, revisit: float, now: float) -> History:
    stats, goes_on = report.stats, report.ending in ("paused", "offline")
    history = replace(
        history,
        visit_seconds=stats.seconds,
        mean_response_seconds=stats.response_seconds / stats.responses if stats.responses else None,
        last_error=stats.last_error,
        requests=stats.requests,
        unfinished=report.ending == "budget",
        crashes=history.crashes if goes_on and stats.progress == history.progress else 0,
        dns_strikes=0,
        interrupted_at=0,
        extra_hosts=report.extra_hosts if goes_on else ExtraHosts(),
    )
    history.progress = history.progress if history.crashes else 0
    if report.ending == "paused":
        history = replace(history, state="waiting", due_at=now)
    elif report.ending == "offline":
        history = after_outage(history, now)
    elif report.ending == "wall":
        history = _after_wall(history, report, now)
    elif report.ending == "crashing":
        history = failed(history, f"{stats.put_aside} of its URLs keep killing workers", now)
    elif (report.ending == "failing" and stats.answered) or (
        report.ending == "postponed" and history.failures < MAX_POSTPONEMENTS
    ):
        due_at = _resume_at(history, now)
        history = replace(history, state="waiting", due_at=due_at, failures=history.failures + 1)
    elif not stats.answered and stats.last_error:
        history = failed(history, stats.last_error, now)
    else:
        if not history.ended_at:  # or it was taken up again, which must not put the next visit off
            has_seen_all = report.ending != "budget" or report.has_only_junk
            history.doublings, history.ended_at = _doublings(history.doublings, stats, has_seen_all=has_seen_all), now
        due_at = history.ended_at + revisit * 2.0**history.doublings
        history = replace(history, state="done", due_at=due_at, revisit_at=due_at, failures=0, is_recrawl=False)
    history.due_at = max(history.due_at, report.next_request_at)
    return history


def after_check(history: History, report: TurnReport, now: float) -> History:
    """It leaves the schedule of the visits as it is."""
    assert report.check
    is_long_wait = report.next_request_at > now + MAX_CONTENDED_WAIT_SECONDS  # a shorter one is spent in the turn
    history = replace(history, extra_hosts=report.extra_hosts, checks_from=report.next_request_at * is_long_wait)
    if report.ending == "offline":
        history.checks_from = max(history.checks_from, now + OUTAGE_RETRY_SECONDS)
    elif report.check.error:
        history = after_failed_check(history, report.check.error, now)
        wall_rest = _wall_rest(report, now) if report.wall_since else 0
        history.checks_from = max(history.checks_from, now + wall_rest, report.next_request_at)
    elif report.check.is_finished:
        history.check_failures, history.check_error = 0, None
    return history


def after_failed_check(history: History, error: str, now: float) -> History:
    rest = min(FIRST_CHECK_RETRY_SECONDS * 2.0 ** min(history.check_failures, 20), MAX_REST_SECONDS)
    return replace(history, checks_from=now + rest, check_failures=history.check_failures + 1, check_error=error)


def failed(history: History, error: str, now: float) -> History:
    retry_at = _retry_at(history, now)
    return replace(
        history,
        state="failed",
        due_at=retry_at,
        revisit_at=retry_at,
        last_visit=history.last_visit if history.state == "visiting" else int(now),
        last_error=error,
        failures=history.failures + 1,
        crashes=0,
        progress=0,
        dns_strikes=0,
    )


def _after_wall(history: History, report: TurnReport, now: float) -> History:
    """The visit goes on, if it has any budget left. A wall that comes and goes is left for ever longer too."""
    due_at = max(now + _wall_rest(report, now), _resume_at(history, now))
    revisit_at = due_at if report.is_budget_spent else history.revisit_at
    return replace(history, state="waiting", due_at=due_at, revisit_at=revisit_at, failures=history.failures + 1)


def after_outage(history: History, now: float) -> History:
    return replace(history, state="waiting", due_at=now + OUTAGE_RETRY_SECONDS)


def after_dns_failure(history: History, error: str, now: float) -> History:
    if history.dns_strikes + 1 >= MAX_DNS_STRIKES:
        return failed(history, error, now)
    return replace(after_outage(history, now), dns_strikes=history.dns_strikes + 1)


def after_interruption(history: History, now: float) -> History:
    """By a stop of the whole crawl."""
    return replace(history, state="waiting", due_at=now, interrupted_at=now, crashes=0)


def after_lost_worker(site: Site, progress: int, now: float) -> History:
    """`progress` is that of the visit, as last committed."""
    crashes = site.history.crashes + 1 if progress == site.history.progress else 1
    history = replace(after_interruption(site.history, now), crashes=crashes, progress=progress)
    if crashes >= MAX_CRASHES:
        return failed(history, f"it keeps killing workers: {MAX_CRASHES} in a row died with it", now)
    # Sites that shared the worker must not keep coming back together with the one that kills it.
    spread = 0.5 + hash_of(f"{crashes} {site.name}")[0] / 256
    history.due_at += spread * 3 ** (crashes - QUICK_CRASHES) if crashes > QUICK_CRASHES else 0
    return history


def for_lost_check(site: Site, lost: History, now: float) -> History:
    """`lost` is what a lost turn has made of a site with watches. Its checks wait as long as a visit would."""
    checks_from = max(lost.checks_from, lost.due_at)
    if site.history.state == "visiting":
        return replace(lost, checks_from=checks_from)
    # It was only a check, which must not move the visits.
    history = replace(site.history, crashes=lost.crashes, progress=lost.progress)
    return replace(history, interrupted_at=now, checks_from=checks_from)


def _doublings(doublings: int, stats: VisitStats, *, has_seen_all: bool) -> int:
    if not stats.compared:
        return doublings
    share = stats.changed / stats.compared
    doublings += (share <= QUIET_SHARE) - (share >= LIVELY_SHARE)
    return max(-MAX_DOUBLINGS, min(doublings, MAX_DOUBLINGS if has_seen_all else 0))


def _wall_rest(report: TurnReport, now: float) -> float:
    return min(WALL_REST_FACTOR * (now - report.wall_since), MAX_RETRY_SECONDS)


def _resume_at(history: History, now: float) -> float:
    return min(_retry_at(history, now), now + MAX_REST_SECONDS)


def _retry_at(history: History, now: float) -> float:
    return now + min(FIRST_RETRY_SECONDS * 4.0 ** min(history.failures, 10), MAX_RETRY_SECONDS)
