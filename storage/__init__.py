"""What a crawl directory holds. Internal; imports nothing else of sitewalk."""
