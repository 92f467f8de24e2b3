"""A crawl in simulated time: the scheduler, the visits and the stores are real, and no socket is opened."""
