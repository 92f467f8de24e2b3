"""What one response means. Pure: it reads no store and writes nothing."""
