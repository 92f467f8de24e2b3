"""A backup of a crawl directory: a snapshot of its stores, its other files, and the folder that takes them."""
