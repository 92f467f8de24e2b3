"""What is done before each part of a list of seeds is added: seeing to room on the disk, and showing progress."""

import time
from collections.abc import Callable

from crawler.terminal import say

NOTICE_SECONDS = 3


class SeedImport:
    def __init__(self, require_room: Callable[[int], None]) -> None:
        self._require_room, self._notice_at = require_room, time.monotonic() + NOTICE_SECONDS

    def before_part(self, seeds_added: int, part_bytes: int) -> None:
        self._require_room(part_bytes)
        if seeds_added and (now := time.monotonic()) >= self._notice_at:
            self._notice_at = now + NOTICE_SECONDS
            say(f"Added {seeds_added:,} seeds so far.")
