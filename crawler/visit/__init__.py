"""A visit to one site: what to ask for next, when, and what each answer changes. No sockets, clocks or LMDB."""
