"""What a crawl shows of itself: status, sites, pages, progress."""
