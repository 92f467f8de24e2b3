"""Ends a turn when its server keeps failing, answering very slowly or refusing us."""

from crawler.page.http import Response
from crawler.page.retries import ATTEMPTS, shows_overload

# Each of these, with no good answer between them, leaves the site until later.
FAILING_PAGES = 10
FAILING_RETRIES = 50
REFUSED_PAGES = 100
VERY_SLOW_SECONDS = 5  # a slowed server's answer then counts as a failing page


class CircuitBreaker:
    """A page that is known to be broken counts for little."""

    _WHOLE = 100

    def __init__(self) -> None:
        self._spent = 0

    def opens(self, response: Response, attempts: int, slowed_seconds: float) -> bool:
        """True once the server has had its chances."""
        if shows_overload(response):
            self._spent += self._WHOLE // (FAILING_RETRIES if 0 < attempts < ATTEMPTS else FAILING_PAGES)
        elif min(slowed_seconds, response.waited) > VERY_SLOW_SECONDS:
            self._spent += self._WHOLE // FAILING_PAGES
        elif response.status == 403:
            self._spent += self._WHOLE // REFUSED_PAGES
        else:
            self._spent = 0
        return self._spent >= self._WHOLE
