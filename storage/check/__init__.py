"""What `sitewalk check` verifies."""
