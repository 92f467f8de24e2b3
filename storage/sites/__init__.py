"""The site queue: its records, the interface that the supervisor schedules through, and that interface on LMDB."""
