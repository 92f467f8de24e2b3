"""One machine's part in a crawl that several share through PostgreSQL. It needs the extra sitewalk[postgres]."""
