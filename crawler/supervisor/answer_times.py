"""How long the crawl's living sites take over their first answer, and so how long a silent server keeps its slot."""

from collections import deque
from math import ceil

from crawler.worker.slots import MARGIN, MOST_ANSWER_SECONDS

LEAST_ANSWER_SECONDS = 2
RECENT_SITES, ENOUGH_SITES = 32, 8


class AnswerTimes:
    def __init__(self) -> None:
        self.patience = MOST_ANSWER_SECONDS  # in whole seconds, so that the workers are seldom told
        self._recent: deque[float] = deque(maxlen=RECENT_SITES)

    def add(self, seconds: list[float]) -> None:
        self._recent.extend(seconds)
        if len(self._recent) >= ENOUGH_SITES:  # since the fastest sites answer first
            self.patience = max(LEAST_ANSWER_SECONDS, min(ceil(MARGIN * max(self._recent)), MOST_ANSWER_SECONDS))
