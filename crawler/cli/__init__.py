"""The commands of `sitewalk`."""
