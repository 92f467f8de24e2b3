"""Compares the main text that sitewalk finds in a page with trafilatura's. One module for each data set."""
