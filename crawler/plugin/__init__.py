"""Runs the user's plug-in, in a process beside each worker that may be killed if it hangs."""
