"""Takes a backup: the process that copies the stores, and the room that it must leave to the crawl."""
