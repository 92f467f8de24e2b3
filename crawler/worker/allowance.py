"""What a worker may still spend of --rate or --max-bandwidth. `supervisor/token_bucket.py` grants it."""

from collections.abc import Callable

FIRST_GUESS_BYTES = 2**15
_RESPONSES_IN_MEAN = 8


class Allowance:
    def __init__(self, ask: Callable[[int], None] = lambda _: None) -> None:
        self.rate: float | None = None  # of the whole crawl
        self.left = 0  # below zero it is a debt
        self._ask, self._has_asked = ask, False

    @property
    def is_spent(self) -> bool:
        return self.left <= 0 and self.rate is not None

    def follow(self, rate: float | None) -> None:
        """A new rate starts with neither credit nor debt."""
        self.rate, self.left = rate, 0

    def grant(self, count: int) -> None:
        self.left, self._has_asked = self.left + count, False

    def ask_for_more(self) -> None:
        if not self._has_asked:
            self._has_asked = True
            self._ask(-self.left)


class ByteAllowance(Allowance):
    """A small body arrives whole however slowly it is read, so a request is paid for, by a guess, before it starts."""

    _mean_bytes = FIRST_GUESS_BYTES

    def pay_ahead(self) -> int:
        """For a request. No more than a second's worth, so that a wrong guess holds nothing up for long."""
        self.left -= (guess := min(self._mean_bytes, int(self.rate or 0)))
        return guess

    def settle(self, paid: int, received: int) -> None:
        self.left += paid - received
        self._mean_bytes += (received - self._mean_bytes) // _RESPONSES_IN_MEAN
