"""Benchmarks, and the simulated web that they, the tests and the practice crawl run against."""
