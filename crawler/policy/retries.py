"""Which outcomes may pass, and how often a request is repeated for them."""

from crawler.policy.exchange import Response, Trouble

PAGE_ATTEMPTS = 3
ATTEMPTS_IN_OUTAGE = 6  # after the first three, one in each later turn
ROBOTS_ATTEMPTS = 2
FAILING_PAGES_IN_A_ROW = 10  # then the site is left until later
_PASSING = {Trouble.CONNECT, Trouble.TLS, Trouble.TIMEOUT, Trouble.BROKEN_CONNECTION, Trouble.MEMORY}


def is_passing_status(status: int) -> bool:
    return status in (408, 429) or status >= 500


def may_pass(response: Response) -> bool:
    return response.failure.kind in _PASSING if response.failure else is_passing_status(response.status)


def is_outage(response: Response) -> bool:
    """Whether it speaks of the whole server rather than of one page."""
    return response.failure.kind == Trouble.CONNECT if response.failure else response.status in (429, 502, 503, 504)


def is_robots_worth_repeating(response: Response) -> bool:
    """Not where the site was never reached: most such sites are dead, and each try holds a worker."""
    if response.failure:
        return response.failure.kind in (Trouble.BROKEN_CONNECTION, Trouble.MEMORY)
    return is_passing_status(response.status)
