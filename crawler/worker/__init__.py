"""A worker process: it does the network and disk work that its visits ask for."""
