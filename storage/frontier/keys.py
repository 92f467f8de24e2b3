"""The fixed parts of a frontier's keys, and the marks in its seen set."""

from storage.db.keys import number

# After the site's hash, in its queues' keys: new URLs by rank, fetched ones by level and age, sitemaps by arrival.
NEW, FETCHED, SITEMAPS = b"\0", b"\1", b"\2"
DEFERRED_RANK = 2**15  # new URLs from this rank on wait for all others, and for the rechecks
DEFERRED = b"\xff"  # before the position of a fetched URL that waits likewise
FRONT = number(0)  # before a position, it sorts before all others
MAX_RANK = 0xFFFF
BACK = b"\xff"  # after a rank, it sorts behind all positions
LEVELS = 21  # of fetched URLs. A level's byte is its number plus one, since format 2 began with no levels.

# After the site's hash, among the states. The last three are followed by a number or an id.
VISIT_STATE, PROFILE, PACKING = b"memory", b"profile", b"packing"
SEEN_JOURNAL, DICTIONARY, DICTIONARY_USE = b"journal", b"dictionary", b"use"

# In the seen set, a fetched URL has its position in the queue. A new one has it after one of the first two marks,
# unless release 0.1 queued it: that wrote UNREAD or PROVISIONAL alone.
WAITING, PROVISIONAL, UNREAD = b"w", b"?", b""
WAITING_MARKS = WAITING, PROVISIONAL, UNREAD  # as the first byte, which UNREAD lacks
READ_IN = b"v"  # under the hash of a sitemap that is not queued. The number of a visit follows.
TEXT = b"t"  # under the hash of a passage. Its TextOwner follows.
READING = b"r"  # under another hash of a sitemap. Its LastReading follows.
