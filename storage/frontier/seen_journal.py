"""The latest changes to a site's seen set, which are kept in one record for each commit.

A URL's hash puts it on any disk page of the seen set, and a commit writes each disk page that it touches. So the
changes go into the set only once there are enough of them to share those pages, and when the visit ends.
"""

from collections.abc import Iterable, Mapping

from storage.db.encoding import pack, unpack
from storage.db.keys import HASH_BYTES
from storage.frontier.site_state import SiteState

SeenChanges = dict[bytes, bytes | None]  # None deletes its key

MAX_ENTRIES = 2**14
_SHARE_OF_SET = 4  # then each disk page of the set takes about 16 keys at a time


def has_room(state: SiteState, more: int) -> bool:
    return state.journal_entries + more < min((state.queued + state.pages) // _SHARE_OF_SET, MAX_ENTRIES)


def record_of(changes: Mapping[bytes, bytes | None]) -> bytes:
    return pack({key[HASH_BYTES:]: value for key, value in changes.items()})


def changes_in(site: bytes, records: Iterable[bytes]) -> SeenChanges:
    """The records are in the order of their commits."""
    return {site + key: value for record in records for key, value in unpack(SeenChanges, record).items()}
