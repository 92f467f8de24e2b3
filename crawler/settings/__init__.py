"""The settings of a crawl: what they are, how their values are spelled, and where they come from."""
