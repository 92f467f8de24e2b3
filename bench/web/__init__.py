"""A simulated web on loopback, with its own DNS server. The benchmarks, the tests and the practice crawl use it."""
