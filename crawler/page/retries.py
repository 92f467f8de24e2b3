"""Which outcomes may pass, how often a request is repeated for them, and when a server is left until later."""

from crawler.page import challenges
from crawler.page.http import ErrorKind, Response

ATTEMPTS = 3
ATTEMPTS_IN_OUTAGE = 6  # after the first three, one in each later turn
ATTEMPTS_FOR_SHORT_BODY = 2  # some servers count every length wrong
ROBOTS_ATTEMPTS = 2
FIRST_RETRY_SECONDS = 1  # twice as long before the next


_PASSING = {ErrorKind.CONNECT, ErrorKind.TLS, ErrorKind.TIMEOUT, ErrorKind.BROKEN_CONNECTION, ErrorKind.MEMORY}


def is_passing_status(status: int) -> bool:
    return status in (408, 421, 429) or status >= 500


def may_pass(response: Response) -> bool:
    if challenges.in_headers(response):  # whatever its status, asking again at once would not help
        return False
    return response.failure.kind in _PASSING if response.failure else is_passing_status(response.status)


def is_short(response: Response) -> bool:
    return response.is_partial and response.error_kind == ErrorKind.BROKEN_CONNECTION


def shows_overload(response: Response) -> bool:
    return may_pass(response) and not is_short(response) and response.error_kind != ErrorKind.MEMORY


def is_outage(response: Response) -> bool:
    """Whether it speaks of the whole server rather than of one page."""
    return response.failure.kind == ErrorKind.CONNECT if response.failure else response.status in (429, 502, 503, 504)


def shows_rate_limit(response: Response) -> bool:
    """nginx's limit_req answers 503 unless it is told otherwise."""
    return response.status in (429, 503) and not challenges.in_headers(response)


def attempts_allowed(response: Response) -> int:
    if is_short(response):
        return ATTEMPTS_FOR_SHORT_BODY
    is_dripping = response.is_partial and response.error_kind == ErrorKind.TIMEOUT
    return ATTEMPTS if (may_pass(response) or response.may_need_http1) and not is_dripping else 1


def backoff(attempts: int) -> float:
    return FIRST_RETRY_SECONDS * 2.0 ** (attempts - 1)


def is_robots_worth_repeating(response: Response) -> bool:
    """Not where the site was never reached: most such sites are dead, and each try holds its caps."""
    if response.failure:
        return response.may_need_http1 or response.failure.kind in (ErrorKind.BROKEN_CONNECTION, ErrorKind.MEMORY)
    return may_pass(response)
