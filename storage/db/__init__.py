"""LMDB itself: environments, keys, the encoding of records, and compaction."""
