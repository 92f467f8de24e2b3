"""The fixed parts of a frontier's keys, and the marks in its seen set."""

# After the site's hash, in the keys of its queues: new URLs by rank, fetched ones by age, sitemaps by arrival.
NEW, FETCHED, SITEMAPS, END_OF_QUEUES = b"\0", b"\1", b"\2", b"\3"
VISIT_STATE = b"memory"
# In the seen set, until a URL is fetched and has its position there. The number of a visit follows the last.
UNREAD, PROVISIONAL, READ_IN = b"", b"?", b"v"
