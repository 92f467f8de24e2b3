"""The site queue in PostgreSQL, shared by several machines. Only `access`, `membership` and `records` need no extra."""
