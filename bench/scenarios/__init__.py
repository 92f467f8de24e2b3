"""One file for each benchmark. Each returns its figures."""
