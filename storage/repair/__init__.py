"""What `sitewalk check --repair` does: it saves the readable records of a damaged file in a new one."""
