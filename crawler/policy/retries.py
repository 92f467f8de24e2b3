"""Which outcomes may pass, how often a request is repeated for them, and when a server is left until later."""

from crawler.policy.exchange import Response, Trouble

ATTEMPTS = 3
ATTEMPTS_IN_OUTAGE = 6  # after the first three, one in each later turn
ATTEMPTS_FOR_SHORT_BODY = 2  # some servers count every length wrong
ROBOTS_ATTEMPTS = 2
FIRST_RETRY_SECONDS = 1  # twice as long before the next

# Each of these, with no good answer between them, leaves the site until later.
FAILING_PAGES = 10
FAILING_RETRIES = 50
REFUSED_PAGES = 100
VERY_SLOW_SECONDS = 5  # a slowed server's answer then counts as a failing page

_PASSING = {Trouble.CONNECT, Trouble.TLS, Trouble.TIMEOUT, Trouble.BROKEN_CONNECTION, Trouble.MEMORY}


def is_passing_status(status: int) -> bool:
    return status in (408, 429) or status >= 500


def may_pass(response: Response) -> bool:
    return response.failure.kind in _PASSING if response.failure else is_passing_status(response.status)


def is_short(response: Response) -> bool:
    return response.is_partial and response.trouble == Trouble.BROKEN_CONNECTION


def shows_strain(response: Response) -> bool:
    return may_pass(response) and not is_short(response) and response.trouble != Trouble.MEMORY


def is_outage(response: Response) -> bool:
    """Whether it speaks of the whole server rather than of one page."""
    return response.failure.kind == Trouble.CONNECT if response.failure else response.status in (429, 502, 503, 504)


def attempts_allowed(response: Response) -> int:
    if is_short(response):
        return ATTEMPTS_FOR_SHORT_BODY
    is_dripping = response.is_partial and response.trouble == Trouble.TIMEOUT
    return ATTEMPTS if may_pass(response) and not is_dripping else 1


def backoff(attempts: int) -> float:
    return FIRST_RETRY_SECONDS * 2.0 ** (attempts - 1)


def is_robots_worth_repeating(response: Response) -> bool:
    """Not where the site was never reached: most such sites are dead, and each try holds a worker."""
    if response.failure:
        return response.failure.kind in (Trouble.BROKEN_CONNECTION, Trouble.MEMORY)
    return is_passing_status(response.status)


class Patience:
    """Runs out when a server keeps failing, crawling or refusing us. A page that is known to be broken costs little."""

    _WHOLE = 100

    def __init__(self) -> None:
        self._spent = 0

    @property
    def has_run_out(self) -> bool:
        return self._spent >= self._WHOLE

    def note(self, response: Response, attempts: int, slowed_seconds: float) -> None:
        if shows_strain(response):
            self._spent += self._WHOLE // (FAILING_RETRIES if 0 < attempts < ATTEMPTS else FAILING_PAGES)
        elif min(slowed_seconds, response.waited) > VERY_SLOW_SECONDS:
            self._spent += self._WHOLE // FAILING_PAGES
        elif response.status == 403:
            self._spent += self._WHOLE // REFUSED_PAGES
        else:
            self._spent = 0
