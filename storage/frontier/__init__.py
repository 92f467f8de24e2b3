"""One site's URL queues, seen set and state, as a visit reads and changes them. No LMDB."""
