"""The start of a run in a shared crawl: reaching the coordinator, agreeing on settings, bringing our sites along."""

import secrets
import socket
import time
from collections.abc import Callable
from pathlib import Path

from crawler.cluster.executor import RETRY_SECONDS
from crawler.errors import BadUsage
from crawler.process import clock
from crawler.settings.model import Settings
from crawler.settings.sharing import Shared, conflict, shared_part
from crawler.supervisor.open_directory import OpenDirectory
from crawler.text import printable
from storage.directory import CrawlDirectory
from storage.errors import Unreachable
from storage.sites.postgres.address import Address
from storage.sites.postgres.database import Database
from storage.sites.postgres.join import Joiner, Member
from storage.sites.postgres.machines import Identity
from storage.sites.postgres.membership import Membership, read_membership, write_membership
from storage.sites.queue_settings import QueueSettings

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class Joining:
    """It blocks, as no worker has started. `say` is told when it waits."""

    def __init__(self, directory: CrawlDirectory, address: Address, say: Callable[[str], None]) -> None:
        self._directory, self._address, self._say = directory, address, say
        self._membership = membership = read_membership(directory)
        self.queue = Joiner(Database(address, membership.crawl if membership else None, may_create=True))
        self.queue.database.wait_out = self._wait_out
        self._is_known = bool(membership and membership.url == address.shown)  # to be right
        self._refusals, self._has_said = 0, False
        host, path = socket.gethostname(), printable(str(directory.path.resolve()))
        key = membership.machine if membership else secrets.token_hex(16)
        self._identity = Identity(key, printable(host), path, f"{host} {_BOOT_ID.read_text().strip()} {path}")

    def close(self) -> None:
        self.queue.close()

    def check(self, settings: Settings) -> None:
        """Before anything is changed, here or there."""
        shared = self.queue.settings()
        self._is_known = True
        self._agree(settings, shared)

    def join(self, opened: OpenDirectory, settings: Settings, for_queue: QueueSettings) -> None:
        crawl = self.queue.database.crawl
        assert crawl
        is_joining = self.queue.enrol(self._identity, lambda shared: self._agree(settings, shared), for_queue)
        if (membership := Membership(self._address.shown, crawl, self._identity.key)) != self._membership:
            write_membership(self._directory, membership)
        if is_joining:
            if count := sum(opened.queue.counts().values()):
                self._say(f"Bringing this directory's sites ({count:,}) and blocks into the shared crawl.")
            self.queue.bring_along(opened.queue, opened.pages, clock.now)
        if settings.recrawl:
            self.queue.recrawl()

    def finish(self) -> Member:
        overview, ahead = self.queue.overview(), round(self.queue.time() - clock.now())
        self.close()
        return Member(self._address, self.queue.database.crawl, self._identity, overview, ahead)

    def _agree(self, settings: Settings, shared: Shared | None) -> Shared:
        if shared is None or settings.share_settings:
            shared = shared_part(settings)
        if sentence := conflict(settings, shared):
            raise BadUsage(sentence)
        return shared

    def _wait_out(self, trouble: Unreachable) -> None:
        """A server that is up and turns us away has a reason that waiting will not mend."""
        self._refusals = self._refusals + 1 if self._is_known and self.queue.database.is_listening() else 0
        if not self._is_known or self._refusals > 2:
            raise trouble
        if not (self._has_said or self._refusals):
            self._has_said = True
            self._say(f"Waiting for the coordinator. {trouble}")
        time.sleep(RETRY_SECONDS)
