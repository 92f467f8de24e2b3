"""A stored page, and the revisions that change one."""

from msgspec import Struct

MAX_MARKS = 8


class Mark(Struct, array_like=True):
    """From this sequence number on, all that decides whether a page is in an export."""

    sequence: int
    status: int
    directives: list[str]
    removed_for: str = ""
    soft_404: bool = False


class Page(Struct, array_like=True):
    url: str
    status: int
    content_type: str | None
    address: str
    headers: list[list[str]]
    fetched_at: float
    checked_at: float
    digest: bytes
    redirect_to: str | None = None
    truncated: bool = False
    directives: list[str] = []  # its own
    signals: list[str] = []  # the uses that robots.txt or tdmrep.json refuses for it
    sequence: int = 0  # of its last change, within the shard
    body_since: int = 0  # the sequence at which it took this body
    marks: list[Mark] = []  # the latest
    relisted: int = 0  # the sequence at which the page before it with this body last left, or changed its standing
    superseded_signals: list[str] = []  # those that its own header or meta tag takes back
    soft_404: bool = False  # a 2xx page that only says that there is no such page

    @property
    def is_good(self) -> bool:
        return 200 <= self.status < 300

    @property
    def all_directives(self) -> list[str]:
        settled = self.directives + self.superseded_signals
        return self.directives + [signal for signal in self.signals if signal not in settled]

    @property
    def standing(self) -> tuple[int, list[str], bool]:
        """All that decides whether it is in an export."""
        return self.status, self.all_directives, self.soft_404

    @property
    def has_changed(self) -> bool:
        """Since its URL was first stored."""
        return len(self.own_sequences) > 1

    @property
    def sequences(self) -> set[int]:
        """Under which it stands in the list of changes."""
        return self.own_sequences | ({self.relisted} if self.relisted else set())

    @property
    def own_sequences(self) -> set[int]:
        return {self.sequence, *(mark.sequence for mark in self.marks)}


class Tombstone(Struct, array_like=True):
    """What is left of a removed page, for the list of changes."""

    url: str
    marks: list[Mark]

    @property
    def sequences(self) -> set[int]:
        return {mark.sequence for mark in self.marks}

    own_sequences = sequences


class Body(Struct, array_like=True):
    codec: str  # the one in which it arrived, if it came whole and compressed; else, or once packed, zstd
    data: bytes
    size: int  # once inflated
    dictionary: bytes = b""  # the id of the site's dictionary that it is packed with
    has_tail: bool = False  # only in a row of the store: the end of `data` is in the next


class StoredPage(Struct, frozen=True):
    page: Page
    body: Body
    content: bytes
    duplicate_of: str | None


class PutPage(Struct):
    page: Page
    body: Body
    keeps_good_page: bool = False  # neither a passing error nor a short body replaces a whole 2xx page
    repairs_body: bool = False  # the stored one is damaged

    @property
    def url(self) -> str:
        return self.page.url


class NewSignals(Struct):
    url: str
    signals: list[str]


class Removal(Struct):
    url: str
    reason: str


Revision = PutPage | NewSignals | Removal
