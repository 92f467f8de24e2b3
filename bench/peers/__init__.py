"""What sitewalk is compared with."""
