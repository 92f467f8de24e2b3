"""What a crawl shows of itself: `status`, the dashboard, the metrics and `log`."""
