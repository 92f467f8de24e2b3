"""Which URLs and addresses may be asked for. `url_rules.py` lists the URL rules. No sockets, clocks or LMDB."""
