"""A caching DNS forwarder and its non-blocking client. Internal; imports nothing else of sitewalk."""
