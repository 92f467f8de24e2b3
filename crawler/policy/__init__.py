"""What to fetch and when. Pure: it is handed the time and never reads it."""
