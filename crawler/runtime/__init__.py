"""The crawl at work: its sockets, signals, clocks and forks."""
