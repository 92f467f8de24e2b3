"""One file for each benchmark. Each prints its figures and returns its targets."""
