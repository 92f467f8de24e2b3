"""Operating system processes: starting children, talking to them, their clock and their limits."""
