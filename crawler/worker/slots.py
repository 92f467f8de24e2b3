"""Which of a worker's turns hold its slots. A turn whose site stays silent gives its slot up, and waits without one.

If the site does answer, the turn takes a free slot, or else ends. The next turn then allows the site more time.
"""

from collections.abc import Callable, Container
from math import inf

from msgspec import Struct

from crawler.page import retries
from crawler.page.http import ErrorKind, Request, Response
from crawler.worker.messages import SlotChange
from storage.sites.records import History

CONNECT_SECONDS = 1.25  # which covers one lost SYN, or a seed's next spelling after the default delay
MOST_ANSWER_SECONDS = 10
MARGIN = 2  # times as long as answers are known to take
SILENT_TURNS, SILENT_TURNS_PER_SLOT = 64, 2
_LOOK_SECONDS = 0.1  # at least, between two looks at all turns
_LEAST_LATE_SECONDS = 0.001  # since 0 says that the site was not late


class _Turn(Struct):
    known_seconds: float  # that an answer may take
    has_connected: bool  # in this turn, or too late in the last one
    has_answered: bool = False
    late_seconds: float = 0


class Slots:
    def __init__(self, tell: Callable[[SlotChange], None], most_turns: int) -> None:
        self.count, self.most_turns = 0, most_turns  # the latter is what the open files allow
        self.due_at = inf  # for `release_silent`
        self._answer_seconds = MOST_ANSWER_SECONDS
        self._tell = tell
        self._turns: dict[str, _Turn] = {}  # these three are by site
        self._unanswered_since: dict[str, float] = {}
        self._silent: set[str] = set()
        self._first_answers: list[float] = []

    def follow(self, count: int, answer_seconds: int) -> None:
        self.due_at = 0 if answer_seconds < self._answer_seconds else self.due_at
        self.count, self._answer_seconds = count, answer_seconds

    def take_first_answers(self) -> list[float]:
        """How long each turn's first answer took."""
        seconds, self._first_answers = self._first_answers, []
        return seconds

    def begin(self, site: str, history: History) -> bool:
        """False if no slot is free, since a silent turn has taken it back while this one was on its way."""
        has_room = self._has_free_slot
        known_seconds = max(history.late_seconds, history.mean_response_seconds or 0)
        self._turns[site] = _Turn(known_seconds, has_connected=bool(history.late_seconds))
        return has_room

    def end(self, site: str) -> float:
        """If the site was too late to keep its slot, how long the request took by which it showed life."""
        self._silent.discard(site)
        self._unanswered_since.pop(site, None)
        return self._turns.pop(site).late_seconds

    def request_began(self, site: str, now: float) -> None:
        if site not in self._unanswered_since:
            self._start_clock(site, now)

    def connected(self, site: str, now: float) -> bool:
        """False if nothing may be sent, and the turn must end. Only a first connection needs a slot."""
        if (turn := self._turns[site]).has_connected:
            return True
        if not self._take_slot(site):
            turn.late_seconds = _LEAST_LATE_SECONDS
            return False
        turn.has_connected = True
        self._start_clock(site, now)
        return True

    def finished(self, site: str, request: Request, response: Response) -> bool:
        """False if the turn must end. A gateway's error for robots.txt is no sign of the site's life."""
        turn = self._turns[site]
        if response.error_kind == ErrorKind.WITHDRAWN:
            self._unanswered_since.pop(site, None)
            turn.late_seconds = turn.late_seconds and max(turn.late_seconds, response.seconds)
            return True
        if not response.status or (request.prerequisite and retries.may_pass(response)):
            return True
        self._unanswered_since.pop(site, None)
        if not turn.has_answered:
            self._first_answers.append(response.seconds)
        turn.has_answered, turn.known_seconds = True, max(turn.known_seconds, response.seconds)
        if not (has_slot := self._take_slot(site)):
            turn.late_seconds = turn.known_seconds
        return has_slot

    def release_silent(self, receiving: Container[str], now: float) -> None:
        """`receiving` has the sites from which a body is arriving."""
        most = min(SILENT_TURNS + SILENT_TURNS_PER_SLOT * self.count, self.most_turns - self.count)
        due_at = inf
        for site, since in list(self._unanswered_since.items()):
            if site in receiving:
                since = self._unanswered_since[site] = now
            if site in self._silent:
                continue
            if now >= (deadline := since + self._patience(self._turns[site])) and len(self._silent) < most:
                self._silent.add(site)
                self._tell(SlotChange(site, is_held=False))
            else:
                due_at = min(due_at, deadline)
        self.due_at = max(due_at, now + _LOOK_SECONDS)

    @property
    def _has_free_slot(self) -> bool:
        return len(self._turns) - len(self._silent) < self.count

    def _take_slot(self, site: str) -> bool:
        if site in self._silent and self._has_free_slot:
            self._silent.remove(site)
            self._tell(SlotChange(site, is_held=True))
        return site not in self._silent

    def _start_clock(self, site: str, now: float) -> None:
        self._unanswered_since[site] = now
        self.due_at = min(self.due_at, now + self._patience(self._turns[site]))

    def _patience(self, turn: _Turn) -> float:
        if turn.has_answered:
            seconds: float = MOST_ANSWER_SECONDS
        elif turn.has_connected:
            seconds = self._answer_seconds
        else:
            seconds = CONNECT_SECONDS
        return max(seconds, MARGIN * turn.known_seconds)
