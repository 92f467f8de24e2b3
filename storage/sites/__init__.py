"""The site queue: its records and rules, written once over tables that `lmdb/` or `postgres/` supplies."""
