"""A body as one row of LMDB, or as two.

LMDB gives a value of over 2 kB whole disk pages of its own. Where the last of them would be less than half full, those
bytes become a second row, the *tail*, which shares a disk page with others. That saves 1 kB a body on average.
"""

from msgspec.structs import replace

from storage.db.encoding import pack
from storage.pages.records import Body

TAIL = b"+"  # after the key of the first row
_DISK_PAGE_BYTES = 4096
_HEADER_BYTES = 16 + 32  # LMDB's, and at most the other fields of a Body
_MAX_TAIL_BYTES = 1900


def split(body: Body) -> tuple[bytes, bytes]:
    """The values of the two rows. The tail is empty if there is none."""
    disk_pages, rest = divmod(len(body.data) + _HEADER_BYTES, _DISK_PAGE_BYTES)
    if not (disk_pages and 0 < rest <= _MAX_TAIL_BYTES):
        return pack(body), b""
    return pack(replace(body, data=body.data[:-rest], has_tail=True)), body.data[-rest:]


def joined(head: Body, tail: bytes) -> Body:
    return replace(head, data=head.data + tail, has_tail=False)
