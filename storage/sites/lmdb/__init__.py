"""The site queue in the crawl directory."""
