"""What state a site is in after a turn, and when it is due again."""

from dataclasses import replace

from crawler.policy.turn import TurnReport
from storage.sites.records import History, Needs

FIRST_RETRY_SECONDS = 600  # four times as long after each further failure
MAX_RETRY_SECONDS = 30 * 86_400
MAX_REST_SECONDS = 6 * 3600  # within a visit
MAX_POSTPONEMENTS = 3
DNS_RETRY_SECONDS = 5
MAX_DNS_STRIKES = 2
MAX_CRASHES = 3


def after_turn(history: History, report: TurnReport, revisit: float, now: float) -> History:
    tally = report.tally
    history = replace(
        history,
        visit_seconds=tally.seconds,
        mean_response_seconds=tally.response_seconds / tally.responses if tally.responses else None,
        last_error=tally.last_error,
        requests=tally.requests,
        unfinished=report.ending == "budget",
        crashes=0,
        dns_strikes=0,
        interrupted=False,
        needs=report.needs if report.ending == "paused" else Needs(),
    )
    if report.ending == "paused":
        history = replace(history, state="waiting", due_at=now)
    elif (report.ending == "failing" and tally.answered) or (
        report.ending == "postponed" and history.failures < MAX_POSTPONEMENTS
    ):
        due_at = min(_retry_at(history, now), now + MAX_REST_SECONDS)
        history = replace(history, state="waiting", due_at=due_at, failures=history.failures + 1)
    elif not tally.answered and tally.last_error:
        history = failed(history, tally.last_error, now)
    else:
        history = replace(history, state="done", due_at=now + revisit, revisit_at=now + revisit, failures=0)
    history.due_at = max(history.due_at, report.next_request_at)
    return history


def failed(history: History, error: str, now: float) -> History:
    retry_at = _retry_at(history, now)
    return replace(
        history,
        state="failed",
        due_at=retry_at,
        revisit_at=retry_at,
        last_visit=history.last_visit if history.state == "visiting" else now,
        last_error=error,
        failures=history.failures + 1,
        crashes=0,
        dns_strikes=0,
    )


def after_dns_failure(history: History, error: str, is_our_outage: bool, now: float) -> History:
    strikes = history.dns_strikes + (not is_our_outage)
    if strikes >= MAX_DNS_STRIKES:
        return failed(history, error, now)
    return replace(history, due_at=now + DNS_RETRY_SECONDS, dns_strikes=strikes)


def after_lost_worker(history: History, is_to_blame: bool, now: float) -> History:
    history = replace(history, interrupted=True, crashes=history.crashes + is_to_blame)
    if history.crashes >= MAX_CRASHES:
        return failed(history, f"its worker died {MAX_CRASHES} times in a row", now)
    return replace(history, state="waiting", due_at=now)


def _retry_at(history: History, now: float) -> float:
    return now + min(FIRST_RETRY_SECONDS * 4.0 ** min(history.failures, 10), MAX_RETRY_SECONDS)
